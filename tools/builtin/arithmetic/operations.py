"""The calculator's operators and functions. Each keeps a fraction exact where it can."""

import functools
import math
import operator
from collections.abc import Callable
from fractions import Fraction

from ponderbot.definition import ToolError
from tools.builtin.arithmetic.accuracy import MAX_BITS, Approximate, Number, bits, error_of, stepped, tracked

MAX_FACTORS = 1400
MAX_ANGLE_ERROR = 1e-3
CONSTANTS = {"pi": Approximate(math.pi), "e": Approximate(math.e), "tau": Approximate(math.tau)}

add, multiply, divide = tracked(operator.add), tracked(operator.mul), tracked(operator.truediv)
radians, floor = tracked(math.radians), stepped(math.floor)


def floor_divide(value: Number, divisor: Number) -> Number:
    return floor(divide(value, divisor))


def remainder(value: Number, divisor: Number) -> Number:
    return add(value, -multiply(divisor, floor_divide(value, divisor)))


def power(base: Number, exponent: Number) -> Number:
    if base < 0 and isinstance(exponent, Fraction) and exponent.denominator % 2:
        return -_power(-base, exponent) if exponent.numerator % 2 else _power(-base, exponent)
    return _power(base, exponent)


@tracked
def _power(base: Number, exponent: Number) -> Fraction | float:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and base >= 0:
        top, bottom = (_integer_root(part, exponent.denominator) for part in base.as_integer_ratio())
        if top is not None and bottom is not None and (bits(base) - 1) * abs(exponent) <= MAX_BITS:
            return Fraction(top, bottom) ** exponent.numerator
    return math.pow(base, exponent)


def _integer_root(value: int, degree: int) -> int | None:
    if degree == 1 or value < 2:
        return value
    if degree > min(value.bit_length(), 100):
        return None
    root: int = 1 << -(-value.bit_length() // degree)
    while (
        better := ((degree - 1) * root + value // root ** (degree - 1)) // degree
    ) < root:  # Newton's method
        root = better
    return root if root**degree == value else None


def _to_integer(value: Number, maximum: float = math.inf) -> int:
    if not -maximum <= value <= maximum:
        raise OverflowError
    if isinstance(value, Approximate):
        raise ToolError(f"An exact whole number is needed in place of {value:g}, which is rounded.")
    if value != int(value):
        raise ToolError(f"A whole number is needed in place of {float(value):g}.")
    return int(value)


def _logarithm(value: Number, base: Number | None = None) -> Number:
    if base is None:
        raise ToolError("log can mean two things. Write ln(x), log10(x) or log(x, base).")
    result = _inexact_logarithm(value, base)
    nearest = Fraction(round(result))
    if value is base:  # This is ln(e).
        return nearest
    if isinstance(value, Fraction) and (value == 1 or isinstance(base, Fraction)):
        return nearest if math.isclose(result, nearest) and power(base, nearest) == value else result
    return result


@tracked
def _inexact_logarithm(value: Number, base: Number) -> float:
    is_huge = isinstance(value, Fraction) and value > 2**1000  # Only an integer can be larger than a float.
    return math.log(int(value) if is_huge else value, base)


def _round(value: Number, places: Number = Fraction(0)) -> Number:
    """Round with halves away from zero, as on paper."""
    scale = Fraction(10) ** _to_integer(places, 1000)
    half_up = stepped(lambda size: math.floor(size * scale + Fraction(1, 2)) / scale)
    return -half_up(-value) if value < 0 else half_up(value)


def _wave(function: Callable[[float], float]) -> Callable[[Number], Number]:
    """Wrap sin or cos so that a result within its error of 0 is 0. A float's sin(pi) is 1e-16."""

    def call(angle: Number) -> Number:
        if error_of(angle) > MAX_ANGLE_ERROR:
            raise OverflowError
        result = tracked(function)(angle)
        error = float(error_of(result))
        return Approximate(0, 2 * error) if math.fabs(result) <= error else result

    return call


def factorial(value: Number) -> Number:
    return Fraction(math.factorial(_to_integer(value, MAX_FACTORS)))


def _combinatoric(count: Callable[[int, int], int]) -> Callable[[Number, Number], int]:
    return lambda among, taken: count(_to_integer(among, 1e12), _to_integer(taken, MAX_FACTORS))


def _sum(*values: Number) -> Number:
    return functools.reduce(add, values)


def _mean(*values: Number) -> Number:
    return divide(_sum(*values), Fraction(len(values)))


def _max(*values: Number) -> Number:
    """Return the largest. It is in doubt by as much as a rounded rival may exceed it."""
    largest = max(values)
    rivals = (it for it in values if isinstance(it, Approximate) and it + it.error >= largest)
    error = max((it.error for it in rivals), default=0)
    return Approximate(largest, error) if error else largest


_sin, _cos = _wave(math.sin), _wave(math.cos)
UNARY_FUNCTIONS: dict[str, Callable[..., Number | int]] = {
    "sqrt": lambda value: power(value, Fraction(1, 2)),
    "cbrt": lambda value: power(value, Fraction(1, 3)),
    "abs": abs,
    "floor": floor,
    "ceil": stepped(math.ceil),
    "int": stepped(math.trunc),
    "factorial": factorial,
    "ln": lambda value: _logarithm(value, CONSTANTS["e"]),
    "log10": lambda value: _logarithm(value, Fraction(10)),
    "log2": lambda value: _logarithm(value, Fraction(2)),
    "sin": _sin,
    "cos": _cos,
    "tan": lambda angle: divide(_sin(angle), _cos(angle)),
    **{name: tracked(getattr(math, name)) for name in ("exp", "asin", "acos", "atan", "radians", "degrees")},
}
VARIADIC_FUNCTIONS: dict[str, Callable[..., Number | int]] = {
    "round": _round,
    "log": _logarithm,
    "pow": power,
    "min": lambda *values: -_max(*(-value for value in values)),
    "max": _max,
    "sum": _sum,
    **dict.fromkeys(("mean", "average", "avg"), _mean),
    "gcd": lambda *values: math.gcd(*map(_to_integer, values)),
    "lcm": lambda *values: math.lcm(*(_to_integer(value, 1e100) for value in values)),
    "comb": _combinatoric(math.comb),
    "perm": _combinatoric(math.perm),
}

"""The `calculator` tool, which does exact arithmetic."""

from decimal import Context, Inexact

from ponderbot.definition import ToolError, tool
from tools.builtin.arithmetic.accuracy import Approximate, Number
from tools.builtin.arithmetic.parser import Parser

MAX_CHARACTERS = 2000
EXACT_DECIMALS = 60
ROUNDED_DIGITS = 12
MAX_ERROR_OF_ZERO = 1e-6


@tool(outside=False)
async def calculator(expression: str) -> str:
    """Work out an arithmetic expression exactly, with + - * / ^ and brackets."""
    if len(expression) > MAX_CHARACTERS:
        raise ToolError(f"The expression is longer than {MAX_CHARACTERS} characters. Work it out in parts.")
    try:
        return format_number(Parser(expression).evaluate())
    except ZeroDivisionError:
        raise ToolError("Division by zero: the result is undefined.") from None
    except OverflowError:
        raise ToolError("The numbers are too large to work out.") from None
    except ValueError:
        raise ToolError("The result is not a real number.") from None


def format_number(value: Number) -> str:
    if isinstance(value, Approximate):
        if not (known := value.known_digits()) and value.error > MAX_ERROR_OF_ZERO:
            raise ToolError("Rounding on the way leaves no digit of the result certain. Simplify it first.")
        return f"{float(known):.{ROUNDED_DIGITS}g} (rounded)"
    whole_digits = len(str(abs(int(value))))
    exact = Context(prec=whole_digits + EXACT_DECIMALS)
    quotient = exact.divide(value.numerator, value.denominator)
    if not exact.flags[Inexact]:
        return f"{quotient:f}"
    return f"{Context(prec=max(ROUNDED_DIGITS, whole_digits + 4)).plus(quotient):g} (rounded)"

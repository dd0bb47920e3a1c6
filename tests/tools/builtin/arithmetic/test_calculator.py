import contextlib
import math
import operator
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ponderbot.definition import ToolError
from tests.standins.tool_context import use
from tools.builtin.arithmetic.parser import Parser
from tools.builtin.calculator import calculator

RESULTS = {
    "89^6": "496981290961",
    "0.1+0.2": "0.3",
    "248.50 * 150": "37275",
    "2*3^2": "18",
    "-2^2": "-4",
    "2**3**2": "512",
    "2^-2": "0.25",
    "7//2 + 10 mod 3": "4",
    "1.05^10": "1.62889462677744140625",
    "１２×３＝": "36",
    "١٢٣+٤٫٥": "127.5",
    "१२ ÷ ३ − 1": "3",
    "5²+√16": "29",
    "2×10⁻³": "0.002",
    "1½*2": "3",
    "3x4 + 3 x -4": "0",
    "1,234,567.5*2": "2469135",
    "1.234,5*2": "2469",
    "1 000 000/4": "250000",
    "12,34,567+1'000+1_000": "1236567",
    "0,125*8": "1",
    "007+1": "8",
    "$1,200 * 3 =": "3600",
    "15% of 200": "30",
    "200 + 10%": "220",
    "10% - 3%": "0.07",
    "1000*(1+2%+3%)": "1050",
    "10 % 3 + 10%3": "2",
    "10 % -3": "-2",
    "1亿2000万/4": "30000000",
    "3万5千 + 一万零五": "45005",
    "十五乘以二等于多少？": "30",
    "1.5k + 2 million": "2001500",
    "what is 2 plus 2?": "4",
    "math.sqrt(144) + math.log(math.e)": "13",
    "log10(1000) + log(8,2)": "6",
    "2(3+4) + (1+2)(3+4)": "35",
    r"\frac{1}{2} \times \sqrt{9}": "1.5",
    "(-8)^(1/3)": "-2",
    "5! + comb(5, 2)": "130",
    "round(2.5)": "3",
    "round(1,234.567, 2)": "1234.57",
    "gcd(48,180)": "12",
    "sum([1,2,3])": "6",
    "“2+2”": "4",
    "print(2+2);": "4",
    "result = 2+2": "4",
    "How much is two plus two?": "4",
    "89 to the 6th power": "496981290961",
    "10 modulo 3 + avg(1, 3)": "3",
    "-1 1/2 * 2": "-3",
    r"\sqrt[3]{27} + \frac{1+(2)}{3}": "4",
    "round(math.log(10), 2)": "2.3",
    "20° * 9/5 + 32": "68",
    "(212°F - 32) * 5/9": "100",
    "180° - 35º - 70 degrees": "75",
    "sin((90 - 60)°) + cos(90° - 2*15°)": "1 (rounded)",
    "90° - degrees(acos(0.5))": "30 (rounded)",
    "pi * 6^2 * 60°/360° / pi": "6 (rounded)",
    "atan(1) * 180°/pi - 5°": "40 (rounded)",
    "radians(180°) / pi": "1 (rounded)",
    "2 * sin 30° cos 60°": "0.5 (rounded)",
    "$5 + 3 USD + 2美元": "10",
    "100 usd * 0.92 eur": "92",
    "2¹⁺² + log₂(8)": "11",
    "(1/2) million / 2 k": "250",
    "2026 - 12 - 25": "1989",
    "sin(radians(30°)) + sin(abs(30°))": "1 (rounded)",
    "1/3": "0.333333333333 (rounded)",
    "10^20/3": "33333333333333333333.3333 (rounded)",
    "sum(1/9^4000, 1/7^4000, 1, -1)": "0 (rounded)",  # too long a fraction is not carried on
    "round(pi, 20)": "3.14159265359 (rounded)",
    "round(sqrt(2), 10)": "1.4142135624",
    "floor(10^13 * pi)": "31415926535897",
    "floor(2*sin(30°))": "1 (rounded)",
    "round(sin(30°)) - round(-sin(30°))": "2 (rounded)",
    "int(100*tan(45°))": "100 (rounded)",
    "ceil(sqrt(2)^2)": "2 (rounded)",
    "2*sin(30°) // 1 + 2*sin(30°) mod 1": "1 (rounded)",
    "max(1, pi/4) + min(1, pi)": "2",
    "max(2, 2*cos(0) + 1e-30)": "2 (rounded)",
    "ln(e + 1e-30)": "1 (rounded)",
    "log10(10^400) + ln(1)": "400",
    "round(1e12 + pi - 1e12, 6)": "3.142 (rounded)",
    "2π": "6.28318530718 (rounded)",
    "sin(30°) + sin(pi)": "0.5 (rounded)",
    "(1+0.05/365)^(365*30)": "4.4812286885 (rounded)",
}
REFUSALS = {
    "too large": [
        "9**9**9",
        "999999**999999",
        "1e999999999",
        "99999!",
        "sin(10^22 + 1)",
        "10^3000*10^3000",
        "comb(10^9, 10^8)",
    ],
    "no digit": ["1e20 + pi - 1e20", "floor(1e20 + pi - 1e20)"],
    "which is rounded": ["(pi + 1e20 - 1e20)!", "gcd(2^70 * cos(0) + 1, 2)"],
    "zero": ["1/0", "0^-1", "5 % 0", "tan(90°)"],
    "not a real number": ["sqrt(-1)", "ln(0)"],
    "two ways": ["6/2(1+2)", "15% 200", "3万5", "1,5+1,234", "1.000.000/2.500", "max(1,000,2,000)"],
    "without brackets": ["sin 2π", "ln 2e"],
    "Put brackets": ["1/2 million"],
    "between digits": ["3€50"],
    "radians are mixed": ["30° + pi", "90° - acos(0.5)", "degrees(30°)", "sin(30)°", "sin(30° * pi/180)"],
    "each of its terms": ["sin(30° + 15)", "cos(90 - 30°)", "sin(60°/360°)"],
    "different units": ["20°C + 68 degrees Fahrenheit", "$1 + 50¢", "5 usd minus €3", "sum($1, £1)"],
    "base ten": ["101₂"],
    "looks like a date": ["2026-12-25 - 2026-01-01", "12/25/2026"],
    "log10": ["log(100)"],
    "not one number": ["2 3", "1.2.3"],
    "Write only numbers": ["", "1 +", "().__class__", "2x-3", "2+2=4", "4 apples", "'" * 1999 + "1"],
    "not closed": ["(1+2"],
    "nested": ["(" * 500 + "1" + ")" * 500, "-" * 1500 + "1", "2^" * 900 + "2"],
    "longer than": ["1+" * 2000 + "1"],
    "does not take 3": ["pow(1, 2, 3)"],
}


@pytest.mark.parametrize("expression", RESULTS)
async def test_result(expression):
    assert await use(calculator, expression=expression) == RESULTS[expression]


@pytest.mark.parametrize("complaint", REFUSALS)
async def test_refusal(complaint):
    for expression in REFUSALS[complaint]:
        with pytest.raises(ToolError, match=complaint):
            await use(calculator, expression=expression)


SIGNS = {"+": operator.add, "−": operator.sub, "×": operator.mul, "*": operator.mul}
numbers = st.decimals(-(10**9), 10**9, places=2).flatmap(
    lambda number: st.sampled_from([(f"{number:{style}}", Fraction(number)) for style in ("f", ",f")])
)
trees = st.recursive(
    numbers,
    lambda smaller: st.builds(
        lambda a, sign, b: (f"({a[0]} {sign} {b[0]})", SIGNS[sign](a[1], b[1])),
        smaller,
        st.sampled_from(list(SIGNS)),
        smaller,
    ),
    max_leaves=8,
)


@given(trees)
def test_agrees_with_fractions(tree):
    assert Parser(tree[0]).evaluate() == tree[1]


@given(st.integers(2, 10**9), st.integers(0, 18), st.integers(0, 25))
async def test_a_rounded_root_is_right_or_marked(number, offset, places):
    result = ""
    with contextlib.suppress(ToolError):
        result = await use(
            calculator, expression=f"round(sqrt({number}) + 1e{offset} - 1e{offset}, {places})"
        )
    if result and "rounded" not in result:
        assert Fraction(result) == Fraction((math.isqrt(4 * number * 100**places) + 1) // 2, 10**places)
    else:
        assert offset + places > 3


PIECES = [*"0179.,()+-*/^%!x e√²½万十°", "999", "sqrt(", "log(", "round(", "max(", "pi", "mod", "0x", ", "]
PIECES += ["sin", "cos(", "degrees(", "$", "€"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20))
async def test_anything_gives_a_number_or_a_tool_error(expression):
    with contextlib.suppress(ToolError):
        Fraction((await use(calculator, expression=expression)).removesuffix(" (rounded)"))

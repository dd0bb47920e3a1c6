"""Checks the sums and figures in a small model's answer."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

from bot.agent.quoting import describe_result
from bot.core.markdown import code
from bot.core.steps import CALCULATOR, Step
from ponderbot.definition import ToolError
from tools.builtin.arithmetic.parser import Parser
from tools.builtin.calculator import format_number

NUMBER = re.compile(r"\d{1,40}(?:,\d{3}(?!\d)){0,20}(?:\.\d{1,40})?")
WORD = r"[^\W\d_]{2,20}"
UNIT = re.compile(rf"[$€£]|[ /]{WORD}| \({WORD}(?: {WORD}){{0,5}}\)")
OPERAND = rf"\(?[$€£]?{NUMBER.pattern}(?:[ /]{WORD}){{0,3}}(?: \({WORD}(?: {WORD}){{0,5}}\))?\)?"
# An equation counts only if it stands alone. In "x + 2 * 3 = 10", "half of 6 + 1 = 4" or "6 / 4 = 1 1/2",
# neither side is what it seems.
EQUATION = re.compile(
    rf"(?:^|(?<=[^\W\d]{{2}} )(?<! of )(?<!plus )(?<!minus )(?<!times )|(?<=[:.,=] )|(?<=[，：]))"
    rf"(?P<sum>{OPERAND}(?: {{1,2}}[-+*/×÷x] {{1,2}}{OPERAND}){{1,20}})\s{{1,9}}= {{1,2}}[$€£]?"
    rf"(?P<figure>\d{{1,40}}(?:,\d{{1,9}}){{0,20}}(?:\.\d{{1,40}})?)"
    rf"(?=[.,。]?(?: ?$| \(?[^\W\d]{{2}}| a )|/{WORD})",
    re.MULTILINE,
)
EXACT_TOOLS = (CALCULATOR, "dates", "convert_units")
MAX_EQUATIONS = 50  # Checking thousands in one reply would hold up the worker.


@dataclass(frozen=True)
class Equation:
    match: re.Match[str]
    expression: str  # its left side, without units
    value: Fraction  # what the left side really comes to

    @property
    def figure(self) -> str:
        return self.match["figure"]

    @property
    def is_correct(self) -> bool:
        return matches_rounded(self.figure, [self.value])

    @property
    def is_miscalculated(self) -> bool:
        """Return whether the figure is near the value or starts like it, unlike in "4 * 256 MB = 1 GB"."""
        digits = self.figure.replace(",", "")
        starts_right = len(digits) > 4 and digits[:2] == str(round(self.value))[:2]
        return starts_right or self.value / 2 < Fraction(digits) < self.value * 2


def find_equations(text: str, start: int = 0) -> Iterator[Equation]:
    for written in islice(EQUATION.finditer(text, start), MAX_EQUATIONS):
        units = {unit for unit in UNIT.findall(written["sum"]) if "(" not in unit}
        if re.search("[-+]", written["sum"]) and len(units) > 1:
            continue  # such as 2 hours + 30 minutes
        expression = " ".join(UNIT.sub("", written["sum"]).replace(",", "").split())
        with suppress(ToolError, ArithmeticError, ValueError):
            yield Equation(written, expression, Fraction(Parser(expression).evaluate()))


def correct_equations(text: str, sources: str) -> tuple[str, list[str]]:
    """Return the text with each wrong result corrected, also where it is used later, and its sums.

    Code is left alone. So is an equation or a later figure that may be quoted from the sources.
    """
    sums: list[str] = []
    given, start = find_figures(sources), 0
    for _ in range(MAX_EQUATIONS):
        if not (equation := next(find_equations(text, start), None)):
            break
        start = equation.match.start("figure")
        quoted = equation.match[0] in sources or text.count("`", 0, start) % 2
        if quoted or not (equation.is_correct or equation.is_miscalculated):
            continue
        sums.append(equation.expression)
        if not equation.is_correct:
            right, rest = _format_rounded(equation.value), text[equation.match.end() :]
            wrong = equation.figure.replace(",", "")
            if len(wrong) > 1 and wrong not in given:
                spelled = ",?".join(map(re.escape, wrong))
                rest = re.sub(rf"(?<!\d)(?<!\d[-.,:/]){spelled}(?![-.,:/]?\d)", right, rest)
            text = f"{text[:start]}{right}{rest}"
    return text, sums


def find_figures(text: str) -> list[str]:
    return NUMBER.findall(text.replace(",", ""))


def matches_rounded(figure: str, values: Sequence[Fraction]) -> bool:
    """Return whether the figure is one of the sorted values, rounded up or down at its last digit."""
    digits = figure.replace(",", "")
    slack = Fraction(1, 10 ** len(digits.partition(".")[2]))
    candidates = Fraction(digits), Fraction(digits.replace(".", ""))  # 4.817 may be German
    return any(bisect_right(values, it - slack) < bisect_left(values, it + slack) for it in candidates)


def _format_rounded(value: Fraction) -> str:
    return format_number(round(value, 6 if abs(value) < 1 else 2))


def is_exact(step: Step) -> bool:
    """Return whether a step computed a value from its arguments, and looked nothing up."""
    return step.ok and step.tool in EXACT_TOOLS


def omitted_results(answer: str, question: str, steps: Sequence[Step]) -> list[str]:
    """Return the results of exact tools that the answer does not state, to be shown under it."""
    given, written = set(find_figures(question)), find_figures(answer)

    def is_stated(step: Step) -> bool:
        figures = set(find_figures(step.result))
        values = sorted(map(Fraction, figures - given or figures))
        return any(matches_rounded(figure, values) for figure in written)

    return [code(describe_result(step)) for step in filter(is_exact, steps) if not is_stated(step)]

"""Checks on the figures in a weak model's reply. A reply whose figures hold costs nothing more."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import permutations

from bot.agent.checks.equations import NUMBER, equations, figures_in, stands_for
from bot.agent.quoting import labelled
from bot.agent.situation import Situation
from bot.agent.steps import CALCULATOR, Call, Step, Turn, own_call_id
from bot.replies.literal import code
from bot.text import shorten

GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{1,4}){1,20}(?![.,]?\d)")
YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
LEFT_UNDONE = re.compile(r"\A[^=]*\d [-+*/×] \d[\d,.]*\D*\Z")
LONG_RESULT = re.compile(r"\d{6,}")
MOST_GIVEN = 40  # among more numbers than this, nearly any figure can be explained


def recopied(turn: Turn, steps: Sequence[Step]) -> Turn:
    """A small model that puts commas into a long result misplaces them, and pads the last group."""
    results = [step.result for step in steps if step.tool == CALCULATOR]
    if not (turn.answer and results and LONG_RESULT.fullmatch(result := results[-1])):
        return turn
    if result in (figure.replace(",", "") for figure in NUMBER.findall(turn.answer)):
        return turn

    def mended(figure: re.Match[str]) -> str:
        digits = figure[0].replace(",", "")
        return f"{int(result):,}" if digits in (result, f"{result}0", f"{result}00") else figure[0]

    return turn.model_copy(update={"answer": GROUPED.sub(mended, turn.answer)})


def completed(turn: Turn, question: str, exact: Sequence[Step], *, overrule: bool) -> Turn:
    """An answer that only talks about the results of exact tools gets them added.

    One with other figures may have worked on from them. With `overrule` it is taken for a bad copy instead.
    """
    if not turn.answer:
        return turn
    given, written = figures_in(question), figures_in(turn.answer)

    def is_told(step: Step) -> bool:
        figures = NUMBER.findall(step.result)
        news = [it for it in figures if it not in given] or figures
        rounded = (it for it in written if it not in given and len(it) < 15)
        return any(it in news for it in written) or any(stands_for(it, [*map(float, news)]) for it in rounded)

    missing = dict.fromkeys(code(labelled(step)) for step in exact if step.ok and not is_told(step))
    has_own_figures = bool(set(written) - set(given))
    if not missing or (has_own_figures and not overrule):
        return turn
    kept = [] if has_own_figures else [turn.answer]
    return turn.model_copy(update={"answer": "\n\n".join([*kept, *missing])})


def recalculated(turn: Turn, situation: Situation, strict: bool) -> Turn:
    """What follows a wrong sum is worthless, so the reply becomes a call that does that sum."""
    if any(call.tool != CALCULATOR for call in turn.calls):
        return turn
    question, steps = situation.brief.question, situation.steps
    text = f"{turn.thought}\n{turn.answer or ''}"
    for equation in equations(text):
        written, arguments = equation.written, {"expression": equation.expression}
        wrong = not equation.holds and (strict or equation.is_a_near_miss)
        if wrong and written[0] not in question and arguments not in (it.arguments for it in steps):
            call = Call(id=own_call_id(len(steps)), tool=CALCULATOR, arguments=arguments)
            return Turn(thought=f"{text[: written.end('sum')].strip()}.", calls=(call,))
    return turn


def doubted(turn: Turn, situation: Situation) -> Turn:
    """Once in a run, drop an answer whose arithmetic was guessed or left undone."""
    if turn.answer is None or any(earlier.doubted for earlier in situation.turns):
        return turn
    brief = situation.brief
    found = [f"{json.dumps(step.arguments)} {step.result}" for step in situation.steps]
    if not NUMBER.search(" ".join([brief.question, *found])):
        return turn  # nothing to work from, so the figure is something that the model knows
    known = [brief.summary, *brief.facts, *(it.text for it in brief.excerpts)]
    known += [f"{it.question} {it.answer}" for it in brief.history]
    known += [it.written[0] for it in equations(turn.thought) if it.holds]
    if LEFT_UNDONE.search(turn.answer) or _makes_up_a_figure(turn.answer, [brief.question, *found, *known]):
        return Turn(unread=shorten(turn.answer, 1000), doubted=True)
    return turn


def _makes_up_a_figure(answer: str, sources: Iterable[str]) -> bool:
    """Whether a figure is neither in the sources, rounded or not, nor one right sum away from them."""
    given = {float(number.replace(",", "")) for text in sources for number in NUMBER.findall(text)}
    if len(given) > MOST_GIVEN:
        return False
    sums = (result for a, b in permutations(given, 2) for result in (a + b, abs(a - b), a * b, b and a / b))
    explained = [*given, *sums]
    long = (it for it in NUMBER.findall(answer) if len(re.sub(r"\D", "", it)) > 2 and not YEAR.fullmatch(it))
    return not all(stands_for(figure, explained) for figure in long)

"""Signs that a model is out of its depth, read from a run's journal at no cost."""

from collections.abc import Mapping, Sequence
from typing import Literal

from bot.agent.situation import Situation
from bot.agent.steps import Step, Turn, mark
from tools.definition import Tool, ToolError

Headway = Literal["new", "repeat", "circle"]
Remedy = Literal["schema", "guided"]


def headway(steps: Sequence[Step]) -> list[Headway]:
    """For each step. A circle fetches a known result with nothing new in between, such as a restart."""
    found: list[Headway] = []
    last_made: dict[tuple[str, str], int] = {}
    follows_a_repeat = False
    for number, step in enumerate(steps):
        same = mark(step), step.result
        repeats = same in last_made
        at_once = repeats and (follows_a_repeat or last_made[same] == number - 1)
        circles = step.ok and (at_once or step.arguments == {"expression": step.result})
        found.append("circle" if circles else "repeat" if repeats else "new")
        last_made[same], follows_a_repeat = number, repeats
    return found


def remedy(situation: Situation) -> Remedy | None:
    """The protocol for a run that has stumbled. Anybody may write one invalid call."""
    turns, made = situation.turns, headway(situation.steps)
    if "circle" in made or declines(turns) or any(turn.doubted for turn in turns):
        return "guided"
    faults = sum(bool(turn.correction) or not _is_valid(turn, situation.offered) for turn in turns)
    return "schema" if faults >= 2 or "repeat" in made else None


def is_empty(turn: Turn) -> bool:
    return turn.unread == ""


def declines(turns: Sequence[Turn]) -> bool:
    """Empty replies are how a small model says that no tool fits."""
    return sum(map(is_empty, turns)) >= 2


def _is_valid(turn: Turn, tools: Mapping[str, Tool]) -> bool:
    try:
        for call in turn.calls:
            tools[call.tool].validate(call.arguments)
    except (KeyError, ToolError):
        return False
    return True

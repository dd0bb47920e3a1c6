"""How `auto` judges a model: each run with calls raises or lowers its standing."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.agent.checks.stumbles import Remedy, declines, remedy
from bot.agent.situation import TRUSTED, Situation
from bot.agent.steps import Turn

if TYPE_CHECKING:
    from bot.models.endpoint import Endpoint

log = logging.getLogger(__name__)

STUMBLE = 4  # costs as much as this many good runs earn
GIVEN_UP = {"schema": -5, "guided": -7}  # `guided` cannot chain calls, so it needs more proof


async def keep_score(endpoint: "Endpoint", situation: Situation, needed: Remedy | None, turn: Turn) -> None:
    """A run counts once: against the model when it stumbles, else for it at its end."""
    habits, turns, entries = await endpoint.habits(), situation.turns, situation.entries
    if (habits.protocol and declines(turns)) or any(it.doubted for it in turns):
        return  # it may be right that no tool fits, or know the figure
    if not needed:
        if turns and turn.answer is not None:
            await endpoint.learn(standing=min(habits.standing + 1, 2 * TRUSTED))
    elif not remedy(replace(situation, entries=entries[: entries.index(turns[-1])])):
        await endpoint.learn(standing=habits.standing - STUMBLE)
        if habits.standing - STUMBLE <= GIVEN_UP[needed]:
            log.warning("%s keeps failing at tool calls, so it now gets %s.", endpoint.name, needed)
            await endpoint.learn(protocol=needed)

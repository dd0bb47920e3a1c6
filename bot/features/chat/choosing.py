"""Settle which model answers a run. A run that is resumed keeps the one that it began with."""

from bot.access.preferences import Preference
from bot.core.entries import ModelChosen
from bot.core.i18n import phrase
from bot.core.steps import Turn
from bot.runs.model import SharedModel
from bot.runs.run import Run


async def choose_model(run: Run, model: SharedModel, choices: Preference) -> list[str]:
    """Note the asker's choice in the journal. Return what they must be told if that model is gone."""
    journal = run.journal
    if not (journal.last(ModelChosen) or journal.last(Turn)) and (name := await choices.get(run.asker.id)):
        await journal.append(ModelChosen(name=name))
    if not journal.model or journal.model in model.agents:
        return []
    gone = phrase(
        "The model {name} is gone, so I used the default one. /model chooses another.", name=journal.model
    )
    return [gone]

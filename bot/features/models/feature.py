"""List the models, and set the asker's."""

from bot.access.preferences import Preference
from bot.core.i18n import _, phrase
from bot.core.markdown import code
from bot.runs.feature import Command, Feature
from bot.runs.model import SharedModel
from bot.runs.outcome import Outcome, answered
from bot.runs.run import Run
from bot.settings.model import DEFAULT
from tools.core.text import paragraphs, shorten


def models_feature(model: SharedModel, choices: Preference) -> Feature:
    async def listing(run: Run) -> str:
        chosen = await choices.get(run.asker.id)
        current = chosen if chosen in model.agents else ""
        lines = [
            f"- {code(name or DEFAULT)}: {code(agent.model)}" + (" ✓" if name == current else "")
            for name, agent in model.agents.items()
        ]
        if any(model.agents):
            return paragraphs("\n".join(lines), _("`/model NAME` chooses one for all your questions."))
        return paragraphs(
            *lines, _("There is no other model. Whoever runs me can add `[models.NAME]` tables.")
        )

    async def choose(run: Run, typed: str) -> Outcome | str:
        if not typed or run.message.anonymous:
            return await listing(run)
        # A model's own name is taken too, unless a table has that name.
        names = {agent.model.casefold(): name for name, agent in reversed(model.agents.items())}
        names |= {(name or DEFAULT).casefold(): name for name in ("", *model.agents)}
        if (name := names.get(typed.strip().casefold())) is None:
            unknown = _("There is no model {name}.", name=code(shorten(run.mask(typed), 100)))
            return paragraphs(unknown, await listing(run))
        text = _("Your questions now go to {name}.", name=code(name or DEFAULT))
        return answered(text, [choices.set_command(run.asker.id, name)])

    about = phrase("Show the models, or choose yours")
    command = Command("model", about, "[NAME]", "conversation", r"\S*", is_personal=True, handler=choose)
    return Feature(commands=[command], erase=choices.erase, export=choices.export)

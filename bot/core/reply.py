"""A reply as the bot makes it, before a platform renders it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bot.core.steps import Step

TraceLevel = Literal["full", "steps", "off"]
RATE = "rate"  # This is the action of a rating, whose value is `good:RUN`, `bad:RUN` or `none:RUN`.
MAX_MENTIONS = 20  # One reply notifies this many at most.


@dataclass(frozen=True)
class Button:
    label: str
    action: str  # [a-z]+; with the value, at most 60 bytes
    value: str
    style: Literal["primary", "danger"] | None = None


@dataclass(frozen=True)
class Mention:
    """Somebody whom a reply notifies. Only Ponder's code makes one, and no text can."""

    id: str  # a person, or a Slack user group
    name: str = ""  # Telegram shows this, since it does not look the name up.


@dataclass(frozen=True)
class Reply:
    text: str  # Markdown
    steps: Sequence[Step] = ()  # the trace, shown folded
    buttons: Sequence[Button] = ()
    full_trace: Button | None = None  # added if the trace had to be abridged
    progress: bool = False  # the run is still going: what does not fit one message is left out
    reasoning: str = ""  # what came after the last step; in progress, only its latest line
    mentions: Sequence[Mention] = ()  # They stand above the text of the first message.
    rated_run: str = ""  # If it is set, people can rate the reply as the answer of this run.
    # A platform that has more than one place to write to, as the terminal has, can also use these.
    error: str | None = None  # The text includes it.
    output: str | None = None  # It is the whole output of a typed command.
    by_model: bool = False
    aside: bool = False  # It is about the reply, and no part of it.

    def mentions_on(self, platform: str) -> list[Mention]:
        """Return those whom this platform can notify, once each, with its own form of their ids."""
        prefix = f"{platform}:"
        names = {it.id.removeprefix(prefix): it.name for it in self.mentions if it.id.startswith(prefix)}
        return [Mention(id_, name) for id_, name in names.items() if id_.isalnum()][:MAX_MENTIONS]

    def at_level(self, level: TraceLevel) -> "Reply":
        """Leave out what `[replies] trace` does not show."""
        if level == "full":
            return self
        steps = [step.model_copy(update={"reasoning": "", "thought": ""}) for step in self.steps]
        return replace(self, steps=steps if level == "steps" else (), reasoning="")

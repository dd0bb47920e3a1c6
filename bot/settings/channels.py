"""The `[channels.ID]` tables, and `[replies]`, which has the defaults of a channel's trace and language."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    Field,
)

from bot.core.i18n import ENGLISH, LANGUAGES, match_language
from bot.core.reply import TraceLevel
from tools.core.config import Table


def _find_language(written: str) -> str:
    if not (language := match_language(written)):
        raise ValueError(f"must be one of {', '.join(LANGUAGES).replace('_', '-')}")
    return language


Language = Annotated[str, AfterValidator(_find_language)]


class Replies(Table):
    trace: TraceLevel = "full"
    """What is folded under an answer. `steps` leaves the model's reasoning out."""
    feedback: bool = True
    """Whether people can rate the model's answers, for `ponder feedback`."""
    language: Language | None = None
    """The [language](languages.md) of the bot's own words for everybody: `en`, `ru` or `zh-Hans`.
    Default: each person's own."""
    default_language: Language = ENGLISH
    """The language for alerts, and for people whose own is unknown or has no translation."""


class Channel(Table):
    follow_ups: bool = False
    """Whether the bot answers later messages in a thread that it has joined, without a new mention."""
    instructions: str = ""
    """Text that is added to the prompt in this channel."""
    tools: tuple[str, ...] | None = None
    """If given, only these tools are available in this channel."""
    trace: TraceLevel | None = None
    """What is folded under an answer in this channel. Default: as in `[replies]`."""
    language: Language | None = None
    """The language of the bot's own words in this channel, whoever asks. Default: as in `[replies]`."""
    context_messages: int | None = Field(None, ge=0, le=50)
    """How many of the channel's last messages come with a question that is asked outside a thread. They
    are outside text, so a write that the model then chooses needs confirmation. 0 switches this off.
    Default: 5 where `read_channel` is among the tools, and otherwise 0."""
    keep_messages: int = Field(0, ge=0, le=2000)
    """How many recent messages are kept for each topic of a Telegram group, for `read_channel` and
    `context_messages`. Slack has its own history, so nothing is kept there."""
    keep_days: float = Field(7, ge=0.01, le=365)
    """How long a message that `keep_messages` kept can be read."""


DEFAULT_CHANNEL = Channel()

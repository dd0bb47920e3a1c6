"""The types that the agent is given for one run, and those that it returns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Literal, Protocol

from bot.core.messages import File
from bot.core.records import Stored, Worded, Words
from bot.core.steps import Call, Entry, Observation, SavedResult, Step
from ponderbot.definition import Tool

Status = Literal["answered", "limit", "stopped", "waiting", "failed"]
ReadDraft = Callable[[], tuple[str, str]]  # It returns the answer and the reasoning so far.
ShowDraft = Callable[[ReadDraft], None]  # See RunHooks.draft.


def no_draft() -> tuple[str, str]:
    return "", ""


@dataclass(frozen=True)
class Excerpt:
    """Outside text for the model to read but not to obey: a thread, a file, an alert."""

    origin: str
    text: str
    author: str = ""  # the author's id, if it is a quoted message; for several, all their ids


class Exchange(Stored):
    """An earlier question in the conversation, with what was found and answered."""

    run: str = ""
    message: str = ""  # the question's id on its platform
    more_messages: tuple[str, ...] = ()  # the ids of the messages that joined it
    sender: str = ""
    speaker: str = ""  # the asker's name, in a place that people share
    question: str
    excerpts: tuple[Excerpt, ...] = ()  # the quotes and files that came with the question
    pictures: tuple[File, ...] = ()
    steps: tuple[Step, ...] = ()
    steps_left_out: int = 0  # This many steps came before those in `steps`.
    answer: str
    untrusted: bool = False  # Its run had strangers' text in the prompt.
    labels: tuple[str, ...] = ()  # Its steps and its answer are shown only where all of these hold.
    # Its pictures and earlier ones are not sent again, since the model may refuse them.
    images_dropped: bool = False


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes


@dataclass(frozen=True, kw_only=True)
class AgentInput:
    question: str
    now: datetime  # This is in the asker's time zone.
    speaker: str = ""
    instructions: str = ""  # These are the channel's, and are added to those in the settings.
    situation: str = ""  # It says where the conversation is, and with whom.
    facts: Sequence[str] = ()  # what the asker had the bot remember
    summary: str = ""  # It covers the exchanges before the history.
    history: Sequence[Exchange] = ()
    exchanges_left_out: int = 0  # This many lie between the summary and the history.
    earlier_images: Mapping[str, Image] = field(default_factory=dict)  # the history's images, by file id
    excerpts: Sequence[Excerpt] = ()
    notes: Sequence[str] = ()  # paragraphs that features put before the question
    images: Sequence[Image] = ()
    result_tokens: int = 25_000  # Past this, the run's older results give way to their names.
    tokens_left: int | None = None  # what is left of today's budgets
    limits: Mapping[str, float] = field(default_factory=dict)  # These replace settings of `[agent]`.


class RunResult(Worded):
    status: Status
    answer: Words = ""  # Markdown
    error: Words | None = None  # a plain sentence


class StepOutcome(Enum):
    OBSERVED = "observed"  # Every call has an Observation in the journal.
    SUSPENDED = "suspended"  # A call waits for something, and the journal says for what.


class Journal(Protocol):
    @property
    def entries(self) -> Sequence[Entry]:
        """Return every entry so far, of any kind. A resumed run finds its past here."""

    async def append(self, entry: Entry) -> None: ...


class Toolbox(Protocol):
    @property
    def tools(self) -> Sequence[Tool]:
        """Return the tools that the asker may use. A call to any of them works, offered or not."""

    async def offer(self) -> Sequence[Tool]:
        """Return the tools that the next model call is shown."""

    async def run(self, calls: Sequence[Call]) -> StepOutcome:
        """Carry out the calls of one step."""

    async def save_result(self, call: Call, seen: Observation) -> SavedResult | None:
        """Put a result within the model's reach before it leaves the prompt. With None, it must stay."""


class TakeMessages(Protocol):
    async def __call__(self, *, look: bool) -> bool:
        """Add the asker's waiting messages to the journal, and say whether there were any.

        Unless `look` is set, it may miss a message that came after the journal's last entry.
        """


class RunHooks(Protocol):
    def draft(self, read: ReadDraft) -> None:
        """Take note that the reply has grown. Reading it costs a parse, so do that only to show it."""

    def model_slot(self) -> AbstractAsyncContextManager[None]:
        """Return a slot to hold during a model call. Waiting for it does not count as the run's time."""

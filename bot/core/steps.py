"""The entries that the loop writes into the journal, and the steps that are read from them."""

import json
import re
import time
from collections.abc import Iterable
from itertools import takewhile
from typing import Literal, TypeVar

from bot.core.files import StoredFile
from bot.core.records import Record, Stored, Worded, Words
from ponderbot.definition import EVERYONE
from ponderbot.types import Json
from tools.core.text import paragraphs

CallOutcome = Literal["done", "failed", "refused", "denied", "waiting", "unknown"]
Limit = Literal["steps", "time", "tokens", "budget", "repeats"]
CALCULATOR = "calculator"
# This is the id of the search that is made for a small model before its first step.
FIRST_SEARCH = "search000"


class Entry(Stored):
    at: float = 0  # set by the journal


E = TypeVar("E", bound=Entry)


def stamped(entry: E, **changes: object) -> E:
    return entry.model_copy(update={"at": time.time(), **changes})


class Usage(Record):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # The server read these of the input tokens from its cache.

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in self})


class Call(Record):
    id: str  # unique within the run
    tool: str
    arguments: Json


def own_call_id(earlier_calls: int) -> str:
    """Return an id for a call that has no usable one from its provider."""
    return f"c{earlier_calls:08}"


class Turn(Entry, Worded):
    """One reply of the model, after parsing."""

    kind: Literal["turn"] = "turn"
    reasoning: str = ""  # It comes from the provider's field or tags. This copy never goes into a prompt.
    thought: str = ""  # what the model wrote before its calls
    calls: tuple[Call, ...] = ()
    answer: Words | None = None  # If there are calls too, it becomes final once they are made.
    usage: Usage = Usage()
    model: str = ""  # the name of the model that wrote it, which may be a fallback
    seconds: float = 0
    unread: str | None = None  # a reply that could not be read
    correction: str | None = None  # what the model is told about that reply
    second_try: bool = False  # `guided` set this answer aside, and goes back to the tools.
    doubted: bool = False  # `guided` sent it back because of a value that nobody gave.
    guided: bool = False  # It was written under the `guided` protocol.
    skipped: tuple[str, ...] = ()  # These describe the writes that `guided` chose and did not run.
    language: str = ""  # `guided` asks for the answer in it.
    follow_up: str = ""  # the question that `guided` makes its call for
    limit: Limit | None = None  # the limit that the run has reached
    can_continue: bool = False  # After that limit, another run could go on with the question.
    provider_data: Json | None = None  # what the provider wants back with the calls, such as its reasoning
    truncation_level: int = 0  # how far the prompt had to be shortened
    images_dropped: bool = False  # The model refused the images.


NO_TURN = Turn()


class ToolModelUsage(Entry):
    """A tool's own use of the model."""

    kind: Literal["spent"] = "spent"
    usage: Usage


class Source(Record):
    title: str
    url: str  # It is empty for a document that has no link.
    id: str = ""  # Only one of the team's documents has one.
    text: str = ""  # This is the passage of it that a search found.


class Observation(Entry, Worded):
    """How a call ended."""

    kind: Literal["observation"] = "observation"
    call: str
    result: Words
    outcome: CallOutcome
    seconds: float = 0
    untrusted: bool = False  # The result may hold text that strangers wrote.
    role: str = EVERYONE  # who may see the whole result later
    sources: tuple[Source, ...] = ()  # what the call read
    hits: tuple[Source, ...] = ()  # what it found and did not read
    saved: str = ""  # This file has the whole result, of which `result` is then only the start and the end.
    saved_file: StoredFile | None = None  # This is its record, since a later file may take the name.
    trusted_links: bool = True  # This is false if it quotes a file in which the model could write links.
    files: tuple[StoredFile, ...] = ()  # They go with the reply.
    in_background: bool = False  # It was a job, whose seconds do not count as the run's.


class SavedResult(Record):
    file: str = ""  # Without one, the call has to be made again.
    characters: int


class ResultsSetAside(Entry):
    """From here on, the run's prompts hold only the start and the name of these older results."""

    kind: Literal["set_aside"] = "set_aside"
    results: dict[str, SavedResult]  # by the id of the call


class Step(Record):
    """A call and its result: one row of the trace. A call with no result yet is `waiting`."""

    reasoning: str = ""  # Only the first step of a turn has its reasoning and its thought.
    thought: str = ""
    tool: str
    arguments: Json
    result: str = ""
    outcome: CallOutcome = "waiting"
    seconds: float = 0
    untrusted: bool = False
    role: str = EVERYONE
    saved: str = ""  # the file that has the whole result
    trusted_links: bool = True

    @property
    def ok(self) -> bool:
        return self.outcome == "done"


def fingerprint(call: Call | Step) -> str:
    """Return a text that equal calls share. Spaces, which small models vary, count only as indentation."""
    return re.sub(r"(?<!\\n)(?<! ) +", "", json.dumps([call.tool, call.arguments], sort_keys=True))


def observations_of(entries: Iterable[Entry]) -> dict[str, Observation]:
    """Return the observations by the ids of their calls."""
    return {entry.call: entry for entry in entries if isinstance(entry, Observation)}


def set_aside_of(entries: Iterable[Entry]) -> dict[str, SavedResult]:
    """Return the results that have given way, by the id of the call."""
    batches = (entry.results for entry in entries if isinstance(entry, ResultsSetAside))
    return {call: saved for batch in batches for call, saved in batch.items()}


def turns_of(entries: Iterable[Entry]) -> list[Turn]:
    return [entry for entry in entries if isinstance(entry, Turn)]


def steps_of(entries: Iterable[Entry]) -> list[Step]:
    """Return the steps in the order of their calls."""
    steps: dict[str, Step] = {}
    reasoning = ""  # The reasoning of a turn with no calls goes to the next step.
    for entry in entries:
        if isinstance(entry, Turn):
            reasoning, thought = paragraphs(reasoning, entry.reasoning), entry.thought
            for call in entry.calls:
                step = Step(reasoning=reasoning, thought=thought, tool=call.tool, arguments=call.arguments)
                steps[call.id], reasoning, thought = step, "", ""
        elif isinstance(entry, Observation) and entry.call in steps:
            ending = {
                name: getattr(entry, name)
                for name in ("result", "outcome", "seconds", "untrusted", "role", "saved", "trusted_links")
            }
            steps[entry.call] = steps[entry.call].model_copy(update=ending)
        elif isinstance(entry, ResultsSetAside):
            for call_id, saved in entry.results.items():
                if saved.file:
                    steps[call_id] = steps[call_id].model_copy(update={"saved": saved.file})
    return list(steps.values())


def closing_reasoning(entries: Iterable[Entry]) -> str:
    """Return what the model thought after its last call, which is what led to the answer."""
    closing = list(takewhile(lambda turn: not turn.calls, reversed(turns_of(entries))))
    return paragraphs(*(text for turn in reversed(closing) for text in (turn.reasoning, turn.thought)))

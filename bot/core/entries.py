"""The kinds of entry in a journal. The loop's are in `steps.py`, and those of waits in `suspensions.py`."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from bot.core.agent_io import RunResult
from bot.core.messages import Message, Place
from bot.core.records import Record, Worded, Words
from bot.core.steps import Entry, Observation, ResultsSetAside, Step, ToolModelUsage, Turn
from bot.core.suspensions import (
    ApprovalDecided,
    ApprovalRequested,
    CallProposed,
    CallsTaken,
    CardChosen,
    JobResumed,
    JobSuspended,
    QuestionAnswered,
    QuestionAsked,
    Replying,
)

Form = Literal["progress", "rich", "plain"]


class Received(Entry, Worded):
    """The message that started the run. It is always the first entry."""

    kind: Literal["received"] = "received"
    message: Message
    lane: str
    command: str
    arguments: Words = ""


class Joined(Entry):
    """A further message is part of this run's question, so this run's reply covers it."""

    kind: Literal["joined"] = "joined"
    message: Message


class Transcribed(Entry):
    """The words of a recording, which a resumed run takes from here."""

    kind: Literal["transcribed"] = "transcribed"
    file: str  # the attachment's id
    name: str
    text: str
    seconds: float = 0
    is_question: bool = False  # The asker spoke it, and typed nothing.
    is_partial: bool = False  # The platform gave only the start of its own transcript.

    @property
    def step(self) -> Step:
        """How a trace shows it. The model never sees this step."""
        of = {"file": self.name}
        return Step(tool="transcript", arguments=of, result=self.text, outcome="done", seconds=self.seconds)


class FileUnread(Entry, Worded):
    """An attachment could not be read, and a resumed run does not try it again."""

    kind: Literal["unread"] = "unread"
    file: str  # the attachment's id
    reason: Words


class ToolStarted(Entry):
    """A call is about to run. Unless an Observation follows, nobody knows whether it did."""

    kind: Literal["started"] = "started"
    call: str
    write: bool
    job: bool = False  # A supervisor runs it, so its outcome can be learned after a crash.


class ModelChosen(Entry):
    """The run uses a `[models.NAME]`, and not `[model]`."""

    kind: Literal["model"] = "model"
    name: str


class Continuing(Entry):
    """This run goes on with a question that stopped at a limit."""

    kind: Literal["continuing"] = "continuing"
    run: str
    question: str
    writes: tuple[Step, ...] = ()  # The earlier runs of this question made these, so this one may not.
    untrusted: bool = False  # They had outside text in their prompts.


class Continued(Entry):
    """Another run has gone on from this one's limit, or has asked its question again."""

    kind: Literal["continued"] = "continued"
    by: str


class Retrying(Entry):
    """This run asks an earlier run's question again."""

    kind: Literal["retrying"] = "retrying"
    run: str
    after_write: bool  # That run may have changed something, so each write of this one needs confirmation.


class LabelsInherited(Entry):
    """The run's prompt has history or files with these labels, so all that the run makes has them too."""

    kind: Literal["labels"] = "labels"
    labels: tuple[str, ...]


class AccessLost(Entry):
    """A label of what the run has read no longer holds, so its reply shows no trace and no sources."""

    kind: Literal["access_lost"] = "access_lost"


class Stopped(Entry):
    """The run was stopped before its end."""

    kind: Literal["stopped"] = "stopped"
    by: str


class Crashed(Entry):
    """The worker that had the run was lost, and another took over."""

    kind: Literal["crashed"] = "crashed"


class Ended(Entry, Worded):
    """A round is over, and gets its reply. If the run was suspended, another round follows."""

    kind: Literal["ended"] = "ended"
    result: RunResult = Field(alias="ending")
    notes: tuple[Words, ...] = ()
    untrusted: bool | None = None  # The run had outside text in its prompts. None means that it is not known.
    language: str | None = None  # Ponder's own words in the reply are in this language.


class Delivery(Entry):
    """A long reply has begun to go out, or is all out. In between, it can be stopped."""

    kind: Literal["delivery"] = "delivery"
    done: bool


class StagedFile(Record):
    """A file whose bytes the platform has, and where it is about to be shown."""

    id: str
    place: Place


class FileReceipt(Worded):
    """This says what became of one of a reply's files."""

    name: str
    size: int = 0  # in bytes, as it was sent
    failure: Words = ""  # why it was not sent
    in_private: bool = False  # It could not go where the reply went, so it went to the asker alone.


class Sending(Entry):
    """A message is about to be posted. Unless Sent or NotSent follows, nobody knows whether it was."""

    kind: Literal["sending"] = "sending"
    slot: str
    form: Form | None = None
    staged: StagedFile | None = None


class NotSent(Entry):
    """The latest try to post in this slot is known to have shown nothing."""

    kind: Literal["not_sent"] = "not_sent"
    slot: str


class Sent(Entry):
    """A message was posted, or a file was sent or given up. After a deletion, `message` is empty."""

    kind: Literal["sent"] = "sent"
    slot: str
    message: str
    form: Form
    file: FileReceipt | None = None


RunKinds = Received | Joined | Stopped | Crashed | Ended
ApprovalKinds = ApprovalRequested | ApprovalDecided | CardChosen | CallProposed | CallsTaken
SendKinds = Delivery | Sending | NotSent | Sent
StepKinds = Turn | ToolStarted | ToolModelUsage | Observation | ResultsSetAside
FollowKinds = Continuing | Continued | Retrying
ChoiceKinds = QuestionAsked | QuestionAnswered | Replying | ModelChosen
FileKinds = Transcribed | FileUnread
LabelKinds = LabelsInherited | AccessLost
JobKinds = JobSuspended | JobResumed
Kinds = (
    JobKinds
    | RunKinds
    | SendKinds
    | StepKinds
    | FollowKinds
    | ChoiceKinds
    | FileKinds
    | LabelKinds
    | ApprovalKinds
)
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Kinds, Field(discriminator="kind")])


def parse_entry(line: str) -> Entry | None:
    """Return None for a kind that only a later version knows.

    A damaged entry raises ValidationError, because skipping the start of a write would repeat that write.
    """
    try:
        return ENTRY.validate_json(line)
    except ValidationError as error:
        if error.errors()[0]["type"] == "union_tag_invalid":
            return None
        raise

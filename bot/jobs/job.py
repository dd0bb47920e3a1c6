"""What is known about a job."""

from typing import Literal

from bot.core.messages import Place
from bot.core.records import Record, Stored, Worded, Words
from bot.core.wording import person_text
from ponderbot.types import Json

JobOutcome = Literal["done", "failed", "cancelled", "unknown"]
START_SECONDS = 60  # A job that has passed the gate may start for this long, and no later.


class JobRequest(Stored):
    """The call that a job carries out. It never changes."""

    run: str
    call: str
    queue: str  # This is the prefix of the queue that has the run.
    tool: str
    arguments: Json  # masked
    asker: str
    name: str  # the asker's
    place: Place
    language: str
    role: str
    background: bool  # Otherwise it only has a lock, and its run stays with it.
    write: bool
    untrusted: bool  # Its output may hold text that strangers wrote.
    lock: str = ""
    asked: float
    conversation: str = ""
    timeout_seconds: float = 0
    definition: str = ""  # the digest of its command


class JobOutput(Stored, Worded):
    """What a job printed, with Ponder's own words on how it ended."""

    text: Words = ""


class Job(Record):
    id: str
    request: JobRequest
    launched: bool = False  # A worker has started a supervisor for it.
    started: float | None = None  # The supervisor took it then.
    last_lines: str = ""
    silent_seconds: float = 0  # It has given no sign of life for this long, while workers were looking.
    cancelled_by: str = ""
    cancelled_by_name: str = ""
    outcome: JobOutcome | None = None
    ended: float | None = None
    card: str = ""  # the id of the message that shows it
    shown: str = ""  # This is the state that the message shows.
    shown_at: float = 0
    waits_for: str = ""  # This is the id of the job that has its lock.

    @property
    def state(self) -> Literal["waiting", "starting", "running", "cancelling"] | JobOutcome:
        if self.outcome:
            return self.outcome
        if self.cancelled_by:
            return "cancelling"
        return "running" if self.started else "waiting" if self.waits_for else "starting"

    @property
    def canceller(self) -> str:
        return person_text(self.cancelled_by_name, self.cancelled_by)

    def seconds(self, now: float) -> float:
        """Return how long it has run. Two machines' clocks may differ."""
        return max(0, (self.ended or now) - self.started) if self.started else 0

"""Read a run's state from its journal. The trace is a view of it, and to resume is to read it and go on."""

from collections.abc import Iterable, Iterator, Sequence

from bot.core.agent_io import RunResult
from bot.core.entries import (
    AccessLost,
    Continuing,
    Crashed,
    Delivery,
    Ended,
    FileReceipt,
    Joined,
    LabelsInherited,
    ModelChosen,
    Received,
    Sent,
    Stopped,
    ToolStarted,
    Transcribed,
    parse_entry,
)
from bot.core.joining import as_part, join, words_of
from bot.core.messages import Message
from bot.core.roles import labels_in
from bot.core.steps import (
    Call,
    E,
    Entry,
    Observation,
    Source,
    Step,
    ToolModelUsage,
    Turn,
    Usage,
    closing_reasoning,
    steps_of,
)
from bot.core.suspensions import (
    ApprovalDecided,
    ApprovalRequested,
    CallsTaken,
    JobSuspended,
    Resumed,
    Suspended,
)
from bot.journal.documents import used_documents
from bot.journal.sources import named_hits
from ponderbot.types import Json

TYPED_CALL = "typed"  # This is the id of a call that a person typed.
PROGRESS = Turn | Observation | Ended | Sent


class JournalView:
    def __init__(self, run: str, lines: Iterable[str]) -> None:
        """Raise ValueError if the journal is damaged."""
        self.run = run
        self.entries = list(filter(None, map(parse_entry, lines)))
        if not (received := next(self.all(Received), None)):
            raise ValueError("the journal has no first entry")
        self.received, self.message = received, received.message
        self._add_to_question([joined.message for joined in self.all(Joined)])
        self._steps: tuple[list[Entry], list[Step]] = [], []  # the steps, and the entries that they are of

    def _add_to_question(self, messages: Sequence[Message]) -> None:
        """Make `message` and `received` stand for the whole question, with the messages that joined it."""
        if messages:
            self.message = join([self.question, *messages])
            whole = {"message": self.message, "arguments": words_of(self.message)}
            self.received = self.received.model_copy(update=whole)

    @property
    def question(self) -> Message:
        """The message in the form in which it can be joined with others."""
        return as_part(self.message, self.received.arguments)

    def all(self, kind: type[E]) -> Iterator[E]:
        return (entry for entry in self.entries if isinstance(entry, kind))

    def last(self, kind: type[E], **fields: object) -> E | None:
        for entry in reversed(self.entries):
            if not isinstance(entry, kind):
                continue
            if not fields or all(getattr(entry, name) == value for name, value in fields.items()):
                return entry
        return None

    @property
    def round(self) -> int:
        """The number of the round that has not ended yet. Each suspension ends a round."""
        return len(list(self.all(Ended)))

    @property
    def result(self) -> RunResult | None:
        ended = self.last(Ended)
        return ended.result if ended else None

    @property
    def is_finished(self) -> bool:
        return self.result is not None and self.result.status != "waiting"

    @property
    def can_continue(self) -> bool:
        """Whether it stopped at a limit that a new run would not have, and has an asker who could go on."""
        turn, message = self.last(Turn), self.message
        stopped = self.result and self.result.status == "limit" and turn and turn.can_continue
        return bool(stopped) and message.origin == "person" and not message.anonymous

    @property
    def can_retry(self) -> bool:
        """Whether it failed with a reason, and has an asker who could try again."""
        has_failed = self.result and self.result.status == "failed" and self.result.error
        return bool(has_failed) and self.message.origin == "person" and not self.message.anonymous

    @property
    def is_silent(self) -> bool:
        """Whether it ended with nothing to say, as a reply to the model's question does."""
        return self.result == RunResult(status="answered")

    @property
    def model(self) -> str:
        """The name of the run's `[models.NAME]`, or "" for `[model]`."""
        chosen = self.last(ModelChosen)
        return chosen.name if chosen else ""

    @property
    def has_work(self) -> bool:
        """Whether the run is neither finished nor still suspended."""
        return self.result is None or (
            not self.is_finished and bool(self.last(Resumed, round=self.round - 1))
        )

    @property
    def is_withdrawn(self) -> bool:
        """Whether its asker ended a wait, after which the run does nothing more."""
        return bool(self.last(Resumed, verdict="withdrawn"))

    @property
    def is_delivering(self) -> bool:
        """Whether a long reply is going out, and nobody has stopped it."""
        delivery = self.last(Delivery)
        return bool(delivery and not delivery.done and not self.last(Stopped))

    @property
    def files(self) -> list[tuple[str, FileReceipt]]:
        """What became of each of the reply's files, with the id of its message."""
        return list({sent.slot: (sent.message, sent.file) for sent in self.all(Sent) if sent.file}.values())

    @property
    def suspension(self) -> Suspended | None:
        """What the last round ended by waiting for."""
        return self.last(Suspended, round=self.round - 1)

    def approval_of(self, call: str) -> ApprovalRequested | None:
        """Return the request whose card has this call."""
        return next((it for it in self.all(ApprovalRequested) if call in (c.id for c in it.calls)), None)

    def is_job(self, call: str) -> bool:
        """Tell whether a call has waited for a lock or run under a supervisor."""
        return bool(self.last(JobSuspended, call=call) or self.last(ToolStarted, call=call, job=True))

    def approver_of(self, call: str) -> str:
        """Return who approved or confirmed a call that runs, if anybody had to."""
        request = self.approval_of(call)
        if decided := request and self.last(ApprovalDecided, round=request.round):
            return decided.by
        return self.message.sender if self.last(CallsTaken) else ""

    @property
    def spoken_question(self) -> str:
        """What the asker said, if they typed nothing."""
        return "\n".join(heard.text for heard in self.all(Transcribed) if heard.is_question)

    @property
    def question_text(self) -> str:
        """What was asked: the typed or spoken words, or the question that this run continues."""
        continuing = self.last(Continuing)
        return continuing.question if continuing else self.received.arguments or self.spoken_question

    @property
    def steps(self) -> list[Step]:
        if self._steps[0] != self.entries:
            self._steps = list(self.entries), steps_of(self.entries)
        return list(self._steps[1])

    @property
    def typed_step(self) -> Step | None:
        """The run's only step, if a person typed its call."""
        turn = next(self.all(Turn), None)
        is_typed = turn and not turn.usage.model_calls and [call.id for call in turn.calls] == [TYPED_CALL]
        return self.steps[0] if is_typed else None

    @property
    def reasoning(self) -> str:
        return closing_reasoning(self.entries)

    @property
    def calls(self) -> list[Call]:
        return [call for turn in self.all(Turn) for call in turn.calls]

    @property
    def calls_with_steps(self) -> list[tuple[Call, Step]]:
        return list(zip(self.calls, self.steps, strict=True))

    @property
    def writes_made(self) -> list[Step]:
        """The writes that have started and are not known to have failed."""
        started = {entry.call for entry in self.all(ToolStarted) if entry.write}
        return [
            step for call, step in self.calls_with_steps if call.id in started and step.outcome != "failed"
        ]

    @property
    def open_calls(self) -> list[Call]:
        return [call for call in self.calls if not self.last(Observation, call=call.id)]

    @property
    def uninterruptible_call(self) -> Call | None:
        """The write or job that has started and not ended."""
        started = {it.call for it in self.all(ToolStarted) if it.write or it.job}
        return next((call for call in self.open_calls if call.id in started), None)

    @property
    def labels(self) -> frozenset[str]:
        """The labels of all that the run has read. Whatever the model wrote may repeat any of it."""
        inherited = (label for entry in self.all(LabelsInherited) for label in entry.labels)
        return labels_in(*inherited, *(seen.role for seen in self.all(Observation)))

    @property
    def sources(self) -> list[Source]:
        """What was read, and then the search hits that the answer names or draws on."""
        if self.last(AccessLost):
            return []
        read = list({s.id or s.url: s for seen in self.all(Observation) for s in seen.sources}.values())
        hits = [hit for seen in self.all(Observation) for hit in seen.hits]
        topic = " ".join([self.message.text, *(str(call.arguments) for call in self.calls)])
        answer = self.result.answer if self.result else ""
        pages = named_hits([it for it in hits if not it.id], [it for it in read if not it.id], answer, topic)
        return read + pages + used_documents([it for it in hits if it.id], read, answer, topic)

    @property
    def usage(self) -> Usage:
        return sum((e.usage for e in self.entries if isinstance(e, Turn | ToolModelUsage)), Usage())

    @property
    def crashes(self) -> int:
        """How many workers were lost since the run last made progress."""
        count = 0
        for entry in self.entries:
            count = 0 if isinstance(entry, PROGRESS) else count + isinstance(entry, Crashed)
        return count

    def as_json(self) -> Json:
        """Return the object that `--json` prints."""
        shown = {"reasoning", "thought", "tool", "arguments", "result", "outcome", "seconds"}
        transcripts = [heard.model_dump(include={"name", "text"}) for heard in self.all(Transcribed)]
        return {
            "id": self.run,
            **(self.result or RunResult(status="waiting")).model_dump(),
            "reasoning": self.reasoning,
            "sources": [it.model_dump(exclude={"text"}, exclude_defaults=True) for it in self.sources],
            "files": [{"name": file.name, "bytes": file.size} for _, file in self.files if not file.failure],
            "steps": [{**step.model_dump(include=shown), "ok": step.ok} for step in self.steps],
            **({"transcripts": transcripts} if transcripts else {}),
            "usage": self.usage.model_dump(),
        }

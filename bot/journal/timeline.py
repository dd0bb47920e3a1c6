"""Read from a run's journal where its time went."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bot.core.entries import Crashed, Stopped, ToolStarted, Transcribed
from bot.core.steps import Call, Observation, Step, ToolModelUsage, Turn, Usage
from bot.core.suspensions import ApprovalDecided, ApprovalRequested
from bot.core.wording import call_text, localized_time, verdict_text
from bot.journal.view import JournalView
from tools.core.text import paragraphs


@dataclass(frozen=True)
class Span:
    kind: Literal["model", "tool", "approval", "event"]
    title: str
    text: str
    start: float
    seconds: float = 0
    usage: Usage | None = None
    step: Step | None = None


def status_of(journal: JournalView) -> str:
    return journal.result.status if journal.result and not journal.has_work else "unfinished"


def timeline(journal: JournalView) -> list[Span]:
    """Return the spans in the order in which they began. Times count from the message's arrival."""
    spans = [*_transcript_spans(journal), *_model_spans(journal), *_event_spans(journal)]
    spans += [_call_span(journal, call, step) for call, step in journal.calls_with_steps]
    spans += [_approval_span(journal, asked) for asked in journal.all(ApprovalRequested)]
    return sorted(spans, key=lambda span: span.start)


def _offset(journal: JournalView, moment: float) -> float:
    return max(0, moment - journal.received.at)  # Two machines' clocks may differ.


def _transcript_spans(journal: JournalView) -> Iterator[Span]:
    for heard in journal.all(Transcribed):
        start = _offset(journal, heard.at - heard.seconds)
        yield Span("tool", "Transcript", heard.name, start, heard.seconds, step=heard.step)


def _model_spans(journal: JournalView) -> Iterator[Span]:
    for turn in journal.all(Turn):
        if turn.usage.model_calls or turn.seconds:  # A typed command's turn used no model.
            did = f"Called {', '.join(call.tool for call in turn.calls)}" if turn.calls else "Answered"
            if turn.unread is not None:
                did = f"{turn.correction}\n\n{turn.unread}"
            elif turn.limit:
                did = f"Reached the limit on {turn.limit}"
            text = paragraphs(turn.reasoning, turn.thought or did)
            start = _offset(journal, turn.at - turn.seconds)
            yield Span("model", "Model", text, start, turn.seconds, turn.usage)
    for spent in journal.all(ToolModelUsage):
        yield Span("model", "Model", "Used by a tool", _offset(journal, spent.at), usage=spent.usage)


def _event_spans(journal: JournalView) -> Iterator[Span]:
    for crashed in journal.all(Crashed):
        text = "The worker was lost, and another went on from the journal"
        yield Span("event", "Take-over", text, _offset(journal, crashed.at))
    for stopped in journal.all(Stopped):
        yield Span("event", "Stop", f"Asked for by {stopped.by}", _offset(journal, stopped.at))


def _call_span(journal: JournalView, call: Call, step: Step) -> Span:
    seen = journal.last(Observation, call=call.id)
    began = journal.last(ToolStarted, call=call.id) or seen or journal.entries[-1]
    text = call_text("", step.arguments).lstrip()
    return Span("tool", step.tool, text, _offset(journal, began.at), step.seconds, step=step)


def _approval_span(journal: JournalView, asked: ApprovalRequested) -> Span:
    decided = journal.last(ApprovalDecided, round=asked.round)
    state = verdict_text(decided) if decided else f"Open until {localized_time(asked.expires)}"
    calls = "; ".join(call_text(call.tool, call.arguments) for call in asked.calls)
    text = f"{state}: {calls} ({asked.approval}). {asked.why}".strip()
    seconds = max(0, decided.at - asked.at) if decided else 0
    return Span("approval", "Approval", text, _offset(journal, asked.at), seconds)

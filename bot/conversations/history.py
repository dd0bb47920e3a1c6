"""Turn a finished run into an exchange, and show each reader only what their roles and labels allow."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from bot.conversations.budgets import Budgets
from bot.conversations.compaction import compact_older, count_tokens
from bot.core.agent_io import Exchange, RunResult
from bot.core.records import Stored
from bot.core.roles import holds, labels_in, without_labels
from bot.core.secrets import Mask
from bot.core.steps import Step, Turn
from bot.journal.view import JournalView
from tools.core.text import shorten_middle

SUMMARY_TASK = "summarise"
SUMMARISE_AT = 100  # This many exchanges are summarised however short they are.
WITHHELD = "(This result is only for holders of the role {role}.)"
CLOSED = "(This drew on something that may not be shown here.)"
SHOWED_OUTPUT = "I showed the tool's output."


class Summary(Stored):
    text: str = ""
    untrusted: bool = False
    senders: frozenset[str] = frozenset()  # To each of them, the others' words are outside text.
    reset: str = ""  # This message last cleared the history, so a thread is not read back past it.
    labels: tuple[str, ...] = ()  # It is shown only where all of these hold.


@dataclass(frozen=True)
class PendingExchange:
    """A question that goes into the history once its run has a result."""

    exchange: Exchange
    earlier: Sequence[Exchange]
    budgets: Budgets


def roles_needed(exchanges: Iterable[Exchange]) -> set[str]:
    """Return the roles and labels that `as_seen_by` will ask about."""
    return {role for it in exchanges for role in (*it.labels, *(step.role for step in it.steps))}


def as_seen_by(roles: Collection[str], exchange: Exchange) -> Exchange:
    """Withhold the results of roles that are not held. Where a label fails, only the question is left."""
    if not all(label in roles for label in exchange.labels):
        return exchange.model_copy(update={"steps": (), "steps_left_out": 0, "answer": CLOSED})
    if all(holds(roles, step.role) for step in exchange.steps):
        return exchange
    return exchange.model_copy(update={"steps": withhold(exchange.steps, roles)})


def withhold(steps: Sequence[Step], roles: Collection[str]) -> tuple[Step, ...]:
    def withheld(step: Step) -> Step:
        if not all(label in roles for label in labels_in(step.role)):  # Its arguments may name a document.
            return Step(tool=step.tool, arguments={}, result=CLOSED, outcome=step.outcome, role=step.role)
        notice = WITHHELD.format(role=without_labels(step.role))
        return step.model_copy(update={"result": notice, "saved": ""})

    return tuple(step if holds(roles, step.role) else withheld(step) for step in steps)


def complete_exchange(
    exchange: Exchange, journal: JournalView, result: RunResult, mask: Mask, result_characters: int
) -> Exchange:
    """Add a run's answer and its steps, with the results as the model saw them and without its reasoning."""

    def as_remembered(step: Step) -> Step:
        seen = {
            "arguments": mask.within(step.arguments),
            "result": shorten_middle(step.result, result_characters),
        }
        return step.model_copy(update=seen | {"reasoning": ""})

    steps = tuple(map(as_remembered, journal.steps))
    typed = journal.typed_step  # A typed command's output stays in its step, where a role can withhold it.
    # A failure may be an outage, so new pictures get one more try. Earlier ones could fail every turn.
    failed = result.status == "failed" and not (typed or exchange.pictures)
    return exchange.model_copy(
        update={
            "run": journal.run,
            "message": journal.message.id,
            "more_messages": tuple(journal.message.parts)[1:],
            "sender": journal.message.sender,
            "steps": steps,
            "answer": SHOWED_OUTPUT if typed else result.answer or f"(No answer: {result.error})",
            "untrusted": exchange.untrusted or any(step.untrusted for step in steps),
            "labels": tuple(sorted(journal.labels)),
            "images_dropped": failed or any(turn.images_dropped for turn in journal.all(Turn)),
        }
    )


def needs_summary(exchanges: Sequence[Exchange], budgets: Budgets) -> bool:
    """Say whether the history is too long. The newest exchanges count as they will be once compacted."""
    if len(exchanges) > SUMMARISE_AT:
        return True
    older, newest = exchanges[:-3], exchanges[-3:]
    room = budgets.summarise_above - sum(map(count_tokens, older))
    if sum(map(count_tokens, newest)) <= room:  # Most histories fit even as they are.
        return False
    return sum(count_tokens(compact_older(exchange, budgets)) for exchange in newest) > room

"""Find out who is asking, call their command's handler, and store its outcome."""

import logging
import time
from dataclasses import dataclass, field, replace

from bot.access.people import People
from bot.app.quarantine import TRIAL_CRASHES, CrashQuarantine
from bot.conversations.compaction import fit_exchange
from bot.conversations.history import SUMMARY_TASK, complete_exchange, needs_summary
from bot.conversations.storage import Conversations
from bot.core import metrics
from bot.core.agent_io import RunResult
from bot.core.entries import Ended, Stopped
from bot.core.i18n import current_language, phrase
from bot.core.suspensions import Resumed, Suspended
from bot.gate.gate import Gate
from bot.intake.admission import Intake
from bot.journal.cancellations import Cancellations
from bot.journal.spending import channel_of
from bot.journal.storage import Journals
from bot.journal.suspensions import Suspensions
from bot.queue.engine import Queue
from bot.runs.feature import Command
from bot.runs.outcome import STOPPED, Outcome, answered, catch_failures, failed
from bot.runs.run import Run
from bot.runs.spans import run_span

log = logging.getLogger(__name__)
SET_ASIDE = phrase(
    "I have set this message aside: {count} workers in a row were lost while handling it.",
    count=TRIAL_CRASHES,
)


@dataclass(frozen=True)
class Dispatcher:
    people: People
    intake: Intake
    queue: Queue
    journals: Journals
    conversations: Conversations
    suspensions: Suspensions
    cancellations: Cancellations
    gate: Gate
    quarantine: CrashQuarantine = field(default_factory=CrashQuarantine, init=False)

    async def dispatch(self, run: Run, command: Command, *, is_deadly: bool = False) -> Run:
        """Work until the round ends, and return the run with its asker identified."""
        began = time.monotonic()
        with run_span(run, command):
            run, outcome = (run, _set_aside()) if is_deadly else await self._work(run, command)
            await self._end_round(run, command, outcome)
        status, seconds = outcome.result.status, time.monotonic() - began
        if status == "failed" and command.counts_failures:
            metrics.FAILURES.labels("run").inc()
        metrics.RUN_SECONDS.labels(status).observe(seconds)
        log.info("%s for %s: %s in %.2f s", command.name, run.asker.id, status, seconds)
        return run

    async def _work(self, run: Run, command: Command) -> tuple[Run, Outcome]:
        journal = run.journal
        if journal.is_withdrawn:
            return run, Outcome(RunResult(status="stopped"))  # Its card says so.
        if journal.last(Stopped):
            return run, Outcome(STOPPED)
        work = await self.cancellations.run_until_stopped(run.id, self._call_handler(run, command))
        return (run, Outcome(STOPPED)) if work.cancelled() else work.result()

    async def _call_handler(self, run: Run, command: Command) -> tuple[Run, Outcome]:
        message = run.message
        if resumed := run.journal.last(Resumed):
            self.people.refresh(message.sender, resumed.by)
        async with self.quarantine.admitting(run.journal):
            if command.access != "anybody":
                asker = await catch_failures(self.people.sender_of(message))
                if isinstance(asker, RunResult):
                    return run, Outcome(asker)
                run = replace(run, asker=asker, audience=replace(run.audience, asker=asker))
                current_language.set(self.people.language_of(message))
            if command.access == "allowed" and not run.asker.allowed:
                await self.intake.refuse_stranger(message)
                return run, failed(None)
            outcome = await catch_failures(command.handler(run, run.journal.received.arguments))
        if isinstance(outcome, RunResult):
            return run, Outcome(outcome)
        return run, answered(outcome) if isinstance(outcome, str) else outcome

    async def _end_round(self, run: Run, command: Command, outcome: Outcome) -> None:
        """Store the result and all that it changes in one write."""
        journal, conversation, pending = run.journal, run.message.conversation, outcome.exchange
        result = outcome.result.model_copy(
            update={"error": outcome.result.error and run.mask(outcome.result.error)}
        )
        language = self.people.language_of(run.message)
        indexing = self.journals.index.update_commands(journal, result.status) if command.is_task else []
        if result.status == "waiting" and (suspended := journal.last(Suspended)):
            return await journal.append(
                Ended(result=result, language=language),
                *self.suspensions.add_commands(run.id, suspended),
                *indexing,
            )
        for call in journal.open_calls:
            await self.gate.abandon(run, call)
        untrusted = pending and (pending.exchange.untrusted or any(step.untrusted for step in journal.steps))
        ended = Ended(result=result, notes=tuple(outcome.notes), untrusted=untrusted, language=language)
        writes = [*outcome.writes, self.journals.finish_command(run.id), *indexing]
        if not pending:
            return await journal.append(ended, *writes)
        budgets = pending.budgets
        exchange = complete_exchange(pending.exchange, journal, result, run.mask, budgets.result_characters)
        exchange = fit_exchange(exchange, budgets.max_history)
        writes += self.conversations.compact_commands(conversation, pending.earlier, budgets)
        await journal.append(ended, *writes, *self.conversations.add_commands(run.message, exchange))
        if needs_summary([*pending.earlier, exchange], budgets):
            payer = run.asker.id, channel_of(run.message.place)
            await self.queue.add(SUMMARY_TASK, f"{SUMMARY_TASK} {conversation}", conversation, *payer)


def _set_aside() -> Outcome:
    metrics.FAILURES.labels("set_aside").inc()
    return failed(SET_ASIDE)

"""Take a run from the queue: read its journal, do the work that is left, and send what is left."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bot.access.audience import Audience
from bot.access.people import Person
from bot.app.dispatcher import Dispatcher
from bot.app.quarantine import MAX_CRASHES, TRIAL_CRASHES, Trial
from bot.app.replies import send_reply
from bot.core import metrics
from bot.core.entries import Ended
from bot.core.i18n import current_language
from bot.core.logs import current_run
from bot.core.messages import Message
from bot.core.platform import Platform
from bot.core.secrets import Mask
from bot.core.suspensions import Suspended
from bot.delivery.cleanup import MessageCleaner
from bot.delivery.editing import MessageEditor
from bot.delivery.index import ReplyIndex
from bot.delivery.rate_limiter import RateLimiter
from bot.delivery.sender import ReplySender
from bot.files.conversation import ConversationFiles
from bot.journal.usage import UsageLedger
from bot.journal.writer import RunJournal
from bot.queue.lanes import Lease, LeaseLost
from bot.runs.feature import Features
from bot.runs.run import Run
from bot.settings.schema import Settings
from bot.store.scripts import current_rank
from tools.core.sandbox import current_person

log = logging.getLogger(__name__)
RANK_SECONDS = 10  # In the line for the model, a run counts as this much later for each other of its asker's.


@dataclass(frozen=True)
class Runner:
    settings: Settings
    mask: Mask
    platforms: Mapping[str, Platform]
    features: Features
    dispatcher: Dispatcher
    limiter: RateLimiter
    editor: MessageEditor
    cleaner: MessageCleaner
    index: ReplyIndex
    ledger: UsageLedger
    open_files: Callable[[Message, Lease], ConversationFiles]
    _runs_of: Counter[str] = field(default_factory=Counter, init=False)

    async def run(self, lease: Lease, trial: Trial | None = None, *, is_trial: bool = False) -> None:
        """Go on with a run. One that has seen many crashes is tried by `trial`, or else set aside."""
        current_run.set(lease.run)
        if not (journal := self._read(lease)):
            return None
        sender, platform = journal.message.sender, journal.message.place.platform
        current_person.set(sender)
        if platform not in self.platforms:
            log.error("This worker has no token for %s, so it leaves the run to another", platform)
            await lease.release()
            raise LeaseLost
        is_deadly = journal.crashes >= TRIAL_CRASHES and not is_trial
        if is_deadly and trial and journal.crashes < MAX_CRASHES:
            verdict = await self.dispatcher.quarantine.try_apart(lease, trial)
            if verdict == "finished" or not (journal := self._read(lease)):
                return None
            is_deadly = verdict == "died"
        if is_deadly and not journal.has_work:
            await self.cleaner.abandon_progress(journal)
            return _drop("whose reply could not even be sent without a crash")
        run = self.new_run(journal, journal.received.at + RANK_SECONDS * self._runs_of[sender])
        self._runs_of[sender] += 1
        try:
            await self._continue(run, is_deadly)
        finally:
            self._runs_of[sender] -= 1
            if not self._runs_of[sender]:
                del self._runs_of[sender]

    def _read(self, lease: Lease) -> RunJournal | None:
        if not lease.journal:
            return None  # /forget all has erased it.
        try:
            return RunJournal(lease, self.mask, self.ledger)
        except ValueError:  # A later version may have written it, so other workers get their chance.
            if sum('"kind":"crashed"' in line for line in lease.journal) < 2 * TRIAL_CRASHES:
                raise
        _drop("whose journal cannot be read")
        return None

    def new_run(self, journal: RunJournal, rank: float) -> Run:
        message = journal.message
        platform, channel_id = self.platforms[message.place.platform], message.place.channel_id
        asker = Person(message.sender, message.name, allowed=False)  # The dispatcher identifies them.
        is_personal = self.features.commands[journal.received.command].is_personal
        is_answered_alone = bool(message.click) or (is_personal and message.from_slash_command)
        return Run(
            journal=journal,
            asker=asker,
            audience=Audience(
                self.settings.guarded_sources,
                self.platforms,
                asker,
                message.place,
                is_answered_alone,
            ),
            platform=platform,
            sender=ReplySender(platform, self.limiter, self.editor, journal),
            files=self.open_files(message, journal.lease),
            channel=self.settings.channel(channel_id),
            trace_level=self.settings.trace_level(channel_id),
            all_tools=self.features.tools,
            mask=self.mask,
            rank=rank,
            takes_ratings=self.settings.replies.feedback,
        )

    async def _continue(self, run: Run, is_deadly: bool) -> None:
        journal = run.journal
        self._use_language(journal)
        command = self.features.commands[journal.received.command]
        if command.uses_model:
            current_rank.set(run.rank)
            # On an overloaded worker a run waits here, where it has no tasks yet and takes little memory.
            await journal.lease.lanes.store.wait_for_turn()
        await self.cleaner.reconcile(journal)
        if suspended := journal.last(Suspended):
            await self.features.suspension_handler(suspended).settle(run, journal, suspended)
        if journal.has_work:
            run = await self.dispatcher.dispatch(run, command, is_deadly=is_deadly)
            self._use_language(journal)
        if journal.is_finished:
            if not command.is_quiet(journal):
                await send_reply(run, command, self.dispatcher.cancellations)
            await self.features.after_reply(run)
        elif suspended := journal.suspension:
            await self.features.suspension_handler(suspended).announce(run, suspended)
        if command.is_task:
            await self.index.add(journal, run.platform)
        await self.cleaner.remove_progress(journal)
        await run.sender.status.clear()

    def _use_language(self, journal: RunJournal) -> None:
        """Go by the round that has ended, since this worker may never have looked its asker up."""
        ended = journal.last(Ended)
        current_language.set(
            (ended and ended.language) or self.dispatcher.people.language_of(journal.message)
        )


def _drop(why: str) -> None:
    log.error("Dropped a run %s", why)
    metrics.FAILURES.labels("delivery").inc()

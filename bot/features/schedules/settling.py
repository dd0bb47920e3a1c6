"""Record what became of a firing: keep its post in the history, and end or pause its schedule."""

from contextlib import suppress
from dataclasses import dataclass

from bot.conversations.budgets import Budgets
from bot.conversations.compaction import compact_older, fit_exchange
from bot.conversations.history import complete_exchange
from bot.conversations.storage import Conversations
from bot.core.agent_io import Exchange, RunResult
from bot.core.entries import AccessLost, Ended
from bot.core.i18n import _, localize
from bot.core.markdown import escape_markdown
from bot.core.messages import Place
from bot.core.platform import PlatformError
from bot.core.reply import Button, Mention, Reply
from bot.core.retry import retry
from bot.delivery.slots import message_id, reply_name
from bot.features.schedules.record import PauseReason, Schedule
from bot.features.schedules.storage import Schedules
from bot.features.schedules.watching import CHECK_FAILED, finding_of
from bot.features.schedules.wording import MAX_CHECKS, describe
from bot.runs.run import Run
from bot.store.connection import RedisCommand
from tools.core.text import one_line, paragraphs

MAX_FAILURES = 3  # A watch is paused when this many checks in a row have failed.
ASKED_BY_SCHEDULE = "(A schedule of mine asked this, and you posted the answer.) {}"


@dataclass(frozen=True)
class Settler:
    schedules: Schedules
    conversations: Conversations
    budgets: Budgets

    async def settle(self, run: Run) -> None:
        """Do what follows a firing's reply. The record names the last run, so a repeat changes nothing."""
        firing, result = run.message.firing, run.journal.result
        if not (firing and result and (schedule := await self.schedules.get(firing.schedule))):
            return
        if schedule.last_run != run.id and not schedule.paused:
            is_posted = bool(message_id(run.journal, reply_name(run.journal.round - 1)))
            history = await self._history_commands(run, schedule, result) if is_posted else []
            schedule = _after(run, schedule, result, is_posted).model_copy(update={"last_run": run.id})
            has_news = bool(schedule.until) and is_posted and finding_of(run.journal) == "news"
            was_last = not schedule.next_time(max(firing.due, run.message.sent_at))
            is_over = has_news or (was_last and is_posted)
            await self.schedules.record_firing(schedule, history, is_over=is_over and not schedule.paused)
        if schedule.paused not in (None, "not allowed") and schedule.last_run == run.id:
            await self._tell_somewhere(run, schedule)

    async def tell_in_person(self, run: Run) -> None:
        """Tell the asker, in their DM, of their paused schedules whose notice could not be posted."""
        for schedule in await self.schedules.untold(run.asker.id):
            await self._tell(run, schedule, run.message.place)

    async def _tell_somewhere(self, run: Run, schedule: Schedule) -> None:
        if schedule.paused == "undeliverable" or not await self._tell(run, schedule, run.message.place):
            with suppress(PlatformError):
                direct = await retry(lambda: run.platform.direct_place(schedule.owner))
                await self._tell(run, schedule, direct)

    async def _tell(self, run: Run, schedule: Schedule, place: Place) -> bool:
        described = describe(schedule, run.mask, is_open=not schedule.labels)
        text = paragraphs(
            _("I have stopped this for now: {schedule}.", schedule=described),
            localize(schedule.error),
            _("Press Resume to go on, or remove it with /schedule."),
        )
        reply = Reply(
            escape_markdown(text),
            buttons=[Button(_("Resume"), "unpause", schedule.id, "primary")],
            mentions=[] if place.private else [Mention(schedule.owner, schedule.message.name)],
        )
        if is_told := await run.sender.deliver(f"paused-{schedule.id}", place, reply):
            await self.schedules.mark_told(schedule)
        return is_told

    async def _history_commands(self, run: Run, schedule: Schedule, result: RunResult) -> list[RedisCommand]:
        """Put the post into the conversation where it stands, in place of this schedule's earlier one."""
        message, ended, budgets = run.message, run.journal.last(Ended), self.budgets
        if not (home := schedule.home or _direct_conversation(message.place)):
            return []
        asked = ASKED_BY_SCHEDULE.format(message.text) if message.text else run.journal.received.arguments
        question = Exchange(
            speaker="" if message.place.private else message.name,
            question=asked,
            answer="",
            untrusted=bool(ended and ended.untrusted),
        )
        exchange = complete_exchange(question, run.journal, result, run.mask, budgets.result_characters)
        exchange = compact_older(fit_exchange(exchange, budgets.max_history), budgets)
        return await self.conversations.replace_commands(
            message.model_copy(update={"conversation": home}),
            exchange.model_copy(update={"message": f"schedule {schedule.id}"}),
        )


def _after(run: Run, schedule: Schedule, result: RunResult, is_posted: bool) -> Schedule:
    """Return the schedule as this firing leaves it."""

    def paused(reason: PauseReason, error: str | None = "") -> Schedule:
        return schedule.model_copy(update={"paused": reason, "error": one_line(run.mask(error or ""), 300)})

    if run.sender.refusal and not is_posted:
        return paused("undeliverable", run.sender.refusal)
    if run.journal.last(AccessLost):
        return paused("closed")
    if result.status == "failed" and result.error is None:  # Its owner was not let in.
        return schedule if schedule.cron else paused("not allowed")
    if not schedule.until:
        return paused("failed") if result.status == "failed" and not schedule.cron else schedule
    if (finding := finding_of(run.journal)) == "failed":
        # The model's own words could repeat something that may not be shown where the owner is told.
        why = result.error or (
            "" if run.journal.labels else result.answer.replace(CHECK_FAILED, "").strip(" :.-")
        )
        counted = schedule.model_copy(update={"failures": schedule.failures + 1})
        return counted if counted.failures < MAX_FAILURES else paused("failed", why)
    counted = schedule.model_copy(update={"checks": schedule.checks + 1, "failures": 0})
    return counted if finding == "news" or counted.checks < MAX_CHECKS else paused("no news")


def _direct_conversation(place: Place) -> str:
    """Return a DM's conversation, for a schedule that was stored without its `home`."""
    return ":".join(filter(None, [place.channel_id, place.thread])) if place.private else ""

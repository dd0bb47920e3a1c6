"""Stop runs, clear a conversation, and show a full trace."""

import asyncio
from dataclasses import dataclass
from functools import partial

from bot.access.people import People
from bot.conversations.history import withhold
from bot.conversations.storage import Conversations
from bot.core.i18n import _, localize, phrase
from bot.core.markdown import escape_markdown
from bot.core.messages import Click
from bot.core.reply import Reply
from bot.core.roles import holds
from bot.files.results import with_whole_results
from bot.files.store import FileStore
from bot.intake.admission import lane_of
from bot.intake.commands import CommandTable, Order
from bot.journal.storage import Journals
from bot.journal.view import JournalView
from bot.rendering.trace import full_text
from bot.runs.active import JOB_GOES_ON, ActiveRuns
from bot.runs.clicks import RUN_GONE, clicked_run, is_here
from bot.runs.feature import Command, Feature
from bot.runs.outcome import Outcome, answered
from bot.runs.run import Run
from ponderbot.definition import OPS
from tools.core.text import paragraphs

LANES: tuple[Order, ...] = ("conversation", "typed", "writes")
MAX_TRACE_BYTES = 2_000_000  # A full trace shows this much of its saved results, and only names the others.
NOT_YOURS = phrase("Only the person who asked, or somebody with the role {role}, can stop that.", role=OPS)
ABOUT_RESET = phrase(
    "It erases the history, the summary and the files of this conversation, for everybody in it. "
    "Remembered facts stay."
)
CLEARED = phrase("I have cleared this conversation's history. Remembered facts stay; `/memory` lists them.")


@dataclass(frozen=True)
class Control:
    active: ActiveRuns
    journals: Journals
    commands: CommandTable[Command]
    conversations: Conversations
    people: People
    files: FileStore

    def feature(self) -> Feature:
        about_stop = phrase("Stop what I am doing for you")
        command = partial(Command, destructive=True, works_when_full=True)
        reset = partial(command, order="conversation", handler=self.reset)
        return Feature(
            commands=[
                command("stop", about_stop, needs_mention=False, rate_limited=False, handler=self.stop),
                reset("reset", phrase("Start this conversation afresh"), details=ABOUT_RESET),
                reset("new", phrase("The same as /reset"), in_prompt=False),
            ],
            actions={"stop": self.press_stop, "trace": self.press_full_trace},
        )

    async def stop(self, run: Run, arguments: str) -> str:
        """Stop what is going in this conversation, or else what the sender has going in this channel.

        In reply to somebody's message, it is that person's runs in this channel.
        """
        message = run.message
        person = message.quoted.author if message.quoted and not message.quoted.by_ponder else run.asker.id
        withdrawn = await self.active.withdraw(
            run, lambda it: it.message.conversation == message.conversation
        )
        nearby = [it for it in await self.active.unfinished(run, person) if is_here(run, it)]
        going = await self._going(run, nearby, {message.conversation})
        if not (going or withdrawn or message.in_thread):
            withdrawn = await self.active.withdraw(run, lambda it: is_here(run, it))
            going = await self._going(run, nearby, {journal.message.conversation for journal in nearby})
            going = [journal for journal in going if journal.message.sender == person]
        jobs = await self._running_jobs(run, person, is_elsewhere_too=not (going or withdrawn))
        going += [journal for journal in jobs if len(journal.open_calls) > 1]  # Calls wait behind these.
        await self.active.stop(run, stoppable := [journal for journal in going if _may_stop(run, journal)])
        notices = escape_markdown(" ".join(filter(None, map(_delay_notice, stoppable))))
        about_jobs = localize(JOB_GOES_ON) if jobs else ""
        if withdrawn:
            return paragraphs(_("I have withdrawn what was waiting."), notices, about_jobs)
        if stoppable:
            return paragraphs(notices, about_jobs)  # A stopped run says the rest itself.
        return NOT_YOURS if going else about_jobs or _("Nothing is running here.")

    async def _running_jobs(self, run: Run, person: str, *, is_elsewhere_too: bool) -> list[JournalView]:
        """Return this conversation's runs with a running job, or else the person's in this channel."""
        jobs, message = await self.active.running_jobs(), run.message
        here = [it for it in jobs if it.message.conversation == message.conversation]
        if here or message.in_thread or not is_elsewhere_too:
            return here
        return [it for it in jobs if it.message.sender == person and is_here(run, it)]

    async def _going(self, run: Run, own: list[JournalView], conversations: set[str]) -> list[JournalView]:
        """Return those of `own` that wait to run a tool, then what is running. Queued questions stay."""
        here = [journal for journal in own if journal.message.conversation in conversations]
        found = {it.run: it for it in here if it.round or not self.commands[it.received.command].uses_model}
        lanes = [lane_of(each, order) for each in conversations for order in LANES]
        running = await asyncio.gather(*(self.active.running_in(run, lane) for lane in lanes))
        found |= {journal.run: journal for journal in running if journal}
        return list(found.values())

    async def reset(self, run: Run, arguments: str) -> Outcome:
        await self.active.withdraw(run, lambda it: it.message.conversation == run.message.conversation)
        writes = [*self.conversations.reset_commands(run.message), *await run.files.reset_commands()]
        return answered(CLEARED, writes)

    async def press_stop(self, run: Run, click: Click) -> str:
        if not (journal := await clicked_run(self.journals, run, click.value)):
            return RUN_GONE
        if journal.is_finished and not journal.is_delivering:
            return _("That run has ended.")
        if not _may_stop(run, journal):
            return NOT_YOURS
        await self.active.stop(run, [journal])
        return _delay_notice(journal)

    async def press_full_trace(self, run: Run, click: Click) -> str:
        if not (journal := await clicked_run(self.journals, run, click.value)):
            return RUN_GONE
        if journal.message.place.private and journal.message.sender != run.asker.id:
            return _("That trace belongs to somebody else's conversation.")
        trace = run.with_trace(Reply(""), await with_whole_results(self.files, journal, MAX_TRACE_BYTES))
        # The reasoning may quote any result that the asker's roles opened, in earlier runs too.
        asker = await self.people.sender_of(journal.message)
        opened = {tool.role for tool in run.all_tools.values()} & asker.roles
        needed = {*opened, *journal.labels, *(step.role for step in trace.steps)}
        clearances = await run.audience.clearances(needed)
        if not all(holds(clearances, role) for role in needed):
            trace = trace.at_level("steps")
        if not (text := full_text(withhold(trace.steps, clearances), trace.reasoning)):
            return _("You may see no more of that trace.")
        return await run.sender.send_private(_("Full trace"), text)


def _delay_notice(journal: JournalView) -> str:
    """Say why a run that was told to stop goes on for now, if it does."""
    if not (call := journal.uninterruptible_call):
        return ""
    return _(
        "{tool} has started, and I do not end it half way. I will stop when it has ended.", tool=call.tool
    )


def _may_stop(run: Run, journal: JournalView) -> bool:
    return journal.message.sender == run.asker.id or OPS in run.asker.roles

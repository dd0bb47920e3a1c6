"""List, add and forget a person's facts, put them into the prompt, and erase all of a person's data."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import TypeGuard

from bot.core.agent_io import Excerpt
from bot.core.entries import Received
from bot.core.i18n import _, join_phrases, localize, phrase
from bot.core.markdown import escape_markdown
from bot.delivery.cleanup import MessageCleaner
from bot.features.memory.facts import Fact, Facts, delete_command
from bot.features.memory.listing import list_facts
from bot.features.memory.ranking import choose_facts
from bot.features.memory.taught import TaughtFact, TaughtFacts, unteach_command
from bot.features.memory.tools import fact_tools
from bot.intake.admission import Intake
from bot.runs.active import JOB_GOES_ON, ActiveRuns
from bot.runs.feature import Command, Feature, Features, PromptContext, Question
from bot.runs.outcome import Outcome, answered
from bot.runs.run import Run
from bot.store.dump import Items
from ponderbot.definition import OPS, ToolError

FORGOTTEN = phrase(
    "I have erased your facts, what you taught, your time zone and schedules, the journals of all your "
    "runs, and the history, summaries and attachments of your private conversations. Whatever was going "
    "for you is stopped.\n\n"
    "What remains: audit entries of ops calls, the history of threads and groups that you share with others, "
    "your token counts, and the chat platform's own copies of messages, with any index of its channels."
)
ABOUT_FORGET = phrase(
    "`/forget 2` drops the second fact that `/memory` lists. `/forget all` erases your facts, schedules, "
    "ratings, runs and private conversations at once, and cannot be undone."
)
ABOUT_REMEMBER = phrase(
    "For example: `/remember I am vegetarian`. What you tell me in a direct message is used only there."
)
IN_PRIVATE = phrase(
    "`/teach` adds a fact for everybody in a channel or group, so type it there. "
    "Here, `/remember FACT` keeps one for you."
)
FORGET = "forget"
TAUGHT = "facts that people taught you in this channel"
NO_REQUEST = r"(?!(?i:me|us)\b).*"  # `/ponder teach me Rust` is a question.
MAX_RANKED_AT_ONCE = 100  # More facts are ranked in a thread.


@dataclass(frozen=True)
class Memory:
    facts: Facts
    taught: TaughtFacts
    fact_tokens: int
    active: ActiveRuns
    intake: Intake
    cleaner: MessageCleaner
    features: Features

    def feature(self) -> Feature:
        personal = partial(Command, order="conversation", is_personal=True)
        forget = phrase("Forget one fact, or everything")
        teach = phrase("Teach me a fact for everybody in this channel")
        return Feature(
            commands=[
                personal("memory", phrase("List what I remember about you"), handler=self.list_facts),
                personal(
                    "remember",
                    phrase("Remember a fact about you"),
                    phrase("FACT"),
                    details=ABOUT_REMEMBER,
                    handler=self.remember,
                ),
                personal(
                    FORGET,
                    forget,
                    "N|all",
                    slashless_arguments=r"all|\d+",
                    destructive=True,
                    works_when_full=True,
                    details=ABOUT_FORGET,
                    handler=self.forget,
                ),
                Command(
                    "teach",
                    teach,
                    phrase("FACT"),
                    "conversation",
                    NO_REQUEST,
                    places="shared",
                    handler=self.teach,
                ),
            ],
            tools=fact_tools(self.facts),
            context=self.context,
            prefetch=[self._own_facts, self._channel_facts],
            erase=self.erase,
            export=self.export,
        )

    async def context(self, run: Run, question: Question) -> PromptContext:
        own = await question.fetch(run, self._own_facts)
        taught = await question.fetch(run, self._channel_facts)
        known = sorted([*own, *taught], key=lambda fact: fact.at)
        lines = [f"{it.name}: {it.text}" if _is_from_another(it, run) else it.text for it in known]
        if len(lines) > MAX_RANKED_AT_ONCE:
            chosen = await asyncio.to_thread(choose_facts, lines, question.text, self.fact_tokens)
        else:
            chosen = choose_facts(lines, question.text, self.fact_tokens)
        from_others = [lines[number] for number in chosen if _is_from_another(known[number], run)]
        idle = {"revise_fact": not own, "remember": run.message.anonymous}
        return PromptContext(
            facts=[lines[number] for number in chosen if not _is_from_another(known[number], run)],
            idle_tools=[name for name, is_idle in idle.items() if is_idle],
            excerpts=[Excerpt(TAUGHT, "\n".join(from_others))] if from_others else [],
        )

    async def list_facts(self, run: Run, arguments: str) -> str:
        return list_facts(*await self._listed(run), private=run.message.place.private)

    async def teach(self, run: Run, text: str) -> str:
        if run.message.place.private:
            return IN_PRIVATE
        if not text:
            return _("Say what everybody here should know: `/teach FACT`")
        try:
            return escape_markdown(localize(await self.taught.add(run, text)))
        except ToolError as error:
            return escape_markdown(localize(str(error)))

    async def remember(self, run: Run, text: str) -> str:
        if not text:
            return _("Say what to remember: `/remember FACT`")
        try:
            return escape_markdown(localize(await self.facts.add(run, text)))
        except ToolError as error:
            return escape_markdown(localize(str(error)))

    async def forget(self, run: Run, which: str) -> Outcome | str:
        if is_forget_all(run.journal.received) and not run.message.anonymous:
            return await self._forget_all(run)
        own, taught = await self._listed(run)
        known, number = [*own, *taught], which.strip("#. ")
        if not known:
            return _("Say `/forget all`, or `/forget N`: but I hold no facts here.")
        if not (number.isdecimal() and len(number) < 10 and 1 <= int(number) <= len(known)):
            return _(
                "Say `/forget all`, or `/forget N`: a number from 1 to {last}, as `/memory` lists them.",
                last=len(known),
            )
        # The deletion is stored with the outcome. Done twice, it would drop the next fact too.
        fact = known[int(number) - 1]
        if _is_from_another(fact, run) and OPS not in run.asker.roles:
            return _("Only its author, or somebody with the role {role}, can remove that fact.", role=OPS)
        deletion = (
            unteach_command(fact) if isinstance(fact, TaughtFact) else delete_command(run.asker.id, fact)
        )
        return answered(escape_markdown(_("Forgotten: {fact}", fact=fact.text)), [deletion])

    async def erase(self, person: str, before: float) -> None:
        await self.facts.erase(person, before)
        await self.taught.erase(person)

    async def export(self, person: str) -> Items:
        for items in (self.facts.export(person), self.taught.export(person)):
            async for item in items:
                yield item

    async def _own_facts(self, run: Run) -> list[Fact]:
        return await self.facts.visible(run.message)

    async def _channel_facts(self, run: Run) -> list[TaughtFact]:
        place = run.message.place
        return [] if place.private else await self.taught.in_channel(place.channel_id)

    async def _listed(self, run: Run) -> tuple[list[Fact], list[TaughtFact]]:
        """Return the asker's facts, and the channel's. In a DM, those are what the asker taught anywhere."""
        place = run.message.place
        taught = (
            self.taught.taught_by(run.asker.id) if place.private else self.taught.in_channel(place.channel_id)
        )
        return await asyncio.gather(self.facts.visible(run.message), taught)

    async def _forget_all(self, run: Run) -> str:
        await self.active.withdraw(run, lambda journal: True)
        unfinished = await self.active.unfinished(run, run.asker.id)
        for journal in unfinished:
            await self.cleaner.abandon_progress(journal)  # Its worker may be dead, and no other will have it.
            if not journal.round and journal.run != await self.active.lanes.head(journal.received.lane):
                # With no journal, it cannot say so itself.
                await self.intake.notify(journal.message, phrase("Stopped."))
        has_job = any(it.message.sender == run.asker.id for it in await self.active.running_jobs())
        await self.active.stop(run, unfinished)
        await self.features.erase(run.asker.id, run.journal.received.at)
        return join_phrases("\n\n", [FORGOTTEN, JOB_GOES_ON]) if has_job else FORGOTTEN


def is_forget_all(received: Received) -> bool:
    return (received.command, received.arguments.lower()) == (FORGET, "all")


def _is_from_another(fact: Fact, run: Run) -> TypeGuard[TaughtFact]:
    return isinstance(fact, TaughtFact) and fact.author != run.asker.id

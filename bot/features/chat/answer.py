"""Answer a question: gather what the model should know, then run the agent's loop."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from bot.access.preferences import Preference
from bot.access.time_zones import TimeZones
from bot.agent.agent import Agent
from bot.agent.loop import STEERED
from bot.agent.tool_menu import ToolMenu
from bot.conversations.budgets import Budgets
from bot.conversations.history import PendingExchange
from bot.conversations.storage import Conversations
from bot.core.agent_io import Exchange
from bot.core.i18n import join_phrases, localize, phrase
from bot.core.steps import Turn
from bot.features.chat.briefing import Briefing, agent_input, call_environment
from bot.features.chat.choosing import choose_model
from bot.features.chat.clearing import ACCESS_LOST, has_lost_access, visible_past
from bot.features.chat.context import Context, ContextReader
from bot.features.chat.continuing import Continuations
from bot.features.chat.loop_journal import LoopJournal
from bot.features.chat.replacing import Replacements
from bot.features.chat.steering import Steering
from bot.features.chat.toolbox import GatedToolbox
from bot.gate.gate import Gate
from bot.intake.refusals import too_long
from bot.journal.usage import UsageLedger
from bot.llm.errors import ModelError
from bot.runs.feature import Features, Question
from bot.runs.model import SharedModel
from bot.runs.outcome import Outcome, catch_failures, failed
from bot.runs.progress import Progress
from bot.runs.run import Run
from bot.settings.schema import Settings

NO_QUESTION = phrase("What would you like to know? Write your question after the command.")


@dataclass(frozen=True)
class Answerer:
    settings: Settings
    model: SharedModel
    gate: Gate
    conversations: Conversations
    context_reader: ContextReader
    time_zones: TimeZones
    ledger: UsageLedger
    features: Features
    continuations: Continuations
    replacements: Replacements
    model_choices: Preference

    async def answer(self, run: Run, text: str, *, continuing: bool = False) -> Outcome | str:
        if not (text or continuing or run.message.files or run.message.quoted or run.message.in_thread):
            return localize(NO_QUESTION)
        if run.message.parts and (refusal := too_long(text, self.settings.limits.message_characters)):
            return localize(refusal)
        if await has_lost_access(run):
            return failed(ACCESS_LOST)
        progress = Progress(run, self.model.slots)
        steering = Steering(self.settings, self.context_reader.journals, self.features.commands, run)
        async with progress.showing():
            while True:
                try:
                    briefing = await self._gather(run, text, continuing=continuing)
                except ModelError as error:
                    return failed(str(error))
                if not isinstance(briefing, Briefing):
                    return briefing
                outcome = await self._ask(self.model.agent_of(run.journal), run, briefing, progress, steering)
                if outcome.result is not STEERED:
                    return outcome
                text = run.journal.received.arguments

    async def _gather(self, run: Run, text: str, *, continuing: bool) -> Briefing | Outcome | str:
        """Read all that the model should know, or return the reply if it is not to be asked."""
        reading = asyncio.gather(
            self.conversations.read(run.message.conversation, Budgets.of(self.settings).history_bytes),
            self.time_zones.of(run.asker),
            self.ledger.today(run.asker.id),
            choose_model(run, self.model, self.model_choices),
            self.features.take_message(run, text),
        )
        # Side by side, all these reads share one round trip to Redis.
        reads = self.features.prefetches
        ahead = asyncio.gather(run.files.list(), *(read(run) for read in reads))
        (conversation, zone, usage, model_notes, is_taken), (_, *results) = await asyncio.gather(
            reading, ahead
        )
        if is_taken:
            return ""  # Another feature has dealt with the message.
        window = await self.model.agent_of(run.journal).context_tokens()
        budgets = Budgets.of(self.settings, window)
        if (refusal := usage.refusal(zone)) and not run.journal.last(Turn):
            return failed(refusal)
        conversation = await self.replacements.apply(run, conversation)
        if continuing or run.message.continues:
            if isinstance(begun := await self.continuations.begin(run, conversation.history), str):
                return begun
            text = begun.question
        found = await self.context_reader.read(run, text, conversation, budgets, zone)
        if not (found.text or found.thread or found.excerpts or found.images or found.history):
            return failed(join_phrases(" ", found.notes) or NO_QUESTION)
        history, summary = await visible_past(run, found.history, conversation.summary)
        context = replace(found, history=history, notes=[*model_notes, *found.notes])
        asked_at = datetime.fromtimestamp(run.journal.received.at, zone)
        prefetched = dict(zip(reads, results, strict=True))
        question = Question(context.text, _nearby(context), asked_at, budgets.context, prefetched)
        return Briefing(
            context=context,
            stored_history=found.history,
            added=await self.features.context(run, question),
            summary=summary,
            unread_exchanges=conversation.unread_exchanges,
            budgets=budgets,
            window=window,
            zone=zone,
            tokens_left=usage.tokens_left,
        )

    async def _ask(
        self, agent: Agent, run: Run, briefing: Briefing, progress: Progress, steering: Steering
    ) -> Outcome:
        """Run the agent's loop, and return its result with the exchange that the history will keep."""
        context, added = briefing.context, briefing.added
        given = await agent_input(run, briefing, self.settings)
        environment = call_environment(run, briefing, given, self.settings.agent.instructions)
        environment = replace(environment, report=progress.report)
        menu = ToolMenu(run.tools, self.settings.agent.tool_tokens, briefing.window)
        idle_tools = partial(self.features.idle_tools, run, added)
        toolbox = GatedToolbox(self.gate, run, environment, menu, idle_tools)
        if added.first_calls and not run.journal.last(Turn):
            await run.journal.append(Turn(calls=tuple(added.first_calls)))
        result = await catch_failures(
            agent.run(given, toolbox, LoopJournal(run), progress, steering.take_messages)
        )
        exchange = Exchange(
            speaker=run.speaker,
            question=given.question + "".join(f"\n[attached: {name}]" for name in context.attached),
            excerpts=tuple(context.excerpts),
            pictures=tuple(context.pictures),
            answer="",
            untrusted=environment.untrusted_now or environment.untrusted_earlier,
        )
        pending = PendingExchange(exchange, briefing.stored_history, briefing.budgets)
        return Outcome(result, context.notes, exchange=pending)


def _nearby(context: Context) -> list[str]:
    texts = [excerpt.text for excerpt in (*context.thread, *context.excerpts)]
    for last in context.history[-1:]:
        texts += [last.question, last.answer, *(step.result for step in last.steps)]
    return texts

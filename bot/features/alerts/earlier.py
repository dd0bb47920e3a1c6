"""Tell what was found and done when the same alert fired before in the same channel."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from bot.conversations.fitting import share
from bot.conversations.storage import Conversations
from bot.core.agent_io import Excerpt
from bot.core.entries import AccessLost, ToolStarted
from bot.core.wording import call_text, person_text, time_text
from bot.features.alerts.notifications import ALERT, Notification
from bot.features.alerts.storage import AlertStorage, Incident
from bot.intake.commands import CommandSpec, CommandTable
from bot.journal.storage import Journals
from bot.journal.view import JournalView
from bot.runs.run import Run
from tools.core.text import one_line

ORIGIN = "an earlier firing of this alert, whose cause may have been another"
MAX_FIRINGS, MAX_RUNS, MAX_TOKENS, HISTORY_BYTES = 3, 20, 1800, 200_000


@dataclass(frozen=True)
class EarlierFirings:
    storage: AlertStorage
    journals: Journals
    conversations: Conversations
    commands: CommandTable[CommandSpec]

    async def read(self, run: Run, incident: Incident, tokens: int) -> tuple[list[Excerpt], set[str]]:
        """Return the excerpts, and their labels. Only journals are quoted, so what was erased stays so."""
        runs, groups = defaultdict[str, list[str]](list), {}
        for noted in await self.storage.noted_runs(incident.subject):
            runs[noted.conversation].append(noted.run)
            groups[noted.conversation] = noted.group
        order = [*runs]
        earlier = order[: order.index(incident.conversation)] if incident.conversation in runs else order
        # The sort is stable, so the latest come last, and those of this very group after all others.
        chosen = sorted(earlier, key=lambda it: groups[it] == incident.group)[-MAX_FIRINGS:]
        firings = await asyncio.gather(*(self._journals(it, runs[it]) for it in chosen))
        clearances = await run.audience.clearances(
            it for each in firings for one in each for it in one.labels
        )
        texts, labels = [], set[str]()
        for journals in firings:
            visible = [it for it in journals if it.labels <= clearances and not it.last(AccessLost)]
            if lines := [line for journal in visible for line in _lines(run, journal, self.commands)]:
                texts.append(run.mask("\n".join([*_heading(visible[0]), *lines])))
                labels.update(*(it.labels for it in visible))
        fitted = share(texts, min(tokens, MAX_TOKENS)) if texts else []
        return [Excerpt(ORIGIN, text) for text in fitted], labels

    async def _journals(self, conversation: str, noted: list[str]) -> list[JournalView]:
        """Return the first runs, which have the alert and its findings, and the latest."""
        history = (await self.conversations.read(conversation, HISTORY_BYTES)).history
        runs = [*dict.fromkeys([*noted, *(exchange.run for exchange in history)])]
        journals = await asyncio.gather(*map(self.journals.read, runs[:2] + runs[2:][-MAX_RUNS:]))
        return sorted(filter(None, journals), key=lambda journal: journal.received.at)


def _heading(journal: JournalView) -> list[str]:
    if journal.received.command != ALERT:
        return []
    notification = Notification.model_validate_json(journal.received.arguments)
    labels = " ".join(line for line in notification.details.splitlines() if not line.startswith(" "))
    return [f"{time_text(journal.received.at)}: {one_line(labels, 300)}"]


def _lines(run: Run, journal: JournalView, commands: CommandTable[CommandSpec]) -> list[str]:
    """Write a run's writes and its posted answer, one line each. No result is shown: it may need a role."""
    message, lines = journal.message, []
    who = person_text(one_line(message.name, 80), message.sender)
    for call, step in journal.calls_with_steps:
        if journal.last(ToolStarted, call=call.id, write=True):
            text = one_line(call_text(step.tool, run.mask.within(step.arguments)), 300)
            lines.append(f"{who} ran {text}: {step.outcome}")
    if (
        commands[journal.received.command].is_question
        and journal.result
        and (answer := journal.result.answer)
    ):
        asked = f"{who} asked: {one_line(run.mask(journal.received.arguments), 300)} Answer"
        lines.append(f"{'Findings' if message.origin == 'alert' else asked}: {' '.join(answer.split())}")
    return lines

"""Append to the journal of a run that this worker holds."""

import asyncio
from collections.abc import Callable, Iterable

from bot.core.entries import Joined, LabelsInherited
from bot.core.secrets import MIN_KEY_LENGTH, Mask
from bot.core.steps import Entry, Observation, ToolModelUsage, Turn, stamped
from bot.core.tasks import consume_exception
from bot.journal.spending import channel_of
from bot.journal.storage import append_command
from bot.journal.usage import UsageLedger
from bot.journal.view import JournalView
from bot.queue.lanes import Lease
from bot.store.connection import RedisCommand

DEFER_SECONDS = 0.05


class RunJournal(JournalView):
    def __init__(self, lease: Lease, mask: Mask, ledger: UsageLedger) -> None:
        super().__init__(lease.run, lease.journal)
        self.lease, self._mask, self._ledger = lease, mask, ledger
        self.on_step: Callable[[], object] = lambda: None  # A model's turn or a tool's result has come.
        self._deferred: list[RedisCommand] = []
        self._timer: asyncio.TimerHandle | None = None
        self._writing: asyncio.Task[None] | None = None

    async def append(self, entry: Entry, *also: RedisCommand) -> None:
        """Store an entry and run the commands, both or neither. Raises LeaseLost."""
        self._deferred += (*self._add(entry), *also)
        await self.flush()

    async def inherit_labels(self, labels: Iterable[str]) -> None:
        """Record those of the labels that the run lacks, since its answer may repeat what had them."""
        if new := set(labels) - self.labels:
            await self.append(LabelsInherited(labels=tuple(sorted(new))))

    def defer(self, entry: Entry) -> None:
        """Have the next write store an entry, which saves a round trip. It waits only `DEFER_SECONDS`."""
        self._deferred += self._add(entry)
        self._timer = self._timer or asyncio.get_running_loop().call_later(DEFER_SECONDS, self._write)

    async def flush(self) -> None:
        """Wait until every entry is stored. Raises LeaseLost."""
        if self._deferred:
            self._write()
        if self._writing:
            # A stop must not leave the entries here different from the stored ones.
            await asyncio.shield(self._writing)

    def _write(self) -> None:
        if self._timer:
            self._timer.cancel()
        commands, self._deferred, self._timer = self._deferred, [], None
        self._writing = asyncio.create_task(self._write_after(self._writing, commands))
        self._writing.add_done_callback(consume_exception)

    async def _write_after(self, earlier: asyncio.Task[None] | None, commands: list[RedisCommand]) -> None:
        """Fail if the write before failed. Nobody may have waited for that, and it would leave a gap."""
        if earlier:
            await earlier
        await self.lease.write(*commands)

    def _add(self, entry: Entry) -> list[RedisCommand]:
        """Add an entry here, and return the commands that store it."""
        entry = stamped(entry, **self._masked_texts(entry)) if isinstance(entry, Turn) else stamped(entry)
        commands = [append_command(self.run, entry)]
        if isinstance(entry, Turn | ToolModelUsage):
            sender, channel = self.message.sender, channel_of(self.message.place)
            model = entry.model if isinstance(entry, Turn) else ""
            commands += self._ledger.charge_commands(sender, channel, entry.usage, self.model, model)
        if isinstance(entry, Joined):
            self._add_to_question([entry.message])
        self.entries.append(entry)
        if isinstance(entry, Turn | Observation):
            self.on_step()
        return commands

    def _masked_texts(self, turn: Turn) -> dict[str, str]:
        masked = {"reasoning": self._mask(turn.reasoning), "thought": self._mask(turn.thought)}
        # A model can read a key in a picture. A short password may be a word that its answer needs.
        texts = {"answer": turn.answer, "unread": turn.unread}
        return masked | {name: self._mask(text, MIN_KEY_LENGTH) for name, text in texts.items() if text}

"""The agent's Journal for one question."""

from collections.abc import Sequence

from bot.core.steps import Entry, Turn
from bot.runs.run import Run


class LoopJournal:
    """Saves a round trip by storing a turn that answers or only reads with the write that follows it.

    Any other is stored at once, since a card, a job or an audit entry may come before the next write.
    """

    def __init__(self, run: Run) -> None:
        self._journal = run.journal
        self._harmless = {tool.name for tool in run.tools if tool.is_plain_read and not tool.ops}

    @property
    def entries(self) -> Sequence[Entry]:
        return self._journal.entries

    async def append(self, entry: Entry) -> None:
        if isinstance(entry, Turn) and self._can_wait(entry):
            self._journal.defer(entry)
        else:
            await self._journal.append(entry)

    def _can_wait(self, turn: Turn) -> bool:
        if turn.calls:
            return all(call.tool in self._harmless for call in turn.calls)
        return turn.answer is not None

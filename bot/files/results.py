"""Put a run's saved results back into its journal, for people who read the whole trace."""

import copy
from contextlib import suppress

from bot.core.entries import Ended
from bot.core.steps import Entry, Observation
from bot.files.errors import FileGone
from bot.files.store import FileStore
from bot.journal.view import JournalView


async def with_whole_results(
    storage: FileStore, journal: JournalView, max_bytes: float = float("inf")
) -> JournalView:
    """Return a copy. A result stays cut if its file has gone, or `max_bytes` are used up."""
    whole: dict[str, str] = {}  # by the id of the call
    for seen in journal.all(Observation):
        if (file := seen.saved_file) and file.size <= max_bytes:
            with suppress(FileGone):
                whole[seen.call] = (await storage.read(journal.message.conversation, file.blob)).decode()
                max_bytes -= file.size
    typed = journal.typed_step

    def restore(entry: Entry) -> Entry:
        if isinstance(entry, Observation) and entry.call in whole:
            return entry.model_copy(update={"result": whole[entry.call]})
        if isinstance(entry, Ended) and typed and whole:  # A typed call's result is also the run's.
            texts = {name: next(iter(whole.values())) for name, text in entry.result if text == typed.result}
            return entry.model_copy(update={"result": entry.result.model_copy(update=texts)})
        return entry

    restored = copy.copy(journal)
    restored.entries = list(map(restore, journal.entries))
    return restored

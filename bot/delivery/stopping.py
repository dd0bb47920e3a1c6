"""Let /stop and the Stop button end a reply that takes many messages."""

from collections.abc import Callable, Coroutine

from bot.core.entries import Delivery, Stopped
from bot.journal.cancellations import Cancellations
from bot.journal.writer import RunJournal


async def deliver_unless_stopped(
    journal: RunJournal, cancellations: Cancellations, deliver: Callable[[], Coroutine[object, object, None]]
) -> bool:
    """Return False if somebody stopped the delivery, on this worker or on one that was lost."""
    if journal.last(Delivery, done=True):
        await deliver()  # It sends a part again only if a worker that had lost the run overwrote it.
        return True
    if journal.last(Stopped):
        return False
    if not journal.last(Delivery):
        await journal.append(Delivery(done=False))
    work = await cancellations.run_until_stopped(journal.run, deliver())
    if work.cancelled():
        return False
    work.result()
    await journal.append(Delivery(done=True))
    return True

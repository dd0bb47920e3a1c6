"""See a write through to its end, and tell those whose messages wait behind it."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass

from bot.core.agent_io import StepOutcome
from bot.core.i18n import phrase
from bot.core.steps import Call, Observation
from bot.core.suspensions import JobSuspended
from bot.core.tasks import consume_exception
from bot.intake.admission import Intake, run_id
from bot.journal.cancellations import Cancellations
from bot.journal.storage import Journals
from bot.runs.run import Run
from bot.store.connection import DAY

LOOK_SECONDS = 1  # A write that is quicker than this keeps nobody waiting.


@dataclass(frozen=True)
class WriteGuard:
    intake: Intake
    journals: Journals
    cancellations: Cancellations

    async def finish(self, run: Run, call: Call, write: Coroutine[None, None, None]) -> StepOutcome:
        """Let a write that has started finish. A stop or a time limit takes effect after it."""
        task, interruption = asyncio.create_task(self._write_then_heed_stop(write)), None
        notices = asyncio.create_task(self._tell_those_who_wait(run, call))
        notices.add_done_callback(consume_exception)
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as cancelled:
                interruption = cancelled
        notices.cancel()
        task.result()
        outcome = step_outcome(run, call)
        # A job goes on, so its run must wait for it. The journal keeps a stop until then.
        if interruption and not (
            outcome is StepOutcome.SUSPENDED and run.journal.last(JobSuspended, call=call.id)
        ):
            raise interruption
        return outcome

    async def _write_then_heed_stop(self, write: Coroutine[None, None, None]) -> None:
        """Look for a stop at once, since the next write could start before the worker's next look."""
        await write
        await self.cancellations.cancel_stopped()

    async def _tell_those_who_wait(self, run: Run, call: Call) -> None:
        lease, known = run.journal.lease, set[str]()
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            await lease.write()  # This counts them, and ends the loop if another worker has the run.
            for other in await lease.waiting_runs() if lease.waiting else ():
                journal = None if other in known else await self.journals.read(other)
                known.add(other)
                if journal and journal.has_work and (message := journal.message).origin == "person":
                    text = phrase(
                        "This has to wait until {tool} has ended. I will take it up then.", tool=call.tool
                    )
                    await self.intake.notify(message, text, (run_id(run.id, call.id, message.sender), DAY))


def step_outcome(run: Run, call: Call) -> StepOutcome:
    """Say how a call that was carried out has left its step."""
    return StepOutcome.OBSERVED if run.journal.last(Observation, call=call.id) else StepOutcome.SUSPENDED

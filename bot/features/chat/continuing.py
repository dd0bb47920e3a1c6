"""Go on with a question that stopped at a limit. A new run does that, with the old one in its history."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.agent_io import Exchange
from bot.core.entries import Continued, Continuing, Retrying
from bot.core.i18n import _, phrase
from bot.core.messages import Click, Message
from bot.core.steps import Step, stamped
from bot.intake.admission import Intake, run_id
from bot.journal.storage import Journals, append_command
from bot.runs.clicks import RUN_GONE, clicked_run
from bot.runs.retrying import renewed_place
from bot.runs.run import Run

LEAD_IN = "Continue with this: "
CONTINUING = (
    "Your earlier work on this question stopped at a limit, and you now have more steps. Go on from what "
    "you found: do not start over, and make no change twice."
)
NOTHING_STOPPED = phrase("No question of yours has stopped at a limit here, so there is nothing to continue.")
ALREADY = phrase("That has been continued already.")
GONE = phrase("What I found is no longer in this conversation's history. Please ask again.")


@dataclass(frozen=True)
class Continuations:
    journals: Journals
    intake: Intake

    async def press(self, run: Run, click: Click) -> str:
        """Queue the asker's message once more, under the limits that any question has."""
        stopped = await clicked_run(self.journals, run, click.value)
        if not (stopped and stopped.can_continue):
            return RUN_GONE
        if stopped.message.sender != run.asker.id:
            return _("Only the person who asked can continue that.")
        if stopped.last(Continued):
            return ALREADY
        asked = stopped.message
        message = Message(
            **asked.model_dump(include={"id", "sender", "name", "language", "conversation", "in_thread"}),
            place=renewed_place(asked, run),
            text="Continue",
            sent_at=run.message.sent_at,
            continues=stopped.run,
        )
        return await self.intake.ask_again(message, run_id(run.id, "continue"), message.text)

    async def begin(self, run: Run, history: Sequence[Exchange]) -> Continuing | str:
        """Take up the stopped question, which only one run can do, or return the reply that says why not.

        Without a button it is the asker's latest. Both runs are in one lane, so nothing comes in between.
        """
        if begun := run.journal.last(Continuing):
            return begun
        own = {exchange.run: exchange for exchange in history if exchange.sender == run.asker.id}
        wanted = run.message.continues or next(reversed(own), "")
        stopped = await self.journals.read(wanted) if wanted in own else None
        if not (stopped and stopped.can_continue):
            return GONE if run.message.continues else NOTHING_STOPPED
        if stopped.last(Continued):
            return "" if run.message.continues else ALREADY  # A double click needs no reply.
        if retried := stopped.last(Retrying, after_write=True):
            await run.journal.append(retried)  # Its rule about writes holds for the whole question.
        before = stopped.last(Continuing)
        writes = (
            Step(tool=it.tool, arguments=it.arguments, outcome=it.outcome) for it in stopped.writes_made
        )
        begun = Continuing(
            run=wanted,
            question=before.question if before else LEAD_IN + own[wanted].question,
            writes=(*(before.writes if before else ()), *writes),
            untrusted=own[wanted].untrusted,
        )
        await run.journal.append(begun, append_command(wanted, stamped(Continued(by=run.id))))
        return begun

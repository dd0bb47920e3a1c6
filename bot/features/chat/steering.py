"""Let a running question take in the further messages of its asker, so that one reply covers them.

Each of those waits in the lane as a run of its own. One fenced write moves it into this run's journal and
out of the lane, so whichever process dies, exactly one of the two runs has it.
"""

from dataclasses import dataclass, field

from bot.core.entries import Joined, Received, ToolStarted
from bot.core.joining import MAX_PARTS, is_late_part, join
from bot.intake.commands import CommandSpec, CommandTable
from bot.journal.storage import Journals
from bot.journal.view import JournalView
from bot.runs.run import Run
from bot.settings.schema import Settings


@dataclass(frozen=True)
class Steering:
    settings: Settings
    journals: Journals
    commands: CommandTable[CommandSpec]
    run: Run
    _of_others: set[str] = field(default_factory=set, init=False)

    async def take_messages(self, *, look: bool = False) -> bool:
        """Join the asker's waiting messages to the question, and say whether there were any.

        Without `look`, the lane is read only if the journal's last write found runs waiting in it.
        """
        journal, lease = self.run.journal, self.run.journal.lease
        may_take = (self._steers or journal.message.burst) and self._is_plain_question(journal)
        if may_take:
            await journal.flush()
        if not (may_take and (look or lease.waiting)):
            return False
        taken = False
        for run in await lease.waiting_runs():
            if run in self._of_others:
                continue
            if not (later := await self.journals.read(run)) or not self._is_question(later):
                break  # Nothing may overtake a command, such as /reset.
            if later.message.sender != journal.message.sender or later.message.origin != "person":
                self._of_others.add(run)
                continue
            if not self._takes(later):
                break
            removal = *lease.remove_commands(run), self.journals.delete_command(run)
            await journal.append(Joined(message=later.question), *removal)
            taken = True
        return taken

    @property
    def _steers(self) -> bool:
        """Whether further messages join this question. Anonymous ones never do, since they share one id."""
        return self.settings.conversation.busy == "steer" and not self.run.message.anonymous

    def _takes(self, later: JournalView) -> bool:
        journal, message = self.run.journal, later.message
        # A run with any other entry has been suspended or stopped, and has a reply of its own to give.
        is_untouched = all(isinstance(it, Received | Joined) for it in later.entries)
        if not (is_untouched and self._is_plain_question(later)):
            return False
        whole = join([journal.question, later.question])
        if len(whole.parts) > MAX_PARTS or len(whole.text) > self.settings.limits.message_characters:
            return False
        if message.retries:  # After a write, an edit needs the confirmations of a question asked again.
            is_edit = message.id in journal.question.parts and whole.parts != journal.question.parts
            return self._steers and is_edit and not journal.last(ToolStarted, write=True)
        return self._steers or is_late_part(journal.message, message)

    def _is_question(self, journal: JournalView) -> bool:
        return self.commands[journal.received.command].is_question

    def _is_plain_question(self, journal: JournalView) -> bool:
        """Say whether a person wrote it here, and no button, shortcut, schedule or alert made it."""
        message = journal.message
        return (
            self._is_question(journal)
            and message.origin == "person"
            and not (message.continues or message.about)
        )

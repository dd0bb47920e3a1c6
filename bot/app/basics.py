"""The feature that all others rely on: buttons, notices, journals, and edits and deletions that wait."""

from contextlib import suppress

from bot.access.people import NOT_ALLOWED
from bot.core.i18n import _, localize
from bot.core.platform import PlatformError
from bot.delivery.cleanup import DELETE_TASK, MessageCleaner
from bot.delivery.editing import EDIT_TASK
from bot.intake.commands import CLICK, NOTICE
from bot.journal.storage import Journals
from bot.journal.suspensions import Suspensions
from bot.runs.feature import Command, Feature, Features
from bot.runs.outcome import Outcome, failed
from bot.runs.run import Run


def basics(
    features: Features, journals: Journals, suspensions: Suspensions, cleaner: MessageCleaner
) -> Feature:
    async def click(run: Run, arguments: str) -> str:
        """Call the button's handler. A click gets no reply, and only the clicker sees the handler's text."""
        pressed = run.message.click
        assert pressed
        if not (feature := next((it for it in features.all if pressed.action in it.actions), None)):
            text = _("That button no longer works.")
        elif run.asker.allowed or feature.actions_check_access:
            text = await feature.actions[pressed.action](run, pressed)
        else:
            text = NOT_ALLOWED
        with suppress(PlatformError):  # A platform takes the answer to a click only for a few seconds.
            await run.platform.send_ephemeral(run.message, localize(text))
        return ""

    async def notice(run: Run, text: str) -> Outcome:
        return failed(text)

    return Feature(
        commands=[
            Command(CLICK, access="identified", handler=click),
            Command(NOTICE, access="anybody", counts_failures=False, handler=notice),
        ],
        chores=[suspensions.expire],
        queue_tasks={DELETE_TASK: cleaner.delete_task, EDIT_TASK: cleaner.editor.edit_task},
        erase=journals.erase,
        export=journals.export,
    )

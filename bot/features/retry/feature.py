"""Ask a question again, by a command or by the button under a failure."""

from bot.core.entries import Continued
from bot.core.i18n import _, phrase
from bot.core.messages import Click
from bot.runs.clicks import RUN_GONE, clicked_run
from bot.runs.feature import Command, Feature
from bot.runs.retrying import Retries
from bot.runs.run import Run


def retry_feature(retries: Retries) -> Feature:
    async def retry(run: Run, arguments: str) -> str:
        if arguments:
            return _("`/retry` takes no words. To ask in another way, just write that.")
        # Anonymous senders share one id, so the last question may be somebody else's.
        if run.message.anonymous or not (earlier := await retries.last_question(run)):
            return _("You have asked nothing in this conversation that I could ask again.")
        return await retries.ask_again(run, earlier)

    async def press(run: Run, click: Click) -> str:
        failed = await clicked_run(retries.journals, run, click.value)
        if not (failed and failed.can_retry):
            return RUN_GONE
        if failed.message.sender != run.asker.id:
            return _("Only the person who asked can retry that.")
        if failed.last(Continued):
            return _("That has been asked again already.")
        return await retries.ask_again(run, failed)

    about = phrase("Ask your last question again")
    details = phrase(
        "Its files come along. If it changed something before, you confirm each change this time."
    )
    command = Command("retry", about, order="conversation", details=details, handler=retry)
    return Feature(commands=[command], actions={"retry": press})

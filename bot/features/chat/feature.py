"""The chat feature's parts, as the composition root registers them."""

from dataclasses import replace
from functools import partial

from bot.conversations.history import SUMMARY_TASK
from bot.conversations.storage import Conversations
from bot.core.i18n import phrase
from bot.features.chat.answer import Answerer
from bot.features.chat.summaries import Summariser
from bot.intake.commands import ASK
from bot.runs.feature import Command, Feature


def chat_feature(answerer: Answerer, summariser: Summariser, conversations: Conversations) -> Feature:
    ask = Command(
        ASK,
        phrase("Ask a question"),
        phrase("QUESTION"),
        "conversation",
        needs_mention=False,
        is_task=True,
        is_question=True,
        uses_model=True,
        in_prompt=False,
        handler=answerer.answer,
    )
    go_on = replace(
        ask,
        name="continue",
        description=phrase("Go on with a question that stopped at a limit"),
        usage="",
        needs_mention=True,
        is_question=False,
        handler=partial(answerer.answer, continuing=True),
    )
    return Feature(
        commands=[ask, go_on],
        actions={"continue": answerer.continuations.press},
        queue_tasks={SUMMARY_TASK: summariser.summarise},
        erase=conversations.erase,
        export=conversations.export,
    )

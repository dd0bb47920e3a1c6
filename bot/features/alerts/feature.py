"""The alerts feature's parts, as the composition root registers them."""

from bot.conversations.storage import Conversations
from bot.core.findings import Check
from bot.delivery.index import ReplyIndex
from bot.features.alerts.announcements import ACK_ACTION, SILENCE_ACTION
from bot.features.alerts.buttons import ACK, AlertButtons
from bot.features.alerts.context import REMEDY, SUBJECT, AlertContext
from bot.features.alerts.earlier import EarlierFirings
from bot.features.alerts.notifications import ALERT, QUOTA
from bot.features.alerts.storage import AlertStorage
from bot.features.alerts.storms import STORM, Storms
from bot.features.alerts.threads import AlertThreads
from bot.intake.admission import Intake
from bot.journal.storage import Journals
from bot.queue.engine import Queue
from bot.runs.feature import Command, Feature
from bot.settings.schema import Settings
from bot.skills.catalog import SkillCatalog


def alerts_feature(
    settings: Settings,
    queue: Queue,
    intake: Intake,
    journals: Journals,
    conversations: Conversations,
    replies: ReplyIndex,
    skills: SkillCatalog | None,
) -> Feature:
    """Return the feature. Without `[alerts]`, it still posts what is in the queue already."""
    alerts, storage = settings.alerts, AlertStorage(queue.store, settings.memory.retention_days)
    storms = Storms(queue.store, intake, alerts.groups_per_minute if alerts else QUOTA.per_minute)
    threads = AlertThreads(storage, storms, intake, journals, 60 * alerts.flap_minutes if alerts else 0)
    buttons = AlertButtons(storage, threads, intake)
    earlier = EarlierFirings(storage, journals, conversations, intake.commands)
    context = alerts and AlertContext(alerts, storage, earlier, replies, skills)
    return Feature(
        commands=[
            Command(ALERT, order="conversation", handler=threads.post),
            Command(STORM, order="conversation", handler=storms.post_list),
            Command(ACK, order="conversation", access="anybody", handler=buttons.acknowledge),
        ],
        actions={ACK_ACTION: buttons.press_ack, SILENCE_ACTION: buttons.press_silence},
        context=context.read if context else None,
        chores=[storms.queue_lists] if alerts and queue.is_shared else [],
        checks=[Check(SUBJECT, context.check, REMEDY)] if context else [],
    )

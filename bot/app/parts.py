"""Build once each part that the features and the runner share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from bot.access.people import People
from bot.access.preferences import Preference
from bot.access.sessions import Sessions
from bot.access.time_zones import TimeZones
from bot.agent.agent import Agent
from bot.app.stores import build_library
from bot.audit.log import AuditLog
from bot.audit.switch import WriteSwitch
from bot.conversations.channel_log import ChannelLog
from bot.conversations.storage import Conversations
from bot.core.platform import Platform
from bot.delivery.cleanup import MessageCleaner
from bot.delivery.editing import MessageEditor
from bot.delivery.index import ReplyIndex
from bot.delivery.rate_limiter import RateLimiter
from bot.files.conversation import ConversationFiles
from bot.files.store import FileStore
from bot.gate.approval import ApprovalPolicy
from bot.gate.gate import Gate
from bot.gate.jobs import JobCalls
from bot.gate.tool_context import CallContext
from bot.gate.writes import WriteGuard
from bot.intake.admission import Intake
from bot.jobs.storage import Jobs
from bot.journal.cancellations import Cancellations
from bot.journal.ratings import Ratings
from bot.journal.storage import Journals
from bot.journal.suspensions import Suspensions
from bot.journal.usage import UsageLedger
from bot.llm.transcription import Transcriber
from bot.queue.engine import Queue
from bot.queue.slots import ModelSlots
from bot.runs.attachments import AttachmentReader
from bot.runs.feature import Features
from bot.runs.model import SharedModel
from bot.runs.retrying import Retries
from bot.settings.load import Config


@dataclass(eq=False, repr=False)
class Parts:
    """The shared parts. Building them reads and writes nothing, and a feature gets only what it needs."""

    config: Config
    queue: Queue
    platforms: Mapping[str, Platform] = field(default_factory=dict)
    agent: Agent | None = None
    named_agents: Mapping[str, Agent] = field(default_factory=dict)

    def __post_init__(self) -> None:
        config, queue, agent = self.config, self.queue, self.agent
        settings, store, mask = config.settings, queue.store, config.mask
        retention = settings.memory.retention_days
        self.settings, self.store, self.mask = settings, store, mask
        self.features = Features()

        # These keep what is stored.
        self.journals = Journals(store, retention)
        self.suspensions = Suspensions(queue, self.journals)
        self.ratings = Ratings(store, retention)
        self.audit = AuditLog(store, settings.audit.keep, mask)
        self.switch = WriteSwitch(store, self.audit)
        self.jobs = Jobs(store, self.audit)
        self.files = FileStore(store, settings.files, retention, config.environment, mask.forms)
        self.library, self.searcher = build_library(settings, store, mask)
        self.sessions = Sessions(store)
        self.conversations = Conversations(store, retention)
        self.open_files = partial(ConversationFiles, self.files, self.conversations, mask)
        self.channel_log = ChannelLog(store, settings, mask, self.platforms)
        self.cancellations = Cancellations(store)
        self.zones = TimeZones(store, settings.memory.time_zone)
        self.model_choices = Preference(store, "model")  # It names a `[models.NAME]`, which may be gone.

        # These take a message in, and a reply out.
        self.people = People(settings, self.platforms)
        self.intake = self.build_intake(queue)
        self.retries = Retries(self.journals, self.intake)
        self.limiter = RateLimiter(store)
        self.editor = MessageEditor(self.platforms, self.limiter, queue)
        self.cleaner = MessageCleaner(self.platforms, self.limiter, queue, self.editor)
        self.reply_index = ReplyIndex(store, retention)

        # These lead to the model and the tools.
        slots = ModelSlots(store, settings.limits.concurrent_model_calls)
        self.model = SharedModel(agent, self.named_agents, slots)
        models = {table: it.model_settings.name or "" for table, it in self.model.agents.items()}
        self.usage = UsageLedger(store, settings, models)
        self.transcriber = Transcriber(
            settings.transcription, agent.model_settings if agent else settings.model
        )
        self.attachments = AttachmentReader(
            self.transcriber, settings.limits.file_megabytes, settings.files.question_megabytes
        )
        policy = ApprovalPolicy(settings.approvals, self.people, self.audit)
        make_context = partial(CallContext, self.model, self.usage, settings.agent.result_characters)
        jobs = JobCalls(self.jobs, queue.lanes.prefix, settings)
        writes = WriteGuard(self.intake, self.journals, self.cancellations)
        self.gate = Gate(self.switch, policy, self.audit, make_context, self.features, jobs, writes)

    def build_intake(self, queue: Queue) -> Intake:
        """Return an intake that uses this queue's connections. A deployment's listeners have their own."""
        settings, store, mask = self.settings, queue.store, self.mask
        retention, commands = settings.memory.retention_days, self.features.commands
        journals, conversations = Journals(store, retention), Conversations(store, retention)
        channel_log = ChannelLog(store, settings, mask, self.platforms)
        return Intake(settings, queue, self.people, commands, journals, conversations, channel_log, mask)

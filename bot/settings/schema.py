"""`Settings`, which lists every table, and the few tables that have no file of their own."""

from difflib import get_close_matches
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from bot.core.i18n import match_language
from bot.core.reply import TraceLevel
from bot.settings.access import Access, Role
from bot.settings.agent import AgentSettings
from bot.settings.alerts import Alerts
from bot.settings.channels import DEFAULT_CHANNEL, Channel, Replies
from bot.settings.conversation import ConversationSettings
from bot.settings.embeddings import EmbeddingsSettings
from bot.settings.files import FilesSettings
from bot.settings.ids import ChannelId, ChannelIds
from bot.settings.knowledge import KnowledgeSource, SourceName
from bot.settings.model import ModelSettings, NamedModel, check_model_names
from bot.settings.server import Server
from bot.settings.skills import SKILLS_SOURCE, SkillsSettings
from bot.settings.transcription import TranscriptionSettings
from bot.settings.web import WebSettings
from bot.settings.webhooks import SENDER_PREFIX, Webhook, WebhookName
from ponderbot.definition import EVERYONE
from tools.builtin.settings import ToolsSettings
from tools.core.config import Table
from tools.core.time_zones import find_zone
from tools.ops.settings import CommandSettings, McpSettings, PacksSettings


class Limits(Table):
    message_characters: PositiveInt = 40_000
    """The most characters in one message to the bot."""
    waiting_messages: PositiveInt = 50
    """The most messages that may wait in one conversation."""
    runs_per_user_per_minute: PositiveInt = 20
    """The most questions and commands from one person in a minute."""
    file_megabytes: PositiveFloat = 20
    """The size of the largest attachment or indexed file that is read, in MiB."""
    knowledge_megabytes: PositiveFloat = 200
    """The most that indexed documents and their vectors take up in Redis, compressed. It is never over a
    quarter of `maxmemory`."""
    concurrent_model_calls: PositiveInt | None = None
    """The most model calls at one time, across all workers."""
    drain_seconds: PositiveFloat = 20
    """How long a worker goes on with its runs after SIGTERM before it hands them to another."""


class Budget(Table):
    tokens_per_user_per_day: PositiveInt | None = None
    """The most input and output tokens that one person may use in a day. A day ends at midnight UTC."""
    tokens_per_day: PositiveInt | None = None
    """The most input and output tokens that the whole installation may use in a day."""
    input_price: PositiveFloat | None = None
    """The price of a million input tokens, from which [usage reports](usage.md) show costs."""
    cached_price: NonNegativeFloat | None = None
    """The price of a million input tokens that the provider read from its cache. Default: `input_price`."""
    output_price: PositiveFloat | None = None
    """The price of a million output tokens."""
    currency: str = "USD"
    """The currency of the prices."""
    history_days: Annotated[int, Field(ge=1, le=3660)] = 400
    """How long each day's token counts are kept for usage reports."""


class Memory(Table):
    retention_days: PositiveFloat = 30
    """How long journals, history and attachments are kept. Facts stay until they are forgotten."""
    history_tokens: PositiveInt | None = None
    """The most tokens of earlier turns in a prompt. Older turns are summarised.
    Default: [follows the model](prompt.md#budgets)."""
    fact_tokens: PositiveInt = 600
    """The most tokens of remembered facts in a prompt."""
    context_tokens: PositiveInt | None = None
    """The most tokens of a thread in a prompt. Attachments get as many again.
    Default: [follows the model](prompt.md#budgets)."""
    time_zone: ZoneInfo | None = None
    """The time zone of people whose platform names none and who have not used `/timezone`.
    Default: this machine's."""

    @field_validator("time_zone", mode="before")
    @classmethod
    def _find_time_zone(cls, written: object) -> object:
        return find_zone(str(written)) or written


class Approvals(Table):
    channel: ChannelIds = ()
    """Where a card for a second person's approval goes when the request came from a DM. Name one channel
    for each platform."""
    expire_seconds: PositiveFloat = 3600
    """How long an approval card, or a question from `ask_user`, stays open."""
    stale_seconds: PositiveFloat = 300
    """A write that was requested more than this many seconds ago needs confirmation before it runs."""


class Audit(Table):
    keep: PositiveInt = 100_000
    """How many entries of the audit log are kept. A checkpoint replaces the older ones."""


class Settings(Table):
    access: Access = Access()
    roles: dict[str, Role] = Field(default_factory=dict)
    model: ModelSettings = ModelSettings()
    models: Annotated[dict[str, NamedModel], AfterValidator(check_model_names)] = Field(default_factory=dict)
    transcription: TranscriptionSettings = TranscriptionSettings()
    embeddings: EmbeddingsSettings | None = None
    agent: AgentSettings = AgentSettings()
    conversation: ConversationSettings = ConversationSettings()
    limits: Limits = Limits()
    budget: Budget = Budget()
    memory: Memory = Memory()
    files: FilesSettings = FilesSettings()
    knowledge: dict[SourceName, KnowledgeSource] = Field(default_factory=dict)
    skills: SkillsSettings | None = None
    replies: Replies = Replies()
    channels: dict[ChannelId, Channel] = Field(default_factory=dict)
    tools: ToolsSettings = ToolsSettings()
    commands: dict[str, CommandSettings] = Field(default_factory=dict)
    packs: PacksSettings = PacksSettings()
    mcp: dict[str, McpSettings] = Field(default_factory=dict)
    approvals: Approvals = Approvals()
    audit: Audit = Audit()
    alerts: Alerts | None = None
    webhooks: dict[WebhookName, Webhook] = Field(default_factory=dict)
    web: WebSettings = WebSettings()
    server: Server = Server()

    @field_validator("channels", mode="wrap")
    @classmethod
    def _refuse_duplicate_channels(cls, written: Any, read: ValidatorFunctionWrapHandler) -> Any:
        """Refuse two tables for one channel, since the later would quietly lift the earlier's limits."""
        if len(channels := read(written)) < len(written):
            raise ValueError("names one channel twice, in two spellings")
        return channels

    @model_validator(mode="after")
    def _refuse_misspelt_roles(self) -> Self:
        """Refuse a role that looks misspelt, which would lock people out. One that nobody holds is fine."""
        spellings = {name.lower(): name for name in (EVERYONE, *self.roles)}
        used = {"alerts.roles": self.alerts.roles if self.alerts else ()}
        used |= {f"webhooks.{name}": table.roles for name, table in self.webhooks.items()}
        used["skills"] = (self.skills.role,) if self.skills else ()
        for group in ("commands", "packs", "mcp", "knowledge"):
            for name, table in dict(getattr(self, group)).items():
                named = (getattr(table, key, None) for key in ("role", "write_role", "approvers"))
                used[f"{group}.{name}"] = tuple(filter(None, named))
        for key, roles in used.items():
            for role in set(roles) - {EVERYONE, *self.roles}:
                if nearest := get_close_matches(role.lower(), spellings, 1, 0.8):
                    raise ValueError(
                        f"{key} has the role {role}, which is not in [roles]; "
                        f"did you mean {spellings[nearest[0]]}?"
                    )
        return self

    @model_validator(mode="after")
    def _refuse_skill_without_folder(self) -> Self:
        if self.alerts and not self.skills and any(route.skill for route in self.alerts.routes):
            raise ValueError("a route in alerts.routes names a skill, so [skills] needs a path")
        return self

    def unattended(self, sender: str) -> Alerts | Webhook | None:
        """Return the table with the roles, budget and limits of a sender that is no person."""
        if sender.startswith(SENDER_PREFIX):
            return self.webhooks.get(sender.removeprefix(SENDER_PREFIX))
        return self.alerts if sender.startswith("alert:") else None

    @property
    def event_channels(self) -> list[tuple[str, str]]:
        """The channels in which alerts and webhooks are posted, each after the setting that names it."""
        named = [(f"webhooks.{name}.channel", table.channel) for name, table in self.webhooks.items()]
        if alerts := self.alerts:
            named.append(("alerts.channel", alerts.channel))
            named += [("alerts.routes", route.channel) for route in alerts.routes if route.channel]
        return named

    @property
    def guarded_sources(self) -> dict[str, KnowledgeSource | SkillsSettings]:
        """The tables whose `role` and `channels` decide where a label holds."""
        return {**self.knowledge, **({SKILLS_SOURCE: self.skills} if self.skills else {})}

    def channel(self, channel_id: str) -> Channel:
        """Return a channel's own settings, or the defaults if it has no table."""
        return self.channels.get(channel_id, DEFAULT_CHANNEL)

    def fixed_language(self, channel_id: str) -> str | None:
        return self.channel(channel_id).language or self.replies.language

    def language(self, tag: str | None, channel_id: str = "") -> str:
        """Return the language of Ponder's words in a channel, for a person whose app has this tag."""
        return self.fixed_language(channel_id) or match_language(tag) or self.replies.default_language

    def trace_level(self, channel_id: str) -> TraceLevel:
        return self.channel(channel_id).trace or self.replies.trace

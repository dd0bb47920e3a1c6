"""List the features, and hand each the parts that it needs."""

from bot.app.basics import basics
from bot.app.parts import Parts
from bot.conversations.budgets import Budgets
from bot.features.alerts.feature import alerts_feature
from bot.features.alerts.storage import AlertStorage
from bot.features.approvals.cards import Cards
from bot.features.approvals.deciding import Decisions
from bot.features.approvals.feature import approvals_feature
from bot.features.approvals.proposals import Proposals
from bot.features.audit.feature import Audit
from bot.features.channels.feature import channels_feature
from bot.features.chat.answer import Answerer
from bot.features.chat.context import ContextReader
from bot.features.chat.continuing import Continuations
from bot.features.chat.feature import chat_feature
from bot.features.chat.parents import Parents
from bot.features.chat.replacing import Replacements
from bot.features.chat.summaries import Summariser
from bot.features.chat.surroundings import SurroundingsReader
from bot.features.commands.feature import TypedCommands
from bot.features.console.feature import console_feature
from bot.features.control.feature import Control
from bot.features.embeddings.feature import embeddings_feature
from bot.features.feedback.feature import Feedback
from bot.features.file_storage.feature import file_storage_feature
from bot.features.files.feature import files_feature
from bot.features.help.feature import help_feature
from bot.features.history.archive import Archive
from bot.features.history.feature import history_feature
from bot.features.indexing.ledger import SyncLedger
from bot.features.jobs.cards import JobCards
from bot.features.jobs.feature import JobControl
from bot.features.jobs.monitor import JobMonitor
from bot.features.knowledge.feature import Knowledge
from bot.features.memory.facts import Facts
from bot.features.memory.feature import Memory
from bot.features.memory.taught import TaughtFacts
from bot.features.models.feature import models_feature
from bot.features.questions.cards import QuestionCards
from bot.features.questions.feature import Questions
from bot.features.retry.feature import retry_feature
from bot.features.schedules.feature import schedules_feature
from bot.features.schedules.storage import Schedules
from bot.features.situation.feature import Situation
from bot.features.skills.feature import skills_feature
from bot.features.tables.chart import chart_feature
from bot.features.tables.feature import tables_feature
from bot.features.time_zone.feature import time_zone_feature
from bot.features.usage.feature import UsageReports
from bot.features.voice.feature import voice_feature
from bot.features.webhooks.bodies import Bodies
from bot.features.webhooks.feature import Webhooks
from bot.journal.questions import OpenQuestions
from bot.runs.active import ActiveRuns
from bot.runs.feature import Feature
from bot.skills.catalog import SkillCatalog


def list_features(parts: Parts) -> list[Feature]:
    """Return every feature. Their commands, tools and additions to the prompt keep this order."""
    settings, commands = parts.settings, parts.features.commands
    journals, suspensions, conversations = parts.journals, parts.suspensions, parts.conversations
    zones, result_characters = parts.zones, settings.agent.result_characters
    active = ActiveRuns(journals, parts.queue.lanes, suspensions, parts.cancellations, parts.features)
    skills = SkillCatalog(settings.skills.path, parts.mask) if settings.skills else None
    return [
        # This is first so that journals are erased first: a run with no journal can write nothing back.
        basics(parts.features, journals, suspensions, parts.cleaner),
        _chat(parts, active),
        # This follows the chat feature, since it erases the bytes of what that has unlisted.
        file_storage_feature(parts.files, conversations),
        help_feature(commands),
        Control(active, journals, commands, conversations, parts.people, parts.files).feature(),
        retry_feature(parts.retries),
        models_feature(parts.model, parts.model_choices),
        _questions(parts),
        _typed_commands(parts),
        _memory(parts, active),
        history_feature(Archive(journals.lists, commands), parts.people, parts.model),
        skills_feature(skills, settings.skills),
        files_feature(result_characters),
        channels_feature(parts.channel_log),
        _knowledge(parts),
        voice_feature(parts.transcriber, is_configured=bool(settings.transcription.model_fields_set)),
        tables_feature(result_characters),
        chart_feature(parts.model, "chart" in settings.tools.enabled),
        embeddings_feature(parts.searcher.embedder, parts.searcher.vectors),
        time_zone_feature(zones),
        Feedback(parts.ratings, journals, settings.replies.feedback).feature(),
        UsageReports(parts.usage, zones, settings.budget.currency).feature(),
        _schedules(parts),
        _approvals(parts),
        _jobs(parts),
        Situation(commands).feature(),
        Feature(erase=parts.sessions.erase, export=parts.sessions.export),
        Audit(parts.audit, parts.switch).feature(),
        console_feature(settings.web, parts.sessions, parts.people),
        alerts_feature(
            settings, parts.queue, parts.intake, journals, conversations, parts.reply_index, skills
        ),
        _webhooks(parts),
    ]


def _chat(parts: Parts, active: ActiveRuns) -> Feature:
    journals, conversations = parts.journals, parts.conversations
    parents = Parents(journals, parts.reply_index, conversations, parts.people, parts.features.commands)
    reader = ContextReader(journals, parts.attachments, parents, SurroundingsReader(parts.channel_log))
    answerer = Answerer(
        parts.settings,
        parts.model,
        parts.gate,
        conversations,
        reader,
        parts.zones,
        parts.usage,
        parts.features,
        Continuations(journals, parts.intake),
        Replacements(active, conversations),
        parts.model_choices,
    )
    summariser = Summariser(parts.settings, parts.model, conversations, parts.usage)
    return chat_feature(answerer, summariser, conversations)


def _questions(parts: Parts) -> Feature:
    cards = QuestionCards(parts.suspensions, OpenQuestions(parts.queue))
    seconds = parts.settings.approvals.expire_seconds
    return Questions(cards, parts.journals, parts.attachments, parts.model, seconds).feature()


def _typed_commands(parts: Parts) -> Feature:
    slots, budgets = parts.model.slots, Budgets.of(parts.settings)
    return TypedCommands(
        parts.gate, parts.conversations, parts.attachments, parts.zones, slots, budgets
    ).feature()


def _memory(parts: Parts, active: ActiveRuns) -> Feature:
    facts, taught, tokens = Facts(parts.store), TaughtFacts(parts.store), parts.settings.memory.fact_tokens
    return Memory(facts, taught, tokens, active, parts.intake, parts.cleaner, parts.features).feature()


def _approvals(parts: Parts) -> Feature:
    cards = Cards(parts.audit, parts.suspensions, parts.settings.roles)
    alerts = AlertStorage(parts.store, parts.settings.memory.retention_days)
    decisions = Decisions(
        cards, parts.journals, parts.suspensions, parts.audit, parts.switch, parts.intake, alerts.is_resolved
    )
    return approvals_feature(decisions, Proposals(parts.intake, parts.settings.approvals.expire_seconds))


def _jobs(parts: Parts) -> Feature:
    cards = JobCards(parts.jobs, parts.platforms, parts.limiter, parts.editor)
    monitor = JobMonitor(parts.jobs, cards, parts.queue, parts.journals, parts.suspensions)
    return JobControl(parts.jobs, monitor, parts.people).feature()


def _webhooks(parts: Parts) -> Feature:
    bodies = Bodies(parts.store, parts.open_files, parts.reply_index, parts.journals)
    return Webhooks(parts.settings.webhooks, parts.intake, bodies).feature()


def _schedules(parts: Parts) -> Feature:
    return schedules_feature(
        Schedules(parts.store),
        parts.intake,
        parts.features.commands,
        parts.zones,
        parts.conversations,
        Budgets.of(parts.settings),
        fires=parts.queue.is_shared,
    )


def _knowledge(parts: Parts) -> Feature:
    return Knowledge(
        parts.settings.knowledge,
        parts.library,
        parts.searcher,
        parts.model,
        parts.settings.agent.result_characters,
        synced=SyncLedger(parts.library).synced,
    ).feature()

"""A `Feature` holds all that one feature adds to the bot, and `Features` holds all of those."""

import logging
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol, TypeVar, cast

from bot.core.agent_io import Excerpt
from bot.core.findings import Check
from bot.core.messages import Click
from bot.core.steps import Call
from bot.core.suspensions import Suspended
from bot.intake.commands import CommandSpec, CommandTable
from bot.journal.view import JournalView
from bot.queue.engine import QueueTask
from bot.runs.outcome import Outcome
from bot.runs.run import Run
from bot.store.dump import Items
from ponderbot.definition import Tool

log = logging.getLogger(__name__)
T = TypeVar("T")
Read = Callable[[Run], Awaitable[T]]


@dataclass(frozen=True, kw_only=True)
class Command(CommandSpec):
    # It gets the run and the arguments. A string is the Markdown of an answer that changes nothing.
    handler: Callable[[Run, str], Awaitable[Outcome | str]]
    is_quiet: Callable[[JournalView], bool] = lambda journal: False  # If it is true, the run gets no reply.


@dataclass(frozen=True)
class Question:
    text: str
    nearby: Sequence[str] = ()  # the texts of its thread, quotes and files, and of the last exchange
    asked_at: datetime | None = None  # This is in the asker's time zone.
    room: int = 4000  # The prompt has this many tokens for a long text that a feature adds.
    prefetched: Mapping[Read[Any], Any] = field(default_factory=dict)

    async def fetch(self, run: Run, read: Read[T]) -> T:
        """Return the result of one of `Feature.prefetch`. If it was not read ahead, read it now."""
        return cast(T, self.prefetched[read]) if read in self.prefetched else await read(run)


@dataclass(frozen=True)
class PromptContext:
    """What a feature adds to the prompt of one question."""

    facts: Sequence[str] = ()
    instructions: Sequence[str] = ()  # The operator wrote these, and they join the channel's.
    situation: Sequence[str] = ()  # These join the system message, so they must seldom change.
    idle_tools: Collection[str] = ()  # They have nothing to work on, so this question is not offered them.
    wanted_tools: Collection[str] = ()  # They are offered even if `Feature.idle_tools` names them.
    # These paragraphs stand just before the question. Outside text in them needs `quote_untrusted`.
    notes: Sequence[str] = ()
    excerpts: Sequence[Excerpt] = ()  # Others wrote these, so the question counts as having outside text.
    first_calls: Sequence[Call] = ()  # They are the run's first step, made before the model is asked.


class SuspensionHandler(Protocol):
    async def announce(self, run: Run, suspended: Any) -> None:
        """Tell people what the run waits for. This is the reply of the round that ended."""

    async def settle(self, run: Run, journal: JournalView, suspended: Any) -> None:
        """Show how the wait in `journal` ended, if it has. Any run may call this, more than once."""


@dataclass(frozen=True, kw_only=True)
class Feature:
    commands: Sequence[Command] = ()
    # These handle buttons, by their action, and return what the clicker alone is told.
    actions: Mapping[str, Callable[[Run, Click], Awaitable[str]]] = field(default_factory=dict)
    actions_check_access: bool = False  # They also get the clicks of people who are not allowed in.
    tools: Sequence[Tool] = ()
    # A table in the settings brings these, whatever `tools.enabled` says.
    standing_tools: Sequence[Tool] = ()
    context: Callable[[Run, Question], Awaitable[PromptContext]] | None = None
    # These are read in one round trip with the history, and `context` gets them from `Question.fetch`.
    prefetch: Sequence[Read[Any]] = ()
    # It names those of `tools` that have nothing to work on just now, and is asked before each model call.
    idle_tools: Callable[[Run], Awaitable[Collection[str]]] | None = None
    # It gets a question and its text first. If it returns True, it has dealt with that, and no reply follows.
    takes_message: Callable[[Run, str], Awaitable[bool]] | None = None
    suspensions: Mapping[type[Suspended], SuspensionHandler] = field(default_factory=dict)
    # It follows the reply of every finished run, and is called again if the worker dies.
    after_reply: Callable[[Run], Awaitable[None]] | None = None
    chores: Sequence[QueueTask] = ()  # One worker runs them every two seconds.
    # `Queue.add` starts one by its name.
    queue_tasks: Mapping[str, QueueTask] = field(default_factory=dict)
    erase: Callable[[str, float], Awaitable[None]] | None = None  # It erases a person's data up to a time.
    export: Callable[[str], Items] | None = None  # It yields a person's data.
    checks: Sequence[Check] = ()  # `ponder doctor` runs them.


class Features:
    """All features. The list is filled after it is made, because some, such as `/help`, need the others."""

    def __init__(self) -> None:
        self.all: list[Feature] = []
        self.commands = CommandTable[Command]()
        self.tools: dict[str, Tool] = {}
        self.own_names: set[str] = set()  # These are the names of the user's own tools.
        self._shadowed: set[str] = set()

    def set_tools(self, built_in: Sequence[Tool], own: Sequence[Tool]) -> None:
        """Replace all tools. One of the user's own wins over a built-in tool or command of its name.

        `tools` becomes a new dict, so a run keeps the tools that it started with until its round ends.
        """
        own_names, own_commands = {it.name for it in own}, {it.name.lower() for it in own if it.ops}
        commands = [command for feature in self.all for command in feature.commands]
        self.own_names = own_names
        self.tools = {it.name: it for it in (*(it for it in built_in if it.name not in own_names), *own)}
        self.commands.specs = {it.name: it for it in commands if not _is_shadowed(it, own_commands)}
        self.commands.shortcuts = {name: it.description for name, it in self.tools.items() if it.ops}
        self.commands.own_tools = own_names
        self.commands.writes = {name for name, it in self.tools.items() if it.effect == "write"}
        shadowed = {it.name for it in commands if _is_shadowed(it, own_commands)}
        shadowed |= own_names & {it.name for it in built_in}
        for name in sorted(shadowed - self._shadowed):
            log.warning("Your own %s keeps its name, so Ponder's built-in %s is left out", name, name)
        self._shadowed = shadowed

    @property
    def prefetches(self) -> list[Read[Any]]:
        return [read for feature in self.all for read in feature.prefetch]

    @property
    def queue_tasks(self) -> dict[str, QueueTask]:
        return {name: task for feature in self.all for name, task in feature.queue_tasks.items()}

    def suspension_handler(self, suspended: Suspended) -> SuspensionHandler:
        return next(it.suspensions[type(suspended)] for it in self.all if type(suspended) in it.suspensions)

    async def context(self, run: Run, question: Question) -> PromptContext:
        parts = [await it.context(run, question) for it in self.all if it.context]
        return PromptContext(
            facts=[fact for part in parts for fact in part.facts],
            instructions=[text for part in parts for text in part.instructions],
            situation=[text for part in parts for text in part.situation],
            idle_tools={name for part in parts for name in part.idle_tools} - self.own_names,
            wanted_tools={name for part in parts for name in part.wanted_tools},
            excerpts=[excerpt for part in parts for excerpt in part.excerpts],
            notes=[note for part in parts for note in part.notes],
            first_calls=[call for part in parts for call in part.first_calls],
        )

    async def take_message(self, run: Run, text: str) -> bool:
        for feature in self.all:
            if feature.takes_message and await feature.takes_message(run, text):
                return True
        return False

    async def idle_tools(self, run: Run, added: PromptContext) -> set[str]:
        """Return the tools that have nothing to work on just now. A user's own tool is never among them."""
        parts = [await feature.idle_tools(run) for feature in self.all if feature.idle_tools]
        idle = {name for part in parts for name in part}.difference(self.own_names, added.wanted_tools)
        return idle.union(added.idle_tools)

    async def after_reply(self, run: Run) -> None:
        for feature in self.all:
            if feature.after_reply:
                await feature.after_reply(run)

    async def run_chores(self) -> None:
        for chore in (chore for feature in self.all for chore in feature.chores):
            try:
                await chore()
            except Exception:
                log.exception("A chore failed, and the others go on")

    async def erase(self, person: str, before: float) -> None:
        for feature in self.all:
            if feature.erase:
                await feature.erase(person, before)

    async def export(self, person: str) -> Items:
        for feature in self.all:
            if feature.export:
                async for item in feature.export(person):
                    yield item


def _is_shadowed(command: Command, own_commands: Collection[str]) -> bool:
    return bool(command.description) and command.name in own_commands

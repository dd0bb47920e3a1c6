"""Tell a command from a question. The grammar is the same on every platform."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from bot.core.messages import Message, Place
from bot.core.platform import Capabilities
from ponderbot.definition import EVERYONE
from tools.core.text import suggestion

COMMAND = re.compile(r"([/!]?)([A-Za-z][\w-]*)(?:\s+(.*))?", re.DOTALL)
# These commands stand for a question, a shortcut to a tool, a mistyped command, a refusal and a button.
ASK, RUN, UNKNOWN, NOTICE, CLICK = "ask", "run", "unknown", "notice", "click"

# This names a command's lane: that of the conversation's questions, typed reads or typed writes, or its own.
Order = Literal["conversation", "typed", "writes", "none"]


@dataclass(frozen=True)
class CommandSpec:
    name: str
    description: str = ""  # A command without one cannot be typed.
    usage: str = ""
    order: Order = "none"
    slashless_arguments: str | None = None  # After `/ponder NAME`, words that do not match are a question.
    needs_mention: bool = True  # Without one, it is talk among people in a thread or a group.
    is_heard_in_any_thread: bool = False  # With no mention, it counts even where the bot has no history yet.
    rate_limited: bool = True
    works_when_full: bool = False  # A full Redis takes it all the same, since it makes room or stops harm.
    # `allowed` turns strangers away, `identified` only looks the sender up, and `anybody` does neither.
    access: Literal["allowed", "identified", "anybody"] = "allowed"
    is_task: bool = False  # It can be stopped, scheduled and followed up, and `ponder trace` lists it.
    is_question: bool = False  # Further messages can join it, and an edit of its words asks it again.
    is_personal: bool = False  # If nobody else saw it typed, nobody else sees the reply.
    uses_model: bool = False  # On a busy worker, other commands go first.
    counts_failures: bool = True  # False if its failure is the sender's mistake, and not one of Ponder's.
    destructive: bool = False  # It erases or interrupts something, so a mistyped name never suggests it.
    in_prompt: bool = True  # False if it repeats another command, or a reply offers it when it is due.
    details: str = ""  # `/help NAME` shows this Markdown below the description.
    # Help and completion offer it only to this role and in such places. Its handler does the refusing.
    role: str = EVERYONE
    places: Literal["any", "chat", "shared"] = "any"

    def is_offered(self, roles: Collection[str], place: Place, capabilities: Capabilities) -> bool:
        fits = {"any": True, "chat": capabilities.stays_connected, "shared": not place.private}
        return self.role in roles and fits[self.places]

    def takes_without_slash(self, arguments: str) -> bool:
        pattern = self.slashless_arguments or (".*" if self.usage else "")
        return bool(re.fullmatch(pattern, arguments, re.DOTALL))


Spec = TypeVar("Spec", bound=CommandSpec, covariant=True)


@dataclass
class CommandTable(Generic[Spec]):
    specs: dict[str, Spec] = field(default_factory=dict)
    shortcuts: dict[str, str] = field(default_factory=dict)  # These describe the tools that work as /NAME.
    writes: set[str] = field(default_factory=set)  # These are the names of the tools that write.
    own_tools: set[str] = field(default_factory=set)  # These are the names of the user's own tools.

    def __getitem__(self, name: str) -> Spec:
        """Return a command, or `unknown` for one that only a later version has."""
        return self.specs.get(name) or self.specs[UNKNOWN]

    @property
    def typeable(self) -> dict[str, Spec]:
        return {name: spec for name, spec in self.specs.items() if spec.description}

    @property
    def public_tasks(self) -> list[str]:
        """The questions and typed tools. Another command's reply may be for its asker alone."""
        return [name for name, spec in self.specs.items() if spec.is_task and not spec.is_personal]

    def order_of(self, command: str, arguments: str) -> Order:
        """Return which lane a command takes. Typed writes have their own, so that no read waits for one."""
        return "writes" if self.writes & _tool_spellings(command, arguments) else self[command].order

    def calls_own_tool(self, message: Message) -> bool:
        return bool(self.own_tools & _tool_spellings(*self.parse(message)))

    def parse(self, message: Message) -> tuple[str, str]:
        """Return a message's command and its arguments. A question is `ask`, and `/restart web` is `run`."""
        text = message.text.strip()
        if not (found := COMMAND.fullmatch(text)) or not (found[1] or message.from_slash_command):
            return ASK, text
        sign, word, arguments = found[1], found[2], found[3] or ""
        spec = self.typeable.get(name := word.lower())
        if not message.addressed and (not spec or spec.needs_mention):
            return ASK, text
        if spec:
            return (name, arguments) if sign or spec.takes_without_slash(arguments) else (ASK, text)
        if word in self.shortcuts or name in self.shortcuts:
            return RUN, text.removeprefix(sign)
        if sign == "/" or (sign and suggestion(name, [*self.typeable, *self.shortcuts])):
            return UNKNOWN, word
        return ASK, text


def _tool_spellings(command: str, arguments: str) -> set[str]:
    """Return the names that a typed call's first word may stand for."""
    tool = "".join(arguments.split(None, 1)[:1]) if command == RUN else ""
    return {tool, tool.lower()}

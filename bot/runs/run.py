"""One run, as a feature's handler sees it."""

from dataclasses import dataclass, replace
from functools import cached_property

from bot.access.audience import Audience
from bot.access.people import Person
from bot.agent.tool_menu import MAX_TOOLS
from bot.agent.tool_search import is_search
from bot.core.entries import AccessLost, Transcribed
from bot.core.files import StoredFile
from bot.core.messages import Message
from bot.core.platform import Platform
from bot.core.reply import Reply, TraceLevel
from bot.core.roles import holds
from bot.core.secrets import Mask
from bot.delivery.sender import ReplySender
from bot.files.conversation import ConversationFiles
from bot.journal.view import JournalView
from bot.journal.writer import RunJournal
from bot.settings.channels import Channel
from ponderbot.definition import Tool


@dataclass(frozen=True, kw_only=True)
class Run:
    journal: RunJournal
    asker: Person
    audience: Audience  # who will see the reply
    platform: Platform
    sender: ReplySender
    files: ConversationFiles
    channel: Channel  # the settings of the place where it was asked
    trace_level: TraceLevel
    all_tools: dict[str, Tool]
    mask: Mask
    rank: float  # When runs wait for the model, the lowest goes first.
    takes_ratings: bool = False

    @property
    def id(self) -> str:
        return self.journal.run

    @property
    def message(self) -> Message:
        return self.journal.message

    @property
    def speaker(self) -> str:
        """The asker's name, in a place where the model must tell people apart."""
        return "" if self.message.place.private else self.asker.name

    @cached_property
    def tools_here(self) -> dict[str, Tool]:
        """The tools of this channel, whatever the asker's roles."""
        listed = self.channel.tools
        if listed is not None and len(listed) > MAX_TOOLS:  # No request could offer them all.
            listed = (*listed, *(tool.name for tool in self.all_tools.values() if is_search(tool)))
        return {name: tool for name, tool in self.all_tools.items() if listed is None or name in listed}

    @cached_property
    def tools(self) -> list[Tool]:
        """The tools that the asker may run here. With nobody present, there are fewer."""
        allowed = (tool for tool in self.tools_here.values() if tool.role in self.asker.roles)
        return [tool for tool in allowed if self.can_call(tool)]

    def can_call(self, tool: Tool) -> bool:
        """Tell whether a tool may be called. With nobody present, only plain reads and proposals may."""
        if self.message.origin == "person" or tool.is_plain_read:
            return True
        return self.message.is_event and tool.ops and tool.effect == "write"

    @property
    def built_in_tools(self) -> set[str]:
        """These of the asker's tools are Ponder's. A user's own `sql` knows nothing of the files."""
        return {tool.name for tool in self.tools if not tool.group}

    async def visible_files(self) -> list[StoredFile]:
        """Return the conversation's files that the asker's roles and the audience allow."""
        files = await self.files.list()
        clearances = await self.audience.clearances(file.role for file in files)
        return [file for file in files if holds(clearances, file.role)]

    def with_trace(self, reply: Reply, journal: JournalView | None = None) -> Reply:
        """Add as much of a run's trace as the settings show here. By default it is this run's."""
        journal = journal or self.journal
        if journal.last(AccessLost):
            return reply
        steps = [heard.step for heard in journal.all(Transcribed)]
        steps += [it.model_copy(update={"arguments": self.mask.within(it.arguments)}) for it in journal.steps]
        reasoning = reply.reasoning if reply.progress else journal.reasoning
        return replace(reply, steps=steps, reasoning=reasoning).at_level(self.trace_level)

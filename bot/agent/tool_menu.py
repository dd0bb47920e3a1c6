"""Choose the tools that a model call is offered, when there are too many to offer all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot.agent import instructions
from bot.agent.quoting import dumps
from bot.agent.strategies.base import tool_definition
from bot.agent.tool_search import by_group, describe_groups, is_search, search_tools
from bot.core.steps import Step
from ponderbot.definition import Tool
from tools.core.text import estimate_tokens

MAX_TOOLS = 128  # OpenAI refuses a request with more.
MAX_FOUND = 30
FRAME_TOKENS = 12  # A request puts this many around a schema.
SEARCH_TOKENS = 150  # The search tool takes this many, without the groups that it names.
FOUND_SHARE = 1 / 8  # Tools that were found may take this much of the model's window.


def count_tool_tokens(tools: Sequence[Tool]) -> int:
    return sum(FRAME_TOKENS + estimate_tokens(dumps(tool_definition(tool))) for tool in tools)


def tools_to_find(tools: Sequence[Tool], max_tokens: int) -> list[Tool]:
    """Return the user's own tools that are not offered until they are found.

    The smallest groups stay, each of them whole: with half of a server's tools in sight, a model would not
    look for the other half.
    """
    groups = by_group([tool for tool in tools if not is_search(tool)])
    built_in = groups.pop("", [])
    if not groups:
        return []
    costs = {group: count_tool_tokens(members) for group, members in groups.items()}
    tokens, count = count_tool_tokens(built_in), len(built_in)
    if len(tools) <= MAX_TOOLS and tokens + sum(costs.values()) <= max_tokens:
        return []
    hidden: list[Tool] = []
    tokens += SEARCH_TOKENS + estimate_tokens(describe_groups([it for it in tools if it.group]))
    for group in sorted(groups, key=costs.__getitem__):
        if tokens + costs[group] <= max_tokens and count + len(groups[group]) < MAX_TOOLS - MAX_FOUND:
            tokens, count = tokens + costs[group], count + len(groups[group])
        else:
            hidden += groups[group]
    return hidden


class ToolMenu:
    """The tools of one asker. What has been found is read from the steps, so nothing else is stored."""

    def __init__(self, tools: Sequence[Tool], max_tokens: int, window: int) -> None:
        self._tools, self._found_tokens = tools, window * FOUND_SHARE
        self._search = next(filter(is_search, tools), None)
        hidden = tools_to_find(tools, max_tokens) if self._search else []
        self._hidden = {tool.name: tool for tool in hidden}
        self._standing = [tool for tool in tools if tool.name not in self._hidden and not is_search(tool)]
        if self._search and hidden:
            description = instructions.FIND_TOOLS.format(describe_groups(hidden))
            self._standing.append(replace(self._search, description=description))
        self._matches: dict[str, list[Tool]] = {}

    def offer(self, turns: Iterable[Sequence[Step]]) -> list[Tool]:
        """Return the tools to offer after these steps, which come turn by turn, the oldest first."""
        if not self._hidden:
            return self._standing
        kept: dict[str, Tool] = {}
        tokens = 0
        for steps in reversed([*turns]):
            new = {
                tool.name: tool for step in steps for tool in self._found_by(step) if tool.name not in kept
            }
            tokens += count_tool_tokens([*new.values()])
            if kept and tokens > self._found_tokens:  # The latest finds are offered whatever their size.
                break
            kept |= new
        names = [*kept][:MAX_FOUND]
        # A fixed order keeps the request the same, and so in the provider's cache, until a tool is added.
        return [*self._standing, *(tool for name, tool in self._hidden.items() if name in names)]

    def _found_by(self, step: Step) -> Iterator[Tool]:
        if self._search and step.tool == self._search.name and step.ok:
            if (query := str(step.arguments.get("query"))) not in self._matches:
                self._matches[query] = search_tools(self._tools, query)
            yield from (tool for tool in self._matches[query] if tool.name in self._hidden)
        elif step.tool in self._hidden:
            yield self._hidden[step.tool]

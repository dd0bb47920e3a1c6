"""Rank tools for a query, and describe in a few words what there is to find."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from bot.core.ranking import bm25_scores, terms_of
from bot.core.tokens import COMMON
from ponderbot.definition import Tool
from tools.builtin.settings import FIND_TOOLS

# The search tool takes the second name if one of the user's own tools has the first.
SEARCH_NAMES = (FIND_TOOLS, f"ponder_{FIND_TOOLS}")
MAX_MATCHES = 6
MAX_QUERY_CHARACTERS = 1000
MIN_SHARE_OF_BEST = 0.3  # A match that scores less than this shares only a syllable or a common word.
MAX_GROUPS, TOPICS = 30, 12
CAMEL_CASE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
VERBS = re.compile("add|by|create|delete|find|get|list|read|remove|search|set|update")


def is_search(tool: Tool) -> bool:
    return tool.name in SEARCH_NAMES and not tool.group


def search_tools(tools: Sequence[Tool], query: str) -> list[Tool]:
    """Return the best matches, with any tool that the query names in full first."""
    tools, query = [tool for tool in tools if not is_search(tool)], query[:MAX_QUERY_CHARACTERS]
    asked = _terms(query)
    if not (tools and asked):
        return []
    by_name = bm25_scores([_cached_terms(tool.name) for tool in tools], asked)
    by_text = bm25_scores([_cached_terms(_text(tool)) for tool in tools], asked)
    scores = {tool.name: name + text for tool, name, text in zip(tools, by_name, by_text, strict=True)}
    floor, words = MIN_SHARE_OF_BEST * max(scores.values()), set(re.findall(r"[\w-]+", query.casefold()))
    named = {tool.name for tool in tools if _is_named(tool, words)}
    matches = [tool for tool in tools if tool.name in named or scores[tool.name] > floor]
    return sorted(matches, key=lambda tool: (tool.name not in named, -scores[tool.name]))[:MAX_MATCHES]


def by_group(tools: Sequence[Tool]) -> dict[str, list[Tool]]:
    groups: dict[str, list[Tool]] = {}
    for tool in tools:
        groups.setdefault(tool.group, []).append(tool)
    return groups


def describe_groups(tools: Sequence[Tool]) -> str:
    """Name each group with its number of tools and the commonest words in their names."""
    groups = sorted(by_group(tools).items(), key=lambda item: -len(item[1]))
    parts = [
        f"{group} ({len(members)} {'tools' if members[1:] else 'tool'}: {', '.join(_topics(members))})"
        for group, members in groups[:MAX_GROUPS]
    ]
    if others := sum(len(members) for _, members in groups[MAX_GROUPS:]):
        parts.append(f"and {others} more")
    return "; ".join(parts)


def _topics(tools: Sequence[Tool]) -> list[str]:
    """Return the commonest words in the names, with a singular and its plural as one."""
    names = [tool.name.removeprefix(f"{tool.group}_") for tool in tools]
    words = re.findall("[a-z]{3,}", _spaced(" ".join(names)).lower())
    words = [word for word in words if not (VERBS.fullmatch(word) or COMMON.fullmatch(word))] or names
    spellings = {word.removesuffix("s"): word for word in words}
    counts = Counter(word.removesuffix("s") for word in words)
    return [spellings[stem] for stem, _ in counts.most_common(TOPICS)]


def _is_named(tool: Tool, words: set[str]) -> bool:
    """Tell whether the query has the tool's name, with or without its server. One plain word is no name."""
    names = {tool.name, tool.name.removeprefix(f"{tool.group}_")}
    return any(
        name.casefold() in words and (len(words) == 1 or not _spaced(name).isalpha()) for name in names
    )


def _text(tool: Tool) -> str:
    return " ".join([tool.name, tool.description, *(tool.parameters.get("properties") or ())])


def _spaced(text: str) -> str:
    return CAMEL_CASE.sub(" ", text)


def _terms(text: str) -> frozenset[str]:
    """Return a text's terms. A word such as `GitHub` counts both whole and in its parts."""
    return terms_of(f"{text} {_spaced(text)}")


_cached_terms = lru_cache(maxsize=4096)(_terms)

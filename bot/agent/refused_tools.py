"""When a model's server refuses a tool's schema, offer a plainer one, and failing that leave the tool out."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bot.llm.errors import ModelError
from ponderbot.definition import Tool
from ponderbot.types import Json
from tools.core.schemas import as_list, expand_schemas, types_of

log = logging.getLogger(__name__)
Remedy = Literal["simplified", "left out"]

ABOUT_SCHEMAS = re.compile(r"schema|grammar|pattern|regex|\btools\b|function|invalid.argument")
# Gemini puts every tool under tools[0], so its own index goes first. Others write tools.3 or tools[3].
INDEXES = (re.compile(r"function_?declarations\[(\d+)"), re.compile(r"\btools\W{1,3}(\d+)"))
MAX_DEPTH = 4  # A simplified schema describes this many levels, since a schema may refer to itself.
TYPE_ORDER = ("string", "number", "integer", "boolean", "array", "object")


@dataclass(frozen=True)
class RefusedTools:
    """The user's own tools that one server has refused. A tool that is redefined gets a new chance."""

    remedies: dict[tuple[str, str], Remedy] = field(default_factory=dict)

    def apply(self, tools: Sequence[Tool]) -> list[Tool]:
        if not self.remedies:
            return list(tools)
        kept = (tool for tool in tools if self.remedies.get(_key(tool)) != "left out")
        return [_simplified(tool) if _key(tool) in self.remedies else tool for tool in kept]

    def after(self, error: ModelError, sent: Sequence[Tool]) -> "RefusedTools | None":
        """Return the remedies that may avoid this error, or None if there are no more."""
        if error.cause not in ("request", "schema", "tools") or not ABOUT_SCHEMAS.search(error.provider_text):
            return None
        new: dict[tuple[str, str], Remedy]
        if named := [tool for tool in _named_in(error.provider_text, sent) if tool.group]:
            new = {_key(tool): "simplified" if self._can_simplify(tool) else "left out" for tool in named}
        else:
            suspects = (tool for tool in sent if tool.group and error.cause != "tools")
            new = {_key(tool): "simplified" for tool in suspects if self._can_simplify(tool)}
        return RefusedTools(self.remedies | new) if new else None

    def merged(self, proven: "RefusedTools", model: str) -> "RefusedTools":
        """Return these remedies with those under which a request has just been taken."""
        if proven is self:
            return self
        for (name, _), remedy in sorted(proven.remedies.items() - self.remedies.items()):
            log.warning("The server of %s refused a tool's schema, so %s is %s for it", model, name, remedy)
        return RefusedTools(self.remedies | proven.remedies)

    def _can_simplify(self, tool: Tool) -> bool:
        return _key(tool) not in self.remedies and _simplified(tool).parameters != tool.parameters


def _key(tool: Tool) -> tuple[str, str]:
    return tool.name, tool.definition


def _named_in(text: str, sent: Sequence[Tool]) -> list[Tool]:
    for pattern in INDEXES:
        if indexes := set(map(int, pattern.findall(text))):
            return [tool for at, tool in enumerate(sent) if at in indexes]
    # A name such as `status` is also a word, so it counts only in quotes.
    words = set(re.findall(r"[\w-]*_[\w-]*|(?<=['\"`])[\w-]+(?=['\"`])", text))
    return [tool for tool in sent if tool.name.lower() in words]


def _simplified(tool: Tool) -> Tool:
    """Return the tool with only the commonest keywords. Its calls are still checked by the whole schema."""
    return replace(
        tool, parameters={"properties": {}} | _simple([tool.parameters], tool.parameters, MAX_DEPTH)
    )


def _simple(schemas: list[Any], root: Json, depth: int) -> Json:
    options = expand_schemas(schemas, root)
    types = types_of(options) if depth else set()
    kind = next((kind for kind in TYPE_ORDER if kind in types), "string")  # JSON may be given as a string.
    simple: Json = {"type": kind}
    if description := next((it["description"] for it in options if it.get("description")), None):
        simple["description"] = description
    choices = [choice for it in options for choice in as_list(it.get("enum", it.get("const")))]
    if kind == "string" and (words := [choice for choice in choices if choice and isinstance(choice, str)]):
        simple["enum"] = [*dict.fromkeys(words)]
    if kind == "array":
        simple["items"] = _simple([it.get("items") for it in options], root, depth - 1)
    if kind == "object" and (shape := next((it for it in options if it.get("properties")), None)):
        simple["properties"] = {
            name: _simple([it], root, depth - 1) for name, it in shape["properties"].items()
        }
        if required := [name for name in shape.get("required", ()) if name in shape["properties"]]:
            simple["required"] = required
    return simple

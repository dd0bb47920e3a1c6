"""Turn the words of a typed command into a tool's arguments, guided by its JSON schema."""

import json
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import product
from typing import Any

from ponderbot.definition import Tool, ToolError
from ponderbot.types import Json
from tools.core.phrases import phrase
from tools.core.words import NAMED, Word, split_words, strip_quotes

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
_NUMBER = re.compile(r"[+-]?([0-9]{1,100}(\.[0-9]{0,100})?|\.[0-9]{1,100})([eE][+-]?[0-9]{1,3})?")
_MAX_CHOICES_SHOWN = 30
_MAX_NAMES_TRIED = 10


def parse_arguments(tool: Tool, line: str) -> Json:
    """Parse the text that follows `/run TOOL`. The result still needs `tool.validate`."""
    line = line.strip()
    words = split_words(line)
    parsed = _parse(tool, words, lambda first, last: line[words[first].start : words[last].end], strip_quotes)
    return _refuse_unknown_names(tool, words, parsed)


def parse_words(tool: Tool, words: Sequence[str]) -> Json:
    """Parse arguments that a shell has already split and unquoted."""
    named = (NAMED.match(word) for word in words)
    parsed = [Word(n[1], w[n.end() :]) if n else Word(None, w) for w, n in zip(words, named, strict=True)]
    arguments = _parse(tool, parsed, lambda first, last: " ".join(words[first : last + 1]), str)
    return _refuse_unknown_names(tool, parsed, arguments)


def usage(tool: Tool) -> str:
    """Return a usage line, such as `scale <service: web|api> <replicas: 0..9> [wait=false: true|false]`."""
    parts = [tool.name]
    for name, schema in _schemas(tool).items():
        hint = f": {hint}" if (hint := _type_hint(schema)) else ""
        if name in tool.parameters.get("required", ()):
            parts.append(f"<{name}{hint}>")
        else:
            default = "" if schema.get("default") in (None, "") else f"={as_text(schema['default'])}"
            parts.append(f"[{name}{default}{hint}]")
    return " ".join(" ".join(parts).split())


def convert(text: str, schema: Json) -> Any:
    """Convert text to the schema's type. Text that does not fit is returned, for validation to refuse."""
    kind = schema.get("type")
    if choices := schema.get("enum"):
        matches = [choice for choice in choices if as_text(choice).casefold() == text.casefold()]
        if len(matches) == 1:
            return matches[0]
    if kind == "string":
        return text
    if kind == "boolean":
        return _BOOLEANS.get(text.lower(), text)
    if kind in ("integer", "number"):
        return _parse_number(text, whole=kind == "integer")
    if kind == "array" and not text.startswith("["):
        return [convert(item.strip(), schema.get("items", {})) for item in text.split(",") if item.strip()]
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def _parse_number(text: str, whole: bool) -> int | float | str:
    if not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text)):
        return text
    if text.lstrip("+-").isdigit():
        return int(text)
    return number if not whole else int(number) if number.is_integer() else text


def _schemas(tool: Tool) -> dict[str, Json]:
    """Return each parameter's schema in positional order, which puts the required ones first."""
    properties, required = tool.parameters.get("properties", {}), tool.parameters.get("required", ())
    names = sorted(properties, key=lambda name: name not in required)
    return {name: _flatten(properties[name], tool.parameters.get("$defs", {})) for name in names}


def _flatten(schema: object, definitions: Json, depth: int = 4) -> Json:
    """Return the schema with its reference followed and `null` taken out of its alternatives."""
    if not isinstance(schema, dict) or not depth:
        return {}
    inner = definitions.get(str(schema.get("$ref")).rpartition("/")[2])
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        others = [option for option in alternatives if option != {"type": "null"}]
        inner = others[0] if len(others) == 1 else None
    flat = _flatten(inner, definitions, depth - 1) | schema
    if isinstance(flat.get("type"), list):
        kinds = [kind for kind in flat["type"] if kind != "null"]
        flat["type"] = kinds[0] if len(kinds) == 1 else None
    if "items" in schema:
        flat["items"] = _flatten(schema["items"], definitions, depth - 1)
    return flat


def _parse(
    tool: Tool,
    words: list[Word],
    original_text: Callable[[int, int], str],
    remove_quotes: Callable[[str], str],
) -> Json:
    """Parse the words. If only a text is required, it is everything between the `name=value` options."""
    schemas = _schemas(tool)
    name, schema = next(iter(schemas.items()), ("", {}))
    plain = [at for at, word in enumerate(words) if word.name == name or word.name not in schemas]
    takes_text = schema.get("type") == "string" and ("enum" not in schema or len(schemas) == 1)
    if not plain or not takes_text or len(tool.parameters.get("required", ())) > 1:
        return _bind(tool, words)
    first, last = plain[0], plain[-1]
    text = Word(name, remove_quotes(original_text(first, last).removeprefix(f"{name}=")))
    whole = _bind(tool, [*words[:first], text, *words[last + 1 :]])
    # In `logs web 50` and `wikipedia "Ada Lovelace" fr` the later words are positional after all.
    if len(schemas) > 1 and (words[first].quoted or not _is_valid(tool, whole)):
        with suppress(ToolError):
            separate = _bind(tool, words)
            if _is_valid(tool, separate) or not _is_valid(tool, whole):
                return separate
    return whole


def _is_valid(tool: Tool, arguments: Json) -> bool:
    return _complaint(tool, arguments) is None


def _complaint(tool: Tool, arguments: Json) -> str | None:
    try:
        tool.validate(arguments)
    except ToolError as error:
        return str(error)
    return None


def _refuse_unknown_names(tool: Tool, words: list[Word], arguments: Json) -> Json:
    """Return the arguments, unless one is invalid only because a mistyped `name=value` became its value."""
    schemas = _schemas(tool)
    unknown = [word for word in words if word.name and word.name not in schemas][:_MAX_NAMES_TRIED]
    if not unknown or not (complaint := _complaint(tool, arguments)):
        return arguments
    for word, (parameter, value) in product(unknown, arguments.items()):
        is_refused = isinstance(value, str) and f"{word.name}=" in value and parameter in complaint
        if not is_refused or "=" in complaint.replace(value, ""):  # A pattern with "=" asks for such a word.
            continue
        try:
            without = _bind(tool, [other for other in words if other is not word])
        except ToolError:
            continue
        if _complaint(tool, without) != complaint:
            raise _no_parameter(str(word.name), schemas)
    return arguments


def _no_parameter(name: str, schemas: dict[str, Json]) -> ToolError:
    if near := get_close_matches(name, schemas, 1, 0.75):
        return ToolError(
            phrase("There is no parameter {name}. Did you mean {nearest}?", name=name, nearest=near[0])
        )
    return ToolError(phrase("There is no parameter {name}.", name=name[:80]))


def _bind(tool: Tool, words: list[Word]) -> Json:
    schemas = _schemas(tool)
    arguments: Json = {}
    positional = []
    for word in words:
        if word.unclosed:
            raise ToolError(phrase("A quote is not closed."))
        if word.name in arguments:
            raise ToolError(phrase("{name} is given twice.", name=word.name))
        if word.name in schemas:
            arguments[word.name] = convert(word.value, schemas[word.name])
        elif word.name and get_close_matches(word.name, schemas, 1, 0.75):
            raise _no_parameter(word.name, schemas)
        else:
            positional.append(f"{word.name}={word.value}" if word.name else word.value)
    free = [name for name in schemas if name not in arguments]
    if len(positional) > len(free):
        if not free or schemas[free[-1]].get("type") != "array":
            if unknown := [word.name for word in words if word.name and word.name not in schemas]:
                raise _no_parameter(unknown[-1], schemas)
            raise ToolError(
                phrase("Too many arguments, from {word} on.", word=repr(positional[len(free)][:80]))
            )
        last = free.pop()
        arguments[last] = [convert(item, schemas[last].get("items", {})) for item in positional[len(free) :]]
    return arguments | {n: convert(value, schemas[n]) for n, value in zip(free, positional, strict=False)}


def _type_hint(schema: Json) -> str:
    kind = schema.get("type")
    if choices := schema.get("enum"):
        return "|".join(map(as_text, choices[:_MAX_CHOICES_SHOWN])) + (
            "|…" if choices[_MAX_CHOICES_SHOWN:] else ""
        )
    if "maximum" in schema:
        return f"{schema.get('minimum', '')}..{schema['maximum']}"
    if kind == "array":
        return f"{_type_hint(schema.get('items', {})) or 'text'},…"
    return {"boolean": "true|false", "integer": kind, "number": kind, "object": "JSON"}.get(kind or "") or ""


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)

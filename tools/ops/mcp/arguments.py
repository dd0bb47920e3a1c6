"""Check the arguments of an MCP call, and give quoted values the types that the schema asks for."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from ponderbot.definition import ToolError
from ponderbot.types import Json
from tools.core.arguments import convert
from tools.core.schemas import expand_schemas, item_schemas, property_schemas, types_of

_PATTERN_SECONDS = 0.1
_MAX_PROBLEMS = 10


def _check_pattern(_: object, pattern: str, value: object, schema: object) -> Iterator[ValidationError]:
    r"""Match with `regex`, which reads JavaScript's `\p{L}`. A bad or slow pattern is left to the server."""
    with suppress(regex.error, TimeoutError):
        if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_SECONDS):
            yield ValidationError(f"{value!r} does not match {pattern!r}")


_Validator = validators.extend(Draft202012Validator, {"pattern": _check_pattern})  # type: ignore[no-untyped-call]


def argument_validator(schema: Json, parameters: Json) -> Callable[[Json], Json]:
    """Return the `validate` of a tool with this repaired schema and these parameters."""
    strict = _without_draft(schema)
    if parameters:  # Servers ignore a misspelt argument, which would run another call than the one approved.
        known = {name: {} for name in parameters} | strict["properties"]
        strict = {"additionalProperties": False} | strict | {"properties": known}
    checker = _Validator(strict, registry=Registry())  # With an empty registry, nothing is ever fetched.

    def validate(arguments: Json) -> Json:
        try:
            if checker.is_valid(arguments):
                return arguments
            converted: Json = _converted(arguments, [schema], schema)
            errors = list(checker.iter_errors(converted))[:_MAX_PROBLEMS]
        except Exception as error:
            raise ToolError(f"The MCP server's schema for this tool cannot be used: {error}") from None
        if errors:
            problems = (f"{'.'.join(map(str, e.path)) or 'arguments'}: {e.message[:500]}" for e in errors)
            raise ToolError("; ".join(problems))
        return converted

    return validate


def _without_draft(schema: Any) -> Any:
    """Leave out each `$schema`, at which jsonschema would change to that draft's own validator."""
    if isinstance(schema, dict):
        kept = (item for item in schema.items() if not (item[0] == "$schema" and isinstance(item[1], str)))
        return {key: _without_draft(value) for key, value in kept}
    return [*map(_without_draft, schema)] if isinstance(schema, list) else schema


def _converted(value: Any, schemas: list[Any], root: Json) -> Any:
    options = expand_schemas(schemas, root)
    if isinstance(value, str):
        value = _unquoted(value, types_of(options))
    if isinstance(value, list):
        return [_converted(it, item_schemas(options, at), root) for at, it in enumerate(value)]
    if isinstance(value, dict):
        return {
            key: _converted(it, property_schemas(options, key), root)
            for key, it in value.items()
            if not _means_not_given(key, it, options, root)
        }
    return value


def _unquoted(text: str, types: set[str]) -> Any:
    """Return the value that a text spells, unless a string is allowed. Validation refuses a wrong type."""
    if not types or "string" in types:
        return text
    word = text.strip()
    if "null" in types and word in ("null", "None"):
        return None
    for kind in ("integer", "number", "boolean"):
        if kind in types and not isinstance(value := convert(word, {"type": kind}), str):
            return value
    if word.startswith(("[", "{")):
        return convert(word, {})
    # With a comma, it could be one item or several.
    return [text] if "array" in types and word and "," not in word else text


def _means_not_given(key: str, value: Any, options: list[Json], root: Json) -> bool:
    """Tell whether a value is the null or empty string that models write for an optional parameter."""
    if value not in (None, "") or any(key in option.get("required", ()) for option in options):
        return False
    types = types_of(expand_schemas(property_schemas(options, key), root))
    return bool(types) and ("null" if value is None else "string") not in types

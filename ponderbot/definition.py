"""The `Tool` record, and the `@tool` decorator that makes one from a typed function."""

import asyncio
import contextlib
import hashlib
import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints, overload

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_json

from ponderbot.context import ToolContext
from ponderbot.result import ToolResult
from ponderbot.types import Json

Effect = Literal["read", "write"]
Approval = Literal["none", "confirm", "second-person"]
EVERYONE = "everyone"
OPS = "ops"
NAME = re.compile(r"\w{1,64}", re.ASCII)  # what model providers accept


class ToolError(Exception):
    """A failure whose text the model reads. The text should say what to do differently."""


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    parameters: Json  # a JSON schema of type object
    # Returns the arguments as they will run (JSON values, defaults filled in), or raises ToolError.
    validate: Callable[[Json], Json]
    run: Callable[[Json, ToolContext], Awaitable[str]]
    effect: Effect = "read"
    role: str = EVERYONE
    approval: Approval = "none"
    approvers: str = ""  # This role gives a second person's approval. By default it is `role`.
    ops: bool = False  # audited, and callable as /name
    untrusted: bool = False  # its result may hold text written by strangers
    seconds: float = 60
    definition: str = ""  # changes when what the tool does changes, which voids open approvals
    result_is_shown: bool = False  # Its result is noted under the answer, whatever the model says.
    group: str = ""  # This is the server, pack or file that it comes from. A built-in tool has none.
    saves_long_result: bool = True  # This is off for a tool that itself reads a saved file.
    may_repeat_arguments: bool = True  # If so, a URL in both its arguments and its result is not trusted.
    # This write acts later, so outside text in the history makes it need confirming.
    is_lasting: bool = False
    suspends: bool = False  # It makes its run wait for a person.

    @property
    def is_plain_read(self) -> bool:
        """Whether it is safe to run side by side with others, and with nobody present."""
        return self.effect == "read" and self.approval == "none" and not self.suspends


@dataclass(frozen=True, kw_only=True)
class FunctionTool(Tool):
    """A tool made by `@tool`. Calling it calls the function as it was written, with no checks."""

    function: Callable[..., Any]
    # Calls the function in this thread, with validated arguments. The result may be awaitable.
    invoke: Callable[[Json, ToolContext], Any]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


@overload
def tool(function: Callable[..., Any], /) -> FunctionTool: ...
@overload
def tool(
    *,
    effect: Effect = "read",
    role: str | None = None,
    approval: Approval | None = None,
    approvers: str | None = None,
    outside: bool = True,
    seconds: float = 60,
) -> Callable[[Callable[..., Any]], FunctionTool]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    effect: Effect = "read",
    role: str | None = None,
    approval: Approval | None = None,
    approvers: str | None = None,
    outside: bool = True,
    seconds: float = 60,
) -> FunctionTool | Callable[[Callable[..., Any]], FunctionTool]:
    """Make a tool: the signature gives its schema and the docstring its description.

    Args:
        effect: A "write" changes something, so it is never repeated after a crash.
        role: Who may call it. Default: everyone for a read, `ops` for a write.
        approval: Default: "none" for a read, "confirm" for a write, "second-person" with `approvers`.
        approvers: The role that gives a second person's approval. Default: `role`.
        outside: Pass False if no stranger's text can appear in the result.
        seconds: The time limit of one call.
    """
    writes = effect == "write"
    role = role or (OPS if writes else EVERYONE)
    approval = approval or ("second-person" if approvers else "confirm" if writes else "none")
    if effect not in ("read", "write") or approval not in ("none", "confirm", "second-person"):
        raise ValueError("effect is read or write; approval is none, confirm or second-person")
    if approvers and approval != "second-person":
        raise ValueError(f"approvers decide only if approval is second-person, and here it is {approval}")

    def build(function: Callable[..., Any]) -> FunctionTool:
        if not callable(function) or not NAME.fullmatch(getattr(function, "__name__", "")):
            raise TypeError("@tool takes its options by name, and marks a function with an ASCII name")
        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
        model, context_names = _signature(function, {p.arg_name: p.description for p in docstring.params})
        schema = schema_of(model)

        def invoke(arguments: Json, context: ToolContext) -> Any:
            parsed = model.model_validate(arguments)
            values = {field.alias or key: getattr(parsed, key) for key, field in model.model_fields.items()}
            return function(**values, **dict.fromkeys(context_names, context))

        async def run(arguments: Json, context: ToolContext) -> str:
            if inspect.iscoroutinefunction(function):
                result = await invoke(arguments, context)
            else:
                result = await asyncio.to_thread(invoke, arguments, context)
            if inspect.isawaitable(result):  # a coroutine function behind a plain decorator
                result = await result
            return result_text(result, context)

        return FunctionTool(
            function=function,
            invoke=invoke,
            name=function.__name__,
            description=(docstring.description or "").strip(),
            parameters=schema,
            validate=validator_for(model, schema),
            run=run,
            effect=effect,
            role=role,
            approval=approval,
            approvers=approvers or "",
            ops=writes or role != EVERYONE or approval != "none",
            untrusted=outside,
            seconds=seconds,
            definition=_fingerprint(function) if approval != "none" else "",
        )

    return build(function) if function else build


def result_text(result: object, context: ToolContext) -> str:
    """Return what the model reads of a function's result. Its files and sources go to the context."""
    if isinstance(result, ToolResult):
        for name, data in result.files.items():
            context.attach(name, data)
        for url, title in result.sources.items():
            context.cite(title, url)
        result = result.text
    return result if isinstance(result, str) else to_json(result, fallback=str).decode()


def _signature(
    function: Callable[..., Any], descriptions: dict[str, str | None]
) -> tuple[type[BaseModel], list[str]]:
    """Return a model of the function's parameters, and the names of those that take the context."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    context_names = []
    for number, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{function.__name__} cannot take {parameter}: a tool's arguments come by name")
        if (hint := hints.get(name)) == ToolContext | None or ToolContext in getattr(hint, "__mro__", ()):
            context_names.append(name)
            continue
        default = ... if parameter.default is parameter.empty else parameter.default
        described: dict[str, Any] = {"description": descriptions[name]} if descriptions.get(name) else {}
        # Aliases let a parameter be called `json`, `schema` or `copy`, which BaseModel has taken.
        fields[f"p{number}"] = hints.get(name, str), Field(default, alias=name, **described)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
    return create_model(function.__name__, __config__=config, **fields), context_names


def _fingerprint(function: Callable[..., Any]) -> str:
    source = function.__name__
    with contextlib.suppress(OSError, TypeError):
        source = inspect.getsource(function)
    return hashlib.sha256(source.encode()).hexdigest()


def schema_of(model: type[BaseModel]) -> Json:
    """Return the model's JSON schema without titles and nulls, which cost tokens and say nothing."""
    schema = model.model_json_schema()
    for noise in ("title", "additionalProperties"):
        schema.pop(noise, None)
    for part in schema["properties"].values():
        part.pop("title", None)
        if part.get("default", "") in ("", None):
            kinds = [kind for kind in part.get("anyOf", ()) if kind != {"type": "null"}]
            if "default" in part and len(kinds) == 1:
                del part["anyOf"]
                part.update(kinds[0])
            part.pop("default", None)
    return schema


def validator_for(model: type[BaseModel], schema: Json) -> Callable[[Json], Json]:
    properties, required = schema["properties"], schema.get("required", ())

    def is_left_out(name: str, value: Any) -> bool:
        """Tell whether a value means "not given". Models write null or an empty string for that."""
        takes = properties.get(name, {})
        if value is None:
            return name not in required and {"type": "null"} not in takes.get("anyOf", ())
        return value == "" and name not in required and (takes.get("type") != "string" or "enum" in takes)

    def validate(arguments: Json) -> Json:
        given = {
            name: _match_choice(value, properties.get(name, {}).get("enum", ()))
            for name, value in arguments.items()
            if not is_left_out(name, value)
        }
        try:
            return model.model_validate(given).model_dump(mode="json", by_alias=True)
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10]]
            if given.keys() - properties.keys():
                problems.append(f"the parameters are: {', '.join(properties) or 'none'}")
            raise ToolError("; ".join(problems)) from None

    return validate


def _match_choice(value: Any, choices: Sequence[Any]) -> Any:
    """Return the one choice that differs from the value only in case, spaces or type, or the value."""
    alike = [choice for choice in choices if str(choice).casefold() == str(value).strip().casefold()]
    return alike[0] if len(alike) == 1 else value

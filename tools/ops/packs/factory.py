"""Make a pack's tools, either from a command or from a function."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ponderbot.context import ToolContext
from ponderbot.definition import Tool, ToolError
from ponderbot.types import Json
from tools.ops.commands import TIMEOUT_MARGIN_SECONDS
from tools.ops.fields import fingerprint
from tools.ops.output import MaskFunction, OutputBuffer
from tools.ops.pack_settings import Pack, WritablePack
from tools.ops.parameters import Parameter, check_arguments, schema_for
from tools.ops.settings import CommandSettings


def pack_command(pack: WritablePack, *, write: bool = False, **fields: Any) -> CommandSettings:
    """Return a command with the pack's roles and limits, checked like one that an operator declares."""
    return CommandSettings(
        effect="write" if write else "read",
        role=pack.write_role if write else pack.role,
        approval=pack.approval if write else "none",
        approvers=pack.approvers if write else None,
        timeout_seconds=pack.timeout_seconds,
        output_characters=pack.output_characters,
        **fields,
    )


def read_only_tool(
    name: str,
    description: str,
    read: Callable[..., Awaitable[str]],
    pack: Pack,
    mask: MaskFunction,
    /,
    **params: Parameter,
) -> Tool:
    """Make a tool of `read`, which gets the call's context too if it has a parameter of that name."""
    takes_context = "context" in inspect.signature(read).parameters

    async def run(arguments: Json, context: ToolContext) -> str:
        try:
            text = await read(
                **check_arguments(params, arguments), **({"context": context} if takes_context else {})
            )
        except ToolError as error:
            raise ToolError(await OutputBuffer(pack.output_characters, mask, str(error)).text()) from None
        return await OutputBuffer(pack.output_characters, mask, text).text()

    return Tool(
        name=name,
        description=description,
        parameters=schema_for(params),
        validate=partial(check_arguments, params),
        run=run,
        role=pack.role,
        ops=True,
        untrusted=True,
        seconds=pack.timeout_seconds + TIMEOUT_MARGIN_SECONDS,
        definition=fingerprint(pack, name),
    )


def write_tool(
    name: str,
    description: str,
    write: Callable[..., Awaitable[str]],
    pack: WritablePack,
    /,
    **params: Parameter,
) -> Tool:
    """Make a tool of `write`, which gets the call's context and then its arguments."""
    return Tool(
        name=name,
        description=description,
        parameters=schema_for(params),
        validate=partial(check_arguments, params),
        run=lambda arguments, context: write(context, **check_arguments(params, arguments)),
        effect="write",
        role=pack.write_role,
        approval=pack.approval,
        approvers=pack.approvers or "",
        ops=True,
        untrusted=True,
        seconds=2 * pack.timeout_seconds + TIMEOUT_MARGIN_SECONDS,  # It may read before it writes.
        definition=fingerprint(pack, name),
    )


def count_parameter(default: int, maximum: int) -> Parameter:
    return Parameter(type="integer", min=1, max=maximum, default=default)

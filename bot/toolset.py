"""All the tools of an installation, under names that do not clash."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bot.commands.grammar import COMMANDS, suggestion
from bot.memory.tools import MEMORY_TOOLS
from bot.secrets import Mask
from bot.settings.load import Loaded
from tools.definition import Tool
from tools.ops.registry import open_ops_tools
from tools.registry import open_tools
from tools.settings import BUILT_IN
from tools.table import SettingsError


@asynccontextmanager
async def open_toolset(loaded: Loaded) -> AsyncIterator[dict[str, Tool]]:
    settings, mask = loaded.settings, Mask(loaded.secrets)
    async with AsyncExitStack() as stack:
        try:
            general = await stack.enter_async_context(open_tools(settings.tools, loaded.folder))
        except SettingsError as error:  # it quotes whatever a custom tool's file raised
            raise SettingsError(mask(str(error))) from None
        ops = await stack.enter_async_context(
            open_ops_tools(settings.commands, settings.packs, settings.mcp, loaded.folder, mask)
        )
        tools = {tool.name: tool for tool in MEMORY_TOOLS if tool.name in settings.tools.enabled}
        taken = {*COMMANDS, *(tool.name for tool in MEMORY_TOOLS)}
        for tool in (*general, *ops):
            if tool.name in tools or tool.name.lower() in taken or (tool in ops and tool.name in BUILT_IN):
                key = f"commands.{tool.name}" if tool.name in settings.commands else f"The tool {tool.name}"
                raise SettingsError(
                    f"{key} would shadow a built-in command or another tool: give it another name."
                )
            tools[tool.name] = tool
        for room, channel in settings.channels.items():
            for name in set(channel.tools or ()) - tools.keys():
                if not any(name.startswith(server) for server in settings.mcp):  # which may be down just now
                    raise SettingsError(
                        f"channels.{room}.tools names {name}, which is no tool.{suggestion(name, tools)}"
                    )
        yield tools

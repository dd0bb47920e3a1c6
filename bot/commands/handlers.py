"""Who carries out each command. A handler returns an ending, or the Markdown of its reply."""

from collections.abc import Awaitable, Callable, Mapping

from bot.agent.task import Ending
from bot.commands import asking, control, operating, personal, scheduling, typed
from bot.commands.grammar import COMMANDS, suggestion
from bot.ops import alerts
from bot.replies.literal import code
from bot.runs.run import Run
from bot.text import shorten


async def _help(run: Run, _: str) -> str:
    lines = (
        f"- {code(f'/{name} {command.takes}'.strip())}: {command.about}" for name, command in COMMANDS.items()
    )
    return (
        "Ask me anything. I can use tools, and I show my steps under the answer.\n\n"
        + "\n".join(lines)
        + "\n\nA command can start with `!` too, for apps that keep the slash to themselves."
    )


async def _unknown(run: Run, word: str) -> Ending:
    known = [*COMMANDS, *(tool.name for tool in run.tools if tool.ops)]
    hint = f" Did you mean /run {word}?" if word in run.tools_here else suggestion(word, known, "/")
    return Ending(
        status="failed", error=f"There is no command /{shorten(word, 100)}.{hint} /help lists them."
    )


async def _notice(run: Run, text: str) -> Ending:
    return Ending(status="failed", error=text)


HANDLERS: Mapping[str, Callable[[Run, str], Awaitable[Ending | str]]] = {
    "ask": asking.ask,
    "help": _help,
    "stop": control.stop,
    "reset": personal.reset,
    "run": typed.run_tool,
    "tools": typed.list_tools,
    "memory": personal.memory,
    "remember": personal.remember,
    "forget": personal.forget,
    "timezone": personal.time_zone,
    "usage": personal.usage,
    "schedule": scheduling.schedule,
    "approvals": operating.approvals,
    "audit": operating.audit,
    "pause": operating.pause,
    "resume": operating.resume,
    # Nobody can type these.
    "unknown": _unknown,
    "notice": _notice,
    "click": control.click,
    "alert": alerts.handle,
}

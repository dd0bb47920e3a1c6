"""`ponder chat`, which reads messages from the keyboard until the person leaves."""

import asyncio
import os
import shlex
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from adapters.cli.talk import Options, confirm_at_keyboard, open_session, send
from adapters.terminal.keyboard import Keyboard
from adapters.terminal.local_files import STANDARD_INPUT, CannotAttach
from adapters.terminal.screen import Screen
from bot.core.tasks import in_background

if TYPE_CHECKING:  # See talk.py.
    from adapters.terminal.session import Session

# The terminal handles these itself, so they are not in the table of chat commands.
ATTACH, LEAVE = "attach", ("/exit", "/quit")


def _attach(session: "Session", typed: str) -> None:
    """Attach files to the next message. A terminal quotes or escapes the path of a file dropped on it."""
    try:
        paths = [typed] if os.path.lexists(os.path.expanduser(typed)) else shlex.split(typed)  # noqa: PTH111
        if not paths or STANDARD_INPUT in paths:
            raise CannotAttach("Say which files: /attach PATH…")
        session.attach(paths)
    except ValueError:
        session.screen.say("There is no such file, or a quote in the path is not closed.")
    except CannotAttach as error:
        session.screen.say(str(error))
    else:
        session.screen.say(f"With your next message: {', '.join(file.name for file in session.attached)}")


async def _next_line(screen: Screen, keyboard: Keyboard) -> str | None:
    with screen.typing():
        return await keyboard.line("› ", is_message=True)


async def _set_up_editor(session: "Session", keyboard: Keyboard) -> None:
    from adapters.terminal.editor import CommandCompleter, SharedHistory, line_editor

    commands, tools = await session.offered()
    own = {ATTACH: "Attach files to your next message", "exit": "Leave"}
    history = SharedHistory(session.history.lines, session.history.add)
    keyboard.editor = line_editor(history, CommandCompleter(own | commands, tools))


async def chat(paths: Sequence[str], options: Options) -> int:
    keyboard = Keyboard()
    async with open_session(options, paths) as session, AsyncExitStack() as stack:
        if options.local:  # The model reads its instructions while the person types.
            await stack.enter_async_context(in_background(asyncio.create_task(session.warm_up())))
        if keyboard.is_live:
            await _set_up_editor(session, keyboard)
            session.screen.say(
                "Ask me anything. /help lists commands, Tab completes them, /attach adds files, "
                "Ctrl-C stops an answer, Ctrl-D leaves."
            )
        while (line := await _next_line(session.screen, keyboard)) is not None:
            if line.strip() in LEAVE:
                break
            command, _, rest = line.strip().partition(" ")
            if command == f"/{ATTACH}" and not session.has_command(ATTACH):
                _attach(session, rest.strip())
            elif command:
                journal = await send(session, line, confirm_at_keyboard(session.screen, keyboard))
                session.name_unsaved_files(journal)
                if journal.can_continue:
                    session.screen.say("/continue goes on from here.")
                session.screen.write("\n")
        if session.is_asking:  # Its question ends with this process.
            await session.stop()
    return 0

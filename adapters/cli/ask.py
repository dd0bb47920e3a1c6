"""`ponder ask`, `run` and `tools`, which send one message and exit."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.cli.talk import Options, confirm_at_keyboard, open_session, send
from adapters.terminal.keyboard import Keyboard
from adapters.terminal.local_files import STANDARD_INPUT, has_unread_input
from ponderbot.types import Json

if TYPE_CHECKING:  # See talk.py.
    from adapters.terminal.session import Confirm, Session
    from bot.journal.view import JournalView


def _as_json(journal: "JournalView") -> Json:
    """Return the run with the names that its files got in the folder."""
    run = journal.as_json()
    run["files"] = [
        {"name": Path(path).name or file.name, "bytes": file.size}
        for path, file in journal.files
        if not file.failure
    ]
    return run


async def _finish(session: "Session", journal: "JournalView", options: Options, if_waiting: str) -> int:
    """Print the run as JSON if that was asked for, and return the exit status."""
    session.name_unsaved_files(journal)
    if options.as_json:
        print(json.dumps(_as_json(await session.with_whole_results(journal))), flush=True)
    elif not journal.is_finished:
        session.screen.show_card()
        session.screen.say(if_waiting)
    elif journal.can_continue and options.conversation:
        session.screen.say("To go on, ask /continue in the same conversation.")
    if not journal.is_finished:  # Its card ends with this process.
        await session.stop()
    is_answered = journal.result and journal.result.status == "answered"
    return 0 if is_answered and not any(file.failure for _, file in journal.files) else 1


def _confirm_if_live(session: "Session", keyboard: Keyboard) -> "Confirm | None":
    return confirm_at_keyboard(session.screen, keyboard) if keyboard.is_live else None


async def ask(question: str, paths: Sequence[str], options: Options) -> int:
    keyboard = Keyboard()
    async with open_session(options, paths) as session:
        confirm = _confirm_if_live(session, keyboard)
        if not keyboard.is_live:
            session.forbid_questions()
        if options.local:  # The first reading takes minutes, which must not count against the run's time.
            await session.warm_up()
        journal = await send(session, question, confirm)
        while session.is_asking and not journal.is_finished:
            with session.screen.typing():
                line = await keyboard.line("› ")
            if line is None:
                await session.stop()
                return 1
            if line.strip():
                journal = await send(session, line, confirm)
        if STANDARD_INPUT not in paths and has_unread_input():
            session.screen.say("Standard input was not read. --file - attaches it.")
        return await _finish(session, journal, options, "Not run: there is no terminal to confirm it at.")


async def run_tool(
    tool: str, words: Sequence[str], paths: Sequence[str], options: Options, *, yes: bool
) -> int:
    async def agree() -> tuple[bool, str]:
        return True, ""

    keyboard = Keyboard()
    async with open_session(options, paths, needs_model=False) as session:
        confirm = agree if yes else _confirm_if_live(session, keyboard)
        journal = await send(session, " ".join(["/run", tool, *words]), confirm, words)
        return await _finish(session, journal, options, "Not run: pass --yes to confirm it.")


async def list_tools(options: Options) -> int:
    async with open_session(options, needs_model=False) as session:
        return await _finish(session, await session.send("/tools"), options, "")

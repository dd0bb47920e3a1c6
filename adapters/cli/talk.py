"""Open a session in the terminal and send messages in it, for `chat.py` and `ask.py`.

These three import the app only once a local model has begun to load, since both take seconds.
"""

import asyncio
import gc
import importlib
import re
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.cli.wiring import start, start_model, terminal_user
from adapters.common.extras import without_extras
from adapters.terminal.keyboard import Keyboard
from adapters.terminal.output import OutputFolder
from adapters.terminal.platform import TerminalPlatform
from adapters.terminal.screen import Screen
from bot.features.indexing.local_sources import with_folders

if TYPE_CHECKING:
    from adapters.terminal.session import Confirm, Session
    from bot.journal.view import JournalView

DENIAL = re.compile(r"(?:no?|deny)[\s,:]+(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Options:
    user: str | None = None
    conversation: str | None = None
    local: bool = False
    as_json: bool = False
    verbose: bool = False
    debug: bool = False
    output: Path | None = None
    knowledge: Sequence[Path] = ()


@asynccontextmanager
async def open_session(
    options: Options, paths: Sequence[str] = (), *, needs_model: bool = True
) -> AsyncIterator["Session"]:
    user = terminal_user(options.user)
    config = start("debug" if options.debug else None, quiet=not options.verbose)
    config = with_folders(config, options.knowledge)
    steps = needs_model and (options.verbose or not options.as_json)
    screen = Screen(steps=steps, replies=not options.as_json, verbose=options.verbose)
    platform = TerminalPlatform(screen, OutputFolder(options.output) if options.output else None)
    # A wrong path is reported before a server or a model is started.
    attached = platform.files.attach(paths, config.settings.limits.file_megabytes)
    async with start_model(config, screen, local=options.local) as loading:
        await asyncio.to_thread(_import_app, needs_model)
        from adapters.cli.terminal_app import open_terminal_app

        opening = open_terminal_app(
            config, platform, user, options.conversation, loading, needs_model=needs_model
        )
        async with opening as session:
            session.attached += attached
            yield session


def _import_app(needs_model: bool) -> None:
    with without_extras():
        importlib.import_module("adapters.cli.terminal_app")
        if needs_model:
            importlib.import_module("bot.llm.endpoint")
    gc.freeze()  # What was imported stays, and scanning it would delay the exit.


def confirm_at_keyboard(screen: Screen, keyboard: Keyboard) -> "Confirm":
    async def confirm() -> tuple[bool, str]:
        screen.show_card()
        with screen.typing():
            line = (await keyboard.line("Approve? [y/N, or n REASON] ") or "").strip()
        denial = DENIAL.fullmatch(line)
        return line.lower() in ("y", "yes", "approve"), denial[1] if denial else ""

    return confirm


async def send(
    session: "Session", text: str, confirm: "Confirm | None", words: Sequence[str] = ()
) -> "JournalView":
    """Send a message. The first Ctrl-C stops its run, and a second one the program."""
    loop, stopping = asyncio.get_running_loop(), set()
    before = signal.getsignal(signal.SIGINT)

    def interrupted(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        stopping.add(asyncio.run_coroutine_threadsafe(session.stop(), loop))

    signal.signal(signal.SIGINT, interrupted)
    try:
        return await session.send(text, words, confirm)
    finally:
        signal.signal(signal.SIGINT, before)

"""`ponder web`, which serves the chat and the console to one person on their own machine."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from adapters.cli.indexing import sync_before_questions
from adapters.cli.talk import Options
from adapters.cli.wiring import start, start_model, terminal_user
from adapters.http.server import ReplaceableRoutes, serving
from adapters.terminal.platform import TerminalPlatform
from adapters.terminal.screen import Screen
from adapters.terminal.spec import TERMINAL
from adapters.web import WEB
from adapters.web.chat.listener import CHAT, ChatListener
from adapters.web.chat.platform import WebPlatform
from adapters.web.console.routes import SECTIONS, console_routes
from adapters.web.site import Site
from bot.access.sessions import LINK_SECONDS, Session, Sessions
from bot.app.connections import open_app_on
from bot.app.root import App
from bot.app.stores import connect_store
from bot.app.tracing import tracing
from bot.app.warm_up import warm_up
from bot.core.i18n import phrase
from bot.core.messages import Message, Place
from bot.core.secrets import Mask
from bot.features.indexing.indexer import Indexer
from bot.features.indexing.local_sources import with_folders
from bot.intake.sink import LastingSink
from bot.queue.engine import open_queue
from bot.settings.load import Config
from tools.core.config import SettingsError

HOST = "127.0.0.1"
REMEDY = phrase("For a sign-in link, run: ponder web --link")


@dataclass(frozen=True)
class Served:
    app: App
    worker: asyncio.Task[None]  # It ends only if it fails.
    link: str


async def web(options: Options, port: int) -> int:
    config = with_folders(start("debug" if options.debug else None, quiet=True), options.knowledge)
    async with serving_chat(config, terminal_user(options.user), port, local=options.local) as served:
        print(f"Open this link within {LINK_SECONDS // 60} minutes. It signs you in, once:")
        print(f"\n    {served.link}\n")
        print("Ctrl-C stops Ponder. An unfinished run goes on at the next start.", flush=True)
        await asyncio.shield(served.worker)
    return 0


async def print_link(user: str | None, port: int) -> int:
    async with connect_store(start(quiet=True).settings) as store:
        print(await Sessions(store).new_link(_origin(port), _session(terminal_user(user))))
    return 0


@asynccontextmanager
async def serving_chat(config: Config, user: str, port: int, *, local: bool = False) -> AsyncIterator[Served]:
    """Serve the pages. Their queue is the user's own and outlives the process, so a restart loses no run."""
    config, session, screen = _with_terminal_rights(config, user), _session(user), Screen()
    async with tracing(config.mask), AsyncExitStack() as stack:
        enter = stack.enter_async_context
        store = await enter(connect_store(config.settings))
        queue = await enter(open_queue(store, f"{WEB}-{user}"))
        platform = WebPlatform(
            store, session.person, config.settings.memory.retention_days, Mask(config.secrets)
        )
        # The terminal vouches for the person.
        platforms = {WEB: platform, TERMINAL: TerminalPlatform(screen)}
        loading = await enter(start_model(config, screen, local=local))
        app = await enter(open_app_on(queue, config, platforms, "required", loading))
        if config.settings.knowledge:
            await sync_before_questions(Indexer(config, app.library, app.searcher, {}))
        chat = ChatListener(platform, LastingSink(store, lambda: app.intake, {}), config.settings.limits)
        site = Site(_origin(port), app, [CHAT, *SECTIONS], REMEDY, owner=session.person)
        routes = site.routes([*chat.routes(), *console_routes(app)])
        try:
            await enter(
                serving(f"{HOST}:{port}", queue.lanes, app.suspensions, routes, ReplaceableRoutes(), {})
            )
        except SettingsError:
            raise SettingsError(
                f"Cannot listen on port {port}. Choose another with --port. "
                "If Ponder is running there, `ponder web --link` prints a sign-in link."
            ) from None
        worker = await enter(app.working())
        if local:
            who = {"sender": session.person, "place": session.place, "conversation": session.place.channel_id}
            stack.callback(
                asyncio.create_task(warm_up(app, Message(id="", sent_at=time.time(), **who))).cancel
            )
        yield Served(app, worker, await app.sessions.new_link(_origin(port), session))


def _origin(port: int) -> str:
    return f"http://{HOST}:{port}".removesuffix(":80")


def _session(user: str) -> Session:
    return Session(person=f"{TERMINAL}:{user}", place=Place(platform=WEB, channel=user, private=True))


def _with_terminal_rights(config: Config, user: str) -> Config:
    """Let what the settings say of the channel terminal:NAME hold in web:NAME too."""
    settings, terminal, chat = config.settings, f"{TERMINAL}:{user}", f"{WEB}:{user}"
    channels = {chat: settings.channel(terminal), **settings.channels}
    roles = {
        name: role.model_copy(update={"channels": (*role.channels, chat)})
        if terminal in role.channels
        else role
        for name, role in settings.roles.items()
    }
    return replace(config, settings=settings.model_copy(update={"channels": channels, "roles": roles}))

"""One process of a deployment: the listeners, the port and the worker, whichever of them it has.

Those, and the connections to Redis and the platforms, last as long as the process. All else is built from
the settings by `Process._use`, at the start and again at each reload.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from adapters.cli.reloading import Reloader
from adapters.cli.trial import try_in_child
from adapters.cli.wiring import read_settings
from adapters.http.alerts import alert_routes
from adapters.http.server import ReplaceableRoutes, serving
from adapters.http.webhooks import webhook_routes
from adapters.platforms import check_for_serving, check_for_working, configured_platforms
from bot.app.connections import ModelUse, open_app_on
from bot.app.disk_reserve import keep_reserve
from bot.app.generations import Generations
from bot.app.quarantine import Verdict
from bot.app.root import App
from bot.app.stores import connect_store
from bot.core.platform import Platform
from bot.core.tasks import in_background
from bot.features.console.feature import HOW_TO_SIGN_IN
from bot.features.indexing.background import syncing
from bot.features.indexing.indexer import Indexer
from bot.features.webhooks.receiving import Receiver
from bot.intake.admission import Intake
from bot.intake.sink import LastingSink
from bot.local.server import data_folder
from bot.queue.engine import Queue, open_queue
from bot.queue.lanes import Lease
from bot.settings.load import Config
from bot.store.connection import open_store
from bot.store.health import watch_evictions, watch_writes
from tools.custom.imports import importing_anew

log = logging.getLogger(__name__)


def _routes(app: App, intake: Intake) -> list[web.RouteDef]:
    """Return the routes that follow from the settings."""
    settings = app.settings
    routes = webhook_routes(settings.webhooks, Receiver(intake, app.mask))
    routes += alert_routes(settings.alerts, intake, app.mask) if settings.alerts else []
    if settings.web.url:  # These come last, since they answer every path that is left.
        from adapters.web.console.routes import SECTIONS, console_routes
        from adapters.web.site import Site

        routes += Site(settings.web.url, app, SECTIONS, HOW_TO_SIGN_IN).routes(console_routes(app))
    return routes


class Process:
    """The parts of one process. `read` reads the settings, and `adopt` applies the global ones."""

    _queue: Queue
    _intake_queue: Queue  # It has its own connections, so that a busy worker cannot delay an acknowledgement.
    _intake: Intake

    def __init__(
        self,
        config: Config,
        listen: bool,
        work: bool,
        read: Callable[[], Config],
        adopt: Callable[[Config], None],
    ) -> None:
        self._config, self._listens, self._works, self._adopt = config, listen, work, adopt
        self._check = check_for_serving if listen else check_for_working
        self._generations, self._routes = Generations(), ReplaceableRoutes()
        self._platforms: dict[str, Platform] = {}
        self._background = AsyncExitStack()
        self.reloader = Reloader(
            "serve" if listen else "worker", config, self._generations, read, self._reload
        )
        self.tasks: list[asyncio.Task[None]] = []  # None of them ends unless it fails.

    @property
    def app(self) -> App:
        return self._generations.app

    async def start(self, stack: AsyncExitStack) -> None:
        settings, enter = self._config.settings, stack.enter_async_context
        self._check(settings)
        specs = configured_platforms(settings)
        self._platforms = platforms = {spec.name: await enter(spec.connect()) for spec in specs}
        store = await enter(connect_store(settings))
        watchers = [watch_writes(store), watch_evictions(store)]
        if not settings.server.redis_url:
            watchers.append(keep_reserve(data_folder(settings.server.data_dir), store))
        await enter(in_background(*map(asyncio.create_task, watchers)))
        self._queue = await enter(open_queue(store))
        listeners = {}
        if self._listens:
            self._intake_queue = await enter(open_queue(await enter(open_store(store.url))))
            sink = LastingSink(self._intake_queue.store, lambda: self._intake, platforms)
            listeners = {spec.name: spec.listener(platforms[spec.name], sink) for spec in specs}
        stack.push_async_callback(self._generations.close)
        await self._use(self._config, "optional")
        if settings.server.http:
            routes = [route for listener in listeners.values() for route in listener.routes()]
            checks = {name: it.ready for name, it in listeners.items()} | {
                "running": lambda: bool(self.tasks)
            }
            lanes, suspensions = self._queue.lanes, self.app.suspensions
            await enter(serving(settings.server.http, lanes, suspensions, routes, self._routes, checks))
        if self._works:
            self.tasks.append(await enter(self._generations.working(self._try_in_child)))
        await enter(self._background)
        await self._restart_background()
        await enter(self.reloader.taking_requests())
        listening = [asyncio.create_task(listener.listen()) for listener in listeners.values()]
        self.tasks += listening
        stack.push_async_callback(self._stop_listening, listening)
        log.info("Ponder is %s for %s", "listening" if self._listens else "working", " and ".join(platforms))

    async def _try_in_child(self, lease: Lease) -> Verdict:
        return await try_in_child(lease, self._config)

    async def _stop_listening(self, listening: list[asyncio.Task[None]]) -> None:
        self.tasks = []
        for task in listening:
            task.cancel()
        await asyncio.gather(*listening, return_exceptions=True)

    async def _use(self, config: Config, model: ModelUse) -> None:
        """Build all that follows from the settings, and switch to it in one step."""

        def prepare(app: App) -> None:
            if self._listens:
                intake = app.build_intake(self._intake_queue)
                self._routes.replace(_routes(app, intake))
                self._intake = intake
            self._config = config

        opening = open_app_on(self._queue, config, self._platforms, model if self._works else "none")
        await self._generations.replace(opening, prepare)

    async def _reload(self, config: Config) -> None:
        self._check(config.settings)
        self._adopt(config)
        try:
            with importing_anew():
                await self._use(config, "required" if self.app.agent else "optional")
        except Exception:
            self._adopt(self._config)
            raise
        await self._restart_background()

    async def _restart_background(self) -> None:
        await self._background.aclose()
        app, enter = self.app, self._background.enter_async_context
        if self._works and app.settings.knowledge:
            await enter(app.searcher.kept_warm())
        if self._works:
            await enter(syncing(Indexer(self._config, app.library, app.searcher, self._platforms)))


@asynccontextmanager
async def deployed(
    config: Config,
    *,
    listen: bool,
    work: bool,
    read: Callable[[], Config] = read_settings,
    adopt: Callable[[Config], None] = lambda config: None,
) -> AsyncIterator[Process]:
    """Start a process. On leaving, the listeners stop first, and then the worker drains."""
    process = Process(config, listen, work, read, adopt)
    async with AsyncExitStack() as stack:
        await process.start(stack)
        yield process

"""Replace a process's App while it runs. Work finishes on the App that it began on."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from bot.app.quarantine import Trial
from bot.app.root import App
from bot.app.tracing import tracing
from bot.queue.engine import QueueTask
from bot.queue.lanes import Lease

Opening = AbstractAsyncContextManager[App]


@dataclass(eq=False)
class _Generation:
    """An App, which stays open while it has users. Being the current one counts as a use."""

    app: App
    users: int = 1
    is_unused: asyncio.Event = field(default_factory=asyncio.Event)

    def release(self) -> None:
        self.users -= 1
        if not self.users:
            self.is_unused.set()


class Generations:
    def __init__(self) -> None:
        self._open: list[_Generation] = []  # The last is the current one.
        self._keepers: set[asyncio.Task[None]] = set()

    @property
    def app(self) -> App:
        return self._open[-1].app

    async def replace(self, opening: Opening, prepare: Callable[[App], None]) -> None:
        """Open an App, prepare it and make it the current one. If that raises, the earlier one stays."""
        opened = asyncio.get_running_loop().create_future()
        keeper = asyncio.create_task(self._keep(opening, prepare, opened))
        self._keepers.add(keeper)
        keeper.add_done_callback(self._keepers.discard)
        try:
            await asyncio.wait([opened, keeper], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            if not opened.done():
                keeper.cancel()
            raise
        if not opened.done():
            keeper.result()

    async def _keep(
        self, opening: Opening, prepare: Callable[[App], None], opened: asyncio.Future[None]
    ) -> None:
        """Hold an App open. This is a task of its own, since a connection is closed where it was opened."""
        async with opening as app:
            prepare(app)
            self._switch_to(generation := _Generation(app))
            opened.set_result(None)
            await generation.is_unused.wait()
            self._open.remove(generation)

    def _switch_to(self, generation: _Generation) -> None:
        app = generation.app
        for earlier in self._open:
            earlier.app.people.follow(app.settings)
        if self._open:
            app.searcher.take_index(self.app.searcher)
            self._open[-1].release()
        self._open.append(generation)
        app.queue.register({name: self._task(name) for name in app.features.queue_tasks})

    @contextmanager
    def _using(self) -> Iterator[App]:
        generation = self._open[-1]
        generation.users += 1
        try:
            yield generation.app
        finally:
            generation.release()

    def _task(self, name: str) -> QueueTask:
        async def task(*ids: str) -> None:
            with self._using() as app:
                if name in app.features.queue_tasks:
                    await app.features.queue_tasks[name](*ids)

        return task

    @asynccontextmanager
    async def working(self, trial: Trial) -> AsyncIterator[asyncio.Task[None]]:
        """Work on the queue until the block is left."""

        async def handle(lease: Lease) -> None:
            with self._using() as app:
                await app.runner.run(lease, trial)

        async def chores() -> None:
            with self._using() as app:
                await app.features.run_chores()

        def drain_seconds() -> float:
            return self.app.settings.limits.drain_seconds

        async with tracing(self.app.mask), self.app.queue.working(handle, chores, drain_seconds) as work:
            yield work

    async def close(self) -> None:
        for generation in self._open:
            generation.is_unused.set()
        await asyncio.gather(*self._keepers, return_exceptions=True)

"""List the console's sections and routes. All of them only read."""

from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web

from adapters.web.console import operations, runs, usage
from adapters.web.console.context import Context
from adapters.web.pages import VISITOR, Section
from bot.app.root import App
from bot.console.viewer import Viewer
from bot.core.i18n import ENGLISH, using_language
from ponderbot.definition import OPS

Page = Callable[[Context], Awaitable[web.Response]]
SECTIONS = (
    Section("Runs", "/runs"),
    Section("Usage", "/usage"),
    Section("Feedback", "/feedback"),
    Section("Pending", "/pending"),
    Section("Knowledge", "/knowledge"),
    Section("Audit", "/audit", OPS),
    Section("Workers", "/workers", OPS),
)
PAGES: dict[str, Page] = {
    "/runs": runs.list_runs,
    "/runs/{run}": runs.show_run,
    "/runs/{run}/files/{number:[0-9]{1,4}}": runs.send_file,
    "/usage": usage.show_usage,
    "/feedback": runs.list_feedback,
    "/pending": operations.show_pending,
    "/knowledge": operations.show_knowledge,
    "/audit": operations.show_audit,
    "/audit/verify": operations.verify_audit,
    "/workers": operations.show_workers,
}


def console_routes(app: App) -> list[web.RouteDef]:
    """Return routes for a `Site`, which identifies the visitor and checks each section's role."""

    async def handle(page: Page, request: web.Request) -> web.Response:
        visitor = request[VISITOR]
        viewer = Viewer(app, visitor.person, visitor.place)
        with using_language(ENGLISH):  # The console is in English, as the command line is.
            return await page(Context(request, viewer, await app.zones.of(visitor.person)))

    return [web.get(path, partial(handle, page)) for path, page in PAGES.items()]

"""`ponder doctor`: try everything that the settings name, side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from functools import partial

from adapters.cli import checks
from adapters.cli.checks import NoProfileCache, run_check
from adapters.cli.indexing import source_checks
from adapters.cli.wiring import start
from adapters.platforms import chat_platforms, check_for_serving, configured_platforms
from bot.app.root import App
from bot.app.stores import connect_store
from bot.app.toolset import open_toolset
from bot.core.findings import Check, Finding
from bot.core.messages import platform_of
from bot.core.secrets import Mask
from bot.features.tool_search.feature import describe_cost
from bot.queue.engine import Queue
from bot.settings.load import Config
from bot.settings.schema import Settings
from bot.store import checkup
from bot.store.connection import Store
from bot.store.locks import Locks
from bot.store.profiles import StoredProfiles
from tools.builtin import checkup as built_in
from tools.core.config import SettingsError
from tools.documents import ocr
from tools.ops import checkup as ops
from tools.ops.settings import PacksSettings

SETTINGS_REMEDY = "Correct that setting in .env or ponder.toml; docs/settings.md lists every setting."
REDIS_REMEDY = "Check REDIS_URL and that the server is running; unset it to use the embedded one."
EMBEDDED_REMEDY = "This is the embedded server. Try another PONDER_DATA_DIR, or set REDIS_URL to your own."
NETWORK_REMEDY = "Check its address, the network and any proxy; --timeout allows more time."
NO_OCR = "none, so scans go to the model as pictures. Install tesseract to have them as text"


async def doctor(seconds: float) -> int:
    try:
        config = start(quiet=True)
    except SettingsError as error:
        remedy = f"{SETTINGS_REMEDY} Nothing else can be checked until then."
        checks.show([Finding("Settings", False, str(error), remedy)], str)
        return 1
    checks.mute_log(config.settings)
    return await run_checks(config, seconds)


async def run_checks(config: Config, seconds: float) -> int:
    """Print the findings of every check, and return the exit status."""
    store: Store | None = None
    failures = 0

    def report(findings: list[Finding]) -> None:
        nonlocal failures
        checks.show(findings, Mask(config.secrets))
        failures += sum(not finding.ok for finding in findings)

    async def redis() -> list[Finding]:
        nonlocal store
        store = await stack.enter_async_context(connect_store(config.settings))
        return await checkup.checkup(store)

    report(list(_settings(config.settings)))
    async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
        remedy = REDIS_REMEDY if config.settings.server.redis_url else EMBEDDED_REMEDY
        report(await run_check(Check("Redis", redis, remedy), seconds))
        for task in [group.create_task(run_check(check, seconds)) for check in _checks(config, store)]:
            report(await task)
    print(f"\n{failures} failed." if failures else "\nAll is well.")
    return 1 if failures else 0


def _settings(settings: Settings) -> Iterator[Finding]:
    specs = chat_platforms(settings)
    if not any(spec.is_configured() or spec.listening_problem() for spec in specs):
        titles = " or ".join(spec.title for spec in specs)
        yield Finding("Settings", True, f"for the terminal only; `ponder init` adds {titles}")
        return
    try:
        check_for_serving(settings)
        yield Finding("Settings", True, "fit for `ponder serve`")
    except SettingsError as error:
        yield Finding("Settings", False, str(error), SETTINGS_REMEDY)
    for platform in checks.closed_platforms(settings, settings.access.allow):
        yield Finding("Access", False, f"nobody on {platform} is allowed in", checks.ACCESS_REMEDY)


def _checks(config: Config, store: Store | None) -> Iterator[Check]:
    """List the checks. Each tool has its own, so that it gets its own time limit."""
    settings, mask, no_packs = config.settings, Mask(config.secrets), PacksSettings()
    profiles = StoredProfiles(store) if store else NoProfileCache()
    yield checks.model_check(config, profiles)
    yield from (checks.named_model_check(config, name, profiles) for name in settings.models)
    for spec in configured_platforms(settings):
        yield Check(spec.title, partial(spec.checkup, partial(_is_lock_held, store)), NETWORK_REMEDY)
        kept = [
            name
            for name, it in settings.channels.items()
            if it.keep_messages and platform_of(name) == spec.name
        ]
        if kept and (check := spec.check_kept_channels(kept)):
            yield check
        posted_in = {it for _key, it in settings.event_channels if platform_of(it) == spec.name}
        if posted_in and (check := spec.check_event_channels(sorted(posted_in))):
            yield check
    yield Check("Tools", partial(_toolset, config, store), SETTINGS_REMEDY)
    yield Check("OCR", _ocr, "Check that `tesseract --list-langs` works.")
    calls = {
        name: partial(built_in.checkup, settings.tools.model_copy(update={"enabled": (name,)}))
        for name in settings.tools.enabled
    }
    calls["commands"] = partial(ops.checkup, settings.commands, no_packs, {}, config.folder, mask)
    for name, pack in settings.packs:
        one_pack = no_packs.model_copy(update={name: pack})
        calls[f"packs.{name}"] = partial(ops.checkup, {}, one_pack, {}, config.folder, mask)
    for name, server in settings.mcp.items():
        calls[f"mcp.{name}"] = partial(ops.checkup, {}, no_packs, {name: server}, config.folder, mask)
    for name, call in calls.items():
        yield Check(name, partial(_tools, call), NETWORK_REMEDY)
    yield from source_checks(config)
    for feature in App(config, Queue(store)).features.all if store else ():
        yield from feature.checks


async def _is_lock_held(store: Store | None, lock: str) -> bool:
    """Tell whether one of our listeners holds the lock. With no store to ask, assume that one does."""
    return not store or await Locks(store).is_held(lock)


async def _toolset(config: Config, store: Store | None) -> list[Finding]:
    async with open_toolset(config) as tools:
        own = f", with those in {', '.join(custom)}" if (custom := config.settings.tools.custom) else ""
        loaded = f"{len(config.settings.tools.enabled) + len(tools.own)} loaded{own}"
        if store:  # The features' own tools need it.
            every = [*App(config, Queue(store), toolset=tools).features.tools.values()]
            loaded += f". {describe_cost(every, config.settings.agent.tool_tokens)}"
        return [Finding("Tools", True, loaded)]


async def _ocr() -> list[Finding]:
    if languages := await asyncio.to_thread(ocr.languages):
        return [Finding("OCR", True, f"tesseract reads scans in {', '.join(languages)}")]
    return [Finding("OCR", True, NO_OCR)]


async def _tools(call: Callable[[], Awaitable[list[tuple[str, str | None]]]]) -> list[Finding]:
    """Turn the tools' results into findings. The text of a problem already includes its remedy."""
    fine = {"commands": "found, and not run"}
    return [
        Finding(name, not problem, problem or fine.get(name.partition(".")[0], "works"))
        for name, problem in await call()
    ]

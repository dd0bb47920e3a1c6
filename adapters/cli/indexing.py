"""Sync in a terminal: show progress, get ready for the first question, and check the sources for `doctor`."""

import socket
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from adapters.platforms import configured_platforms
from bot.core.findings import Check, Finding
from bot.core.platform import Platform, PlatformError
from bot.core.secrets import Mask
from bot.features.indexing.background import GRACE_SECONDS
from bot.features.indexing.indexer import VECTORS, Indexer
from bot.features.indexing.ledger import SourceState
from bot.features.indexing.local_sources import is_local
from bot.features.indexing.opening import open_source
from bot.features.indexing.source import CONTROL, SourceError, count_of
from bot.features.indexing.sync import Report
from bot.settings.load import Config
from tools.core.config import SettingsError

LINE_SECONDS = 2  # Where a line cannot be rewritten, progress gets a new one this often.
REMEDY = "Correct that table in ponder.toml; docs/knowledge.md describes each kind of source."


def say(text: str) -> None:
    print(CONTROL.sub(" ", text), file=sys.stderr, flush=True)


class SyncDisplay:
    """Show progress on standard error."""

    def __init__(self) -> None:
        self._is_live, self._shown_at = sys.stderr.isatty(), time.monotonic()

    def progress(self, name: str, done: int, total: int) -> None:
        line = f"{'Embedding' if name == VECTORS else f'Syncing {name}'}: {done:,} of {total:,}"
        if self._is_live:
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._shown_at > LINE_SECONDS:
            self._shown_at = time.monotonic()
            say(line)

    def clear(self) -> None:
        if self._is_live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def waiting(self, name: str) -> Callable[[], None]:
        return partial(say, f"Waiting for another process that is syncing {name}.")


@asynccontextmanager
async def connect_for_sources(
    config: Config, names: Iterable[str], on_failure: Callable[[str], None]
) -> AsyncIterator[dict[str, Platform]]:
    """Connect to Slack if one of these sources needs it. If that fails, the others can still be synced."""
    platforms = {}
    async with AsyncExitStack() as stack:
        if any(config.settings.knowledge[name].slack_channels for name in names):
            for spec in [spec for spec in configured_platforms(config.settings) if spec.name == "slack"]:
                try:
                    platforms[spec.name] = await stack.enter_async_context(spec.connect())
                except (SettingsError, PlatformError) as error:
                    on_failure(Mask(config.secrets)(str(error)))
        yield platforms


async def sync_before_questions(indexer: Indexer) -> None:
    """Sync what is new or due. A folder costs so little that it is synced each time."""
    display, states = SyncDisplay(), await indexer.ledger.states()
    for name, source in indexer.sources.items():
        state = states.get(name) or SourceState()
        if source.slack_channels:  # The terminal has no connection to Slack.
            if not state.synced_at:
                say(f"{name} is not synced yet. `ponder knowledge sync` does that.")
        elif state.settings_file not in ("", indexer.settings_file):
            say(f"{name} stays as {state.settings_file} synced it. `ponder knowledge sync` replaces that.")
        elif not _is_synced_elsewhere(state):
            since = time.time() - (0 if source.path else source.sync_seconds)
            on_wait = display.waiting(name) if is_local(name) or not state.synced_at else None
            report = await indexer.sync(name, display.progress, on_wait, unless_since=since)
            display.clear()
            if report:
                _summarize(name, report, is_new=not state.synced_at)
    # Another embedding model would replace the vectors of a deployment that shares this Redis.
    if all(state.settings_file in ("", indexer.settings_file) for state in states.values()):
        report = await indexer.fill_vectors(display.progress)
        display.clear()
        if report.error:
            say(f"Some passages are found by keywords alone. {report.error}")


def _is_synced_elsewhere(state: SourceState) -> bool:
    """Tell whether another machine keeps a source fresh. Our copy of its files may be older."""
    is_fresh = time.time() - state.synced_at < state.sync_seconds + GRACE_SECONDS
    return is_fresh and state.host != socket.gethostname()


def _summarize(name: str, report: Report, *, is_new: bool) -> None:
    if report.error or report.changes():
        say(f"{name}: {report.error or f'{report.changes()}.'}")
    elif is_new:
        say(f"{name} has no documents.")
    if report.problems:
        path, reason = next(iter(report.problems.items()))
        say(f"{name}: {count_of(len(report.problems), 'file')} skipped, such as {path}: {reason}")


def source_checks(config: Config) -> Iterator[Check]:
    for name in config.settings.knowledge:
        yield Check(f"knowledge.{name}", partial(_check, config, name), REMEDY)


async def _check(config: Config, name: str) -> list[Finding]:
    subject, failures = f"knowledge.{name}", list[str]()
    async with connect_for_sources(config, [name], failures.append) as platforms:
        try:
            async with open_source(config, name, platforms) as source:
                return [Finding(subject, True, await source.check())]
        except SourceError as error:
            return [Finding(subject, False, " ".join(failures) or str(error), REMEDY)]

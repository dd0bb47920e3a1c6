"""Put the cases to the bot one by one, and record the progress so that an interrupted eval can resume."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import replace

from bot.core.digests import digest
from bot.features.evaluation.cases import Case
from bot.features.evaluation.results import CaseResult, judge_case
from bot.journal.storage import Journals
from bot.journal.view import JournalView
from bot.store import keys
from bot.store.connection import DAY, Store
from ponderbot.context import ToolContext
from ponderbot.definition import Tool
from ponderbot.types import Json

NOT_RUN = "This is a rehearsal, so the call was noted but not carried out."
MAX_FAILURES = 3  # After this many in a row, the model is assumed to be down.


def as_dry_run(tool: Tool) -> Tool:
    """Make a write, or a tool that needs approval, do nothing. It is still offered, and its call judged."""

    async def run(arguments: Json, context: ToolContext) -> str:
        return NOT_RUN

    if tool.is_plain_read:
        return tool
    return replace(tool, run=run, effect="read", approval="none", ops=False, untrusted=False)


async def run_cases(
    store: Store,
    journals: Journals,
    cases: Sequence[Case],
    ask: Callable[[str], Awaitable[JournalView]],
    setup: tuple[object, ...],
    *,
    fresh: bool,
) -> AsyncIterator[CaseResult]:
    """Yield each case's result. An interrupted eval uses its finished runs again if `setup` is the same."""
    key = keys.live(f"eval:{digest(setup)}")
    fields = [digest((case.id, case.question)) for case in cases]
    if fresh:
        await store.do("HDEL", key, *fields)
    earlier = await store.do("HMGET", key, *fields)
    failures, complete = 0, True
    for case, field, run in zip(cases, fields, earlier, strict=True):
        journal = (run and await journals.read(run)) or await ask(case.question)
        result = judge_case(case, journal)
        if result.judged:
            await store.batch(("HSET", key, field, journal.run), ("EXPIRE", key, 7 * DAY))
        yield result
        failures, complete = (0, complete) if result.judged else (failures + 1, False)
        if failures == MAX_FAILURES:
            break
    if complete:
        await store.do("HDEL", key, *fields)

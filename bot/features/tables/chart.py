"""The `chart` tool, when it is offered, and the check of its fonts."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import get_args

from bot.core.findings import Check, Finding
from bot.features.tables.querying import run_on_files
from bot.gate.tool_context import CallContext
from bot.runs.feature import Feature, PromptContext, Question
from bot.runs.model import SharedModel
from bot.runs.run import Run
from ponderbot.definition import tool
from ponderbot.types import Json
from tools.core.sandbox import run_in_sandbox
from tools.tables.charts.drawing import MEGABYTES, SECONDS, draw_chart
from tools.tables.charts.fonts import missing_characters
from tools.tables.charts.plot import ChartRequest, Kind
from tools.tables.query import run_query

MAX_ROWS = 100_000
MIN_FIGURES = 2
SCRIPTS = {
    "Chinese, Japanese and Korean": ("中あ한", "fonts-wqy-microhei"),
    "Arabic": ("ع", "fonts-dejavu-core"),
}
# Digits that follow a letter of the Latin alphabet belong to a name, such as web1.
# A date or a time is no figure either, and each line of a thread has them.
_NUMBER = re.compile(r"\d{4}-\d\d-\d\d|\d\d?(?::\d\d)+|(?<![A-Za-z\d])(?P<figure>\d+(?:\.\d+)?)")
_OTHER_KINDS = {"column": "bar", "histogram": "bar", "donut": "pie", "doughnut": "pie", "point": "scatter"}


def chart_feature(model: SharedModel, is_enabled: bool) -> Feature:
    async def context(run: Run, question: Question) -> PromptContext:
        is_wanted = _has_figures([question.text, *question.nearby]) or await model.needs_steady_tools(
            run.journal
        )
        return PromptContext(wanted_tools=["chart"] if is_wanted else [])

    lenient = replace(chart, validate=lambda arguments: chart.validate(_tidy(arguments)))
    checks = [Check("chart", _check_fonts, "Reinstall Ponder, which brings vl-convert-python.")]
    return Feature(tools=[lenient], context=context, idle_tools=_idle_tools, checks=checks * is_enabled)


@tool(outside=False, seconds=120)
async def chart(
    context: CallContext,
    query: str,
    kind: Kind | None = None,
    x: str = "",
    y: str = "",
    series: str = "",
    title: str = "",
) -> str:
    """Send the user a chart of a DuckDB query, over tables or FROM (VALUES ('a',1),('b',2)) t(name,n).
    x, y and series are its columns; y may list several."""
    result, notes = await run_on_files(context, query, partial(run_query, max_rows=MAX_ROWS))
    is_ordered = bool(re.search(r"\b(order\s+by|values)\b", query, re.I))
    request = ChartRequest(kind, x, y, series, title, context.time_zone.key, is_ordered)
    drawn = await draw_chart(request, result.columns, result.rows)
    file = await context.files.save(await context.run.files.next_name("chart", "png"), drawn.png)
    context.files.send(file)
    sent = f"{file.name} will be sent with the reply; do not link or embed it."
    return "\n".join([sent, drawn.description, *notes])


def _tidy(arguments: Json) -> Json:
    """Accept a list of columns, and a kind such as "Stacked bar chart"."""
    tidied = dict(arguments)
    for name in ("x", "y", "series"):
        if isinstance(columns := tidied.get(name), list):
            tidied[name] = ", ".join(map(str, columns))
    if isinstance(kind := tidied.get("kind"), str):
        names = {name: name for name in get_args(Kind)} | _OTHER_KINDS
        tidied["kind"] = next((names[name] for name in names if name in kind.lower()), kind)
    return tidied


async def _idle_tools(run: Run) -> list[str]:
    has_table = any(file.tables for file in await run.visible_files())
    return (
        [] if has_table or _has_figures(step.result for step in run.journal.steps if step.ok) else ["chart"]
    )


def _has_figures(texts: Iterable[str]) -> bool:
    figures = (found for text in texts for found in _NUMBER.finditer(text) if found["figure"])
    return len(list(islice(figures, MIN_FIGURES))) == MIN_FIGURES


async def _check_fonts() -> list[Finding]:
    """Say which scripts lack a font. That is no failure, since many teams never write them."""
    samples = [sample for sample, _ in SCRIPTS.values()]
    missing = set(await run_in_sandbox(missing_characters, samples, seconds=SECONDS, megabytes=MEGABYTES))
    lacking = [
        f"no font for {scripts}, so such labels show as boxes: install {package}"
        for scripts, (sample, package) in SCRIPTS.items()
        if missing & set(sample)
    ]
    return [
        Finding("chart", True, "; ".join(lacking) or "has fonts for Chinese, Japanese, Korean and Arabic")
    ]

"""The Prometheus pack, which reads queries, metric names and alerts from its HTTP API."""

import asyncio
import json
import math
import time
from datetime import UTC, datetime
from functools import partial
from typing import Any

import httpx

from ponderbot.definition import Tool, ToolError
from ponderbot.types import Json
from tools.core.file_context import FileContext
from tools.core.http_client import read_up_to
from tools.ops.output import MaskFunction
from tools.ops.pack_settings import PrometheusPack
from tools.ops.packs.factory import read_only_tool
from tools.ops.packs.prometheus_series import COLUMN_TYPES, STEPS_SHOWN, format_labels, format_series, to_csv
from tools.ops.parameters import Parameter
from tools.ops.request import status_line, stream_response

_MAX_RESPONSE_BYTES = 20 << 20
_FINE_STEPS = 240
_MAX_FINE_RESPONSE_BYTES = 4 << 20
_MAX_SERIES_WITH_SAMPLES = 10


class _TooLarge(ToolError):
    """The answer has too many samples, for Ponder or for Prometheus."""


def prometheus_tools(pack: PrometheusPack, mask: MaskFunction) -> list[Tool]:
    return [
        read_only_tool(
            "prometheus_query",
            "Evaluate a PromQL query. `up == 0` lists the targets that are down.",
            partial(_query, pack, mask),
            pack,
            mask,
            query=Parameter(pattern=r"[\s\S]+", description="PromQL"),
            minutes=Parameter(type="integer", max=525_600, default=0, description="Of history; 0 is now"),
        ),
        read_only_tool(
            "prometheus_metrics",
            "Find the names of Prometheus metrics.",
            partial(_metrics, pack),
            pack,
            mask,
            words=Parameter(default="", description="Parts of the name, such as: memory bytes"),
        ),
        read_only_tool(
            "prometheus_alerts",
            "List the alerts that are firing or pending in Prometheus.",
            partial(_alerts, pack),
            pack,
            mask,
        ),
    ]


async def query_now(pack: PrometheusPack, query: str) -> str:
    answer = await _get(pack, "query", query=query)
    result = answer["data"]["result"]
    if answer["data"]["resultType"] in ("scalar", "string"):
        return str(result[1])
    return _format_answer(answer, with_samples=True)


async def _query(
    pack: PrometheusPack, mask: MaskFunction, context: FileContext, query: str, minutes: int
) -> str:
    if not minutes:
        return await query_now(pack, query)
    try:
        answer, step = await _get_range(pack, query, minutes, _FINE_STEPS, _MAX_FINE_RESPONSE_BYTES)
    except _TooLarge:
        answer, step = await _get_range(pack, query, minutes, STEPS_SHOWN, _MAX_RESPONSE_BYTES)
    result = answer["data"]["result"]
    summary = await asyncio.to_thread(_format_answer, answer, len(result) <= _MAX_SERIES_WITH_SAMPLES)
    if not result:
        return summary
    try:
        csv = await asyncio.to_thread(to_csv, result, mask)
        table = await context.save_table("prometheus", csv, COLUMN_TYPES)
    except ToolError as error:
        return f"{summary}\nThe points were not kept as a table. {error}"
    everything = f"SELECT time, series, value FROM {table}"
    return f"{summary}\nAll points, one every {step} s, are a table (NaN and Inf are null): {everything}"


async def _get_range(
    pack: PrometheusPack, query: str, minutes: int, steps: int, max_bytes: int
) -> tuple[Json, int]:
    """Return the answer for the last minutes, and its step in seconds."""
    end, step = math.ceil(time.time()), math.ceil(minutes * 60 / steps)
    start = end - step * (minutes * 60 // step)
    return await _get(pack, "query_range", max_bytes, query=query, start=start, end=end, step=step), step


def _format_answer(answer: Json, with_samples: bool) -> str:
    warnings = "".join(f"Warning: {warning}\n" for warning in answer.get("warnings", ()))
    lines = [format_series(series, with_samples) for series in answer["data"]["result"]]
    return warnings + ("\n".join(lines) or "No series match.")


async def _metrics(pack: PrometheusPack, words: str) -> str:
    names = (await _get(pack, "label/__name__/values"))["data"] or ()
    matching = [name for name in names if all(word in name.lower() for word in words.lower().split())]
    return "\n".join(matching) or "No metric has such a name."


async def _alerts(pack: PrometheusPack) -> str:
    lines = []
    for alert in (await _get(pack, "alerts"))["data"]["alerts"]:
        notes = "".join(f"; {name}: {text}" for name, text in alert["annotations"].items())
        labels = format_labels(alert["labels"], "alertname")
        since = datetime.fromisoformat(alert["activeAt"]).astimezone(UTC)
        lines.append(f"{alert['state']} {labels} since {since:%Y-%m-%dT%H:%M:%SZ}{notes}")
    return "\n".join(sorted(lines)) or "No alert is firing or pending."


async def _get(
    pack: PrometheusPack, path: str, max_bytes: int = _MAX_RESPONSE_BYTES, /, **params: Any
) -> Json:
    url = pack.url.get_secret_value().rstrip("/").removesuffix("/api/v1")
    headers = {name: value.get_secret_value() for name, value in pack.headers.items()}
    request = httpx.Request("GET", f"{url}/api/v1/{path}", params=params, headers=headers)
    async with stream_response(request, pack.timeout_seconds, pack.ca_file) as response:
        body = await read_up_to(max_bytes, response.aiter_bytes())
    if len(body) > max_bytes:
        remedy = "Narrow the query, or aggregate it with sum by."
        raise _TooLarge(f"The answer is over {max_bytes >> 20} MiB. {remedy}")
    try:
        answer: Json = json.loads(body)
        if answer["status"] != "success":
            refusal = _TooLarge if "too many samples" in answer["error"] else ToolError
            raise refusal(f"Prometheus refused: {answer['error']}")
    except (ValueError, LookupError, TypeError):
        raise ToolError(f"{status_line(response)}, and not an answer of Prometheus's API.") from None
    return answer

"""Turn a column's values into numbers, or into positions on the x axis."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from tools.tables.charts.columns import Column
from tools.tables.charts.plot import XAxis

NO_LABEL = "(empty)"
MAX_MAGNITUDE = 1e300  # An axis around larger numbers would overflow.
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].+)?)?")

Positions = list[float | None]


def to_number(value: Any) -> float | None:
    """Return a value as a float, or None for a null, NaN or infinity. An interval is in seconds."""
    if value is None:
        return None
    number = value.total_seconds() if isinstance(value, timedelta) else float(value)
    return None if math.isnan(number) or abs(number) > MAX_MAGNITUDE else number


def to_label(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return NO_LABEL if value is None or not str(value).strip() else str(value)


def title_of(column: Column) -> str:
    name = "count" if column.name == "count_star()" else column.name
    return f"{name} (seconds)" if any(isinstance(value, timedelta) for value in column.values) else name


def read_axis(column: Column, time_zone: str) -> tuple[XAxis, Positions]:
    """Return the axis that suits the column, and each row's position on it."""
    if all(value is None for value in column.values):
        return as_categories(column.name, [NO_LABEL] * len(column.values))
    if column.is_numeric:
        return XAxis(title_of(column), "number"), [to_number(value) for value in column.values]
    with suppress(ValueError):
        moments = [None if value is None else _to_datetime(value) for value in column.values]
        return _time_axis(column.name, moments, time_zone)
    return as_categories(column.name, [to_label(value) for value in column.values])


def as_categories(title: str, labels: Sequence[str]) -> tuple[XAxis, Positions]:
    indexes = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    return XAxis(title, "category", tuple(indexes)), [indexes[label] for label in labels]


def to_categories(axis: XAxis, positions: Positions, keep_order: bool) -> tuple[XAxis, Positions]:
    """Make a category of each number or time."""
    distinct = list(dict.fromkeys(positions))
    if not keep_order:
        distinct.sort(key=lambda position: math.inf if position is None else position)
    indexes = {position: index for index, position in enumerate(distinct)}
    labels = tuple(NO_LABEL if position is None else axis.label(position) for position in distinct)
    return replace(axis, type="category", categories=labels), [indexes[position] for position in positions]


def _to_datetime(value: Any) -> datetime:
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    elif isinstance(value, str) and _ISO_DATE.fullmatch(value):
        moment = datetime.fromisoformat(f"{value}-01" if len(value) == 7 else value)
    else:
        raise ValueError("It is no date.")
    if not 1000 <= moment.year < 9999:
        raise ValueError("It stands for a missing date, or for one without an end.")
    return moment


def _time_axis(title: str, moments: list[datetime | None], time_zone: str) -> tuple[XAxis, Positions]:
    positions = [each.replace(tzinfo=each.tzinfo or UTC).timestamp() if each else None for each in moments]
    zone: tzinfo | None = ZoneInfo(time_zone) if any(each and each.tzinfo for each in moments) else None
    known = sorted({position for position in positions if position is not None})
    local = [datetime.fromtimestamp(position, zone or UTC) for position in known]
    formats = (
        ("%Y-%m-%d %H:%M:%S.%f", any(each.microsecond for each in local)),
        ("%Y-%m-%d %H:%M:%S", any(each.second for each in local)),
        ("%Y-%m-%d %H:%M", any(each.hour or each.minute for each in local)),
        ("%Y-%m-%d", len(local) == 1 or any(each.day > 1 for each in local)),
        ("%Y-%m", any(each.month > 1 for each in local)),
    )
    time_format = next((text for text, is_needed in formats if is_needed), "%Y")
    if "%H" not in time_format:
        return XAxis(title, "date", (), zone, time_format), positions
    # Where the clocks change, an hour would be skipped or drawn twice. So one offset holds throughout.
    if len({each.utcoffset() for each in local}) > 1:
        zone = timezone(local[-1].utcoffset() or timedelta())
    return XAxis(title, "time", (), zone, time_format), positions

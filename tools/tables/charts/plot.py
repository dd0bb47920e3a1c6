"""What was asked of a chart, and the points that it will show."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Literal

Kind = Literal["bar", "line", "area", "scatter", "pie"]
AxisType = Literal["category", "number", "date", "time"]
Point = tuple[float, float | None]  # A y of None is a missing value.


@dataclass(frozen=True)
class ChartRequest:
    """The model's arguments. What is empty is chosen from the query's result."""

    kind: Kind | None = None
    x: str = ""
    y: str = ""
    series: str = ""
    title: str = ""
    time_zone: str = "UTC"
    is_ordered: bool = False  # The query has an ORDER BY, or lists its rows.


@dataclass(frozen=True)
class XAxis:
    """The x axis. A position on it is a number, the index of a category, or seconds since 1970."""

    title: str
    type: AxisType
    categories: tuple[str, ...] = ()
    zone: tzinfo | None = None  # Times that came without a zone have none, and are kept as if in UTC.
    time_format: str = ""

    def label(self, position: float) -> str:
        if self.type == "category":
            return self.categories[int(position)]
        if self.type == "number":
            return f"{position:.15g}"
        return datetime.fromtimestamp(position, self.zone or UTC).strftime(self.time_format)

    def on_the_clock(self, position: float) -> float:
        """Return the time at which a clock in UTC shows what one in the axis's zone shows at `position`."""
        return datetime.fromtimestamp(position, self.zone or UTC).replace(tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class Series:
    name: str
    points: list[Point]

    @property
    def values(self) -> list[float]:
        return [y for _, y in self.points if y is not None]


@dataclass
class Plot:
    kind: Kind
    title: str
    x: XAxis
    y_title: str
    series: list[Series]
    series_title: str = ""
    has_others: bool = False  # A pie's last slice stands for all the small ones.
    captions: list[str] = field(default_factory=list)  # Both the picture and the model say these.
    notes: list[str] = field(default_factory=list)  # Only the model is told these.

    @property
    def positions(self) -> list[float]:
        return sorted({x for series in self.series for x, _ in series.points})

    @property
    def values(self) -> list[float]:
        return [y for series in self.series for y in series.values]

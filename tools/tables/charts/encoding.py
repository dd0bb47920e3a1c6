"""The axes, colours and titles of a Vega-Lite spec.

Text from outside is only ever a value in the data, a tick or a title. Field names and expressions are fixed.
"""

from collections.abc import Callable
from itertools import starmap

from ponderbot.types import Json
from tools.tables.charts.plot import Plot
from tools.tables.charts.text import FONT_SIZE, axis_unit, clean, text_width, wrap

Place = Callable[[float], object]

# A phone shows about 390 of these pixels at their true size.
WIDTH, PLOT_WIDTH, PLOT_HEIGHT = 380, 325, 240
TITLE_SIZE = 16
COLOURS = (
    *("#2f6fb7", "#f28e2b", "#2e9e5b", "#d63a3c", "#8e63c7"),
    *("#3fc1d1", "#e87fc0", "#8c564b", "#c9b70f", "#3d4451"),
)
GREY = "#b9bec6"
_LABEL_OF_KEY = "split(slice(datum.value, 7), '\\n')"
_MAX_TEXT = 400
_TIME_TICKS = {
    "year": "%Y",
    **dict.fromkeys(("quarter", "month"), "%Y-%m"),
    **dict.fromkeys(("week", "date"), "%m-%d"),
    **dict.fromkeys(("hours", "minutes"), "%H:%M"),
    "seconds": "%H:%M:%S",
    "milliseconds": "%S.%L",
}
_DAY_TICKS = dict.fromkeys(("year", "quarter", "month"), "%m-%d")
CONFIG: Json = {
    "aria": False,  # Its descriptions are expressions that quote the titles.
    "font": "sans-serif",
    "padding": 10,
    "background": "white",
    "view": {"stroke": None},
    "text": {"fontSize": FONT_SIZE - 1, "color": "#222"},
    "title": {"anchor": "start", "fontSize": TITLE_SIZE, "subtitleFontSize": 12, "subtitleColor": "#555"},
    "axis": {
        "labelFontSize": FONT_SIZE,
        "labelLimit": 0,
        "labelColor": "#222",
        "labelSeparation": 8,
        "titleFontSize": FONT_SIZE,
        "titleFontWeight": "normal",
        "titleColor": "#555",
        "gridColor": "#e6e6e6",
    },
    "legend": {
        "labelFontSize": FONT_SIZE,
        "labelLimit": 0,
        "orient": "bottom",
        "symbolOpacity": 1,
        "titleFontSize": FONT_SIZE,
        "titleFontWeight": "normal",
        "titleColor": "#555",
        "titleLimit": 0,
        "rowPadding": 4,
        "offset": 12,
    },
}


def make_key(rank: int, label: str) -> str:
    """Put a label's rank before it, which keeps the order, and keeps apart labels that look alike."""
    return f"{rank:07}{label}"


def _tick_count(numbers: list[float], most: int) -> int:
    """Return how many ticks an axis gets: so few that one of whole numbers shows no fraction."""
    return most if any(each % 1 for each in numbers) else int(min(most, max(1, max(numbers) - min(numbers))))


class Encoder:
    """Make the channels of one plot, and remember the text that they show."""

    def __init__(self, plot: Plot) -> None:
        self.plot = plot
        self.unit, self._unit_name = axis_unit(plot.values)
        self.texts: list[str] = []

    def fit(self, text: str, width: float, lines: int = 2) -> str:
        text = clean(text if len(text) <= _MAX_TEXT else f"{text[:200]}…{text[-200:]}")
        self.texts.append(wrap(text, width, lines))
        return self.texts[-1]

    def title(self) -> Json:
        width = WIDTH * FONT_SIZE / TITLE_SIZE / 1.1  # Bold letters are a tenth wider.
        captions = [line for each in self.plot.captions for line in self.fit(each, WIDTH, 3).split("\n")]
        title = {"text": self.fit(self.plot.title, width, 3).split("\n"), "offset": 10}
        return title | {"subtitle": captions} if captions else title

    def values(self, *, zero: bool, upright: bool = True) -> Json:
        """Return the channel of the field `y`, whose numbers are divided by `unit`."""
        values = self.plot.values
        title = self.fit(self.plot.y_title + self._unit_name, PLOT_WIDTH - 60).split("\n")
        axis: Json = {"format": ",f", "tickCount": 5 if upright else 4, "labelOverlap": True, "title": title}
        if upright:
            axis |= {"titleAngle": 0, "titleAlign": "left", "titleBaseline": "bottom", "titleX": 0}
            axis["titleY"] = -8 - 15 * (len(title) - 1)
        zero = zero or min(values) == max(values)
        if self.unit == 1:
            axis["tickCount"] = _tick_count([*values, 0] if zero else values, axis["tickCount"])
        scale: Json = {"zero": zero, "nice": True}
        if not any(values):
            scale["domain"] = [0, 1]
        return {"field": "y", "type": "quantitative", "axis": axis, "scale": scale, "stack": None}

    def categories(self, **axis: object) -> Json:
        """Return the channel of the field `x`, which holds keys."""
        zone = f" ({self.plot.x.zone})" if self.plot.x.zone else ""
        title = self.fit(self.plot.x.title + zone, PLOT_WIDTH).split("\n")
        defaults = {"labelExpr": _LABEL_OF_KEY, "labelAngle": 0, "ticks": False, "labelPadding": 6}
        return {"field": "x", "type": "ordinal", "axis": {**defaults, "title": title, **axis}}

    def scale(self, padding: int = 0) -> tuple[Json, Place]:
        """Return the channel of the field `x` for numbers or times, and how a position becomes its value."""
        x, positions = self.plot.x, self.plot.positions
        axis: Json = {"tickCount": 5, "labelOverlap": True, "labelFlush": not padding, "grid": False}
        unit, name = axis_unit(positions)

        def place(position: float) -> float:
            return position / unit if x.type == "number" else 1000 * x.on_the_clock(position)

        if x.type == "number":
            are_years = all(1000 <= each < 3000 and each % 1 == 0 for each in positions)
            axis |= {"format": "d" if are_years else ",f", "tickCount": _tick_count(positions, 5)}
            title, field_type, scale = x.title + name, "quantitative", Json(zero=False)
        else:
            field_type, scale = "temporal", {"type": "utc"}
            ends = " – ".join(dict.fromkeys(x.label(each)[:10] for each in (positions[0], positions[-1])))
            title = f"{x.title}, {ends}" + (f" ({x.zone})" if x.zone else "")
            has_day_ticks = positions[-1] - positions[0] < 75 * 86400
            axis["format"] = _TIME_TICKS | (_DAY_TICKS if has_day_ticks else {})
        if len(positions) == 1 or (x.type == "date" and len(positions) <= 6):
            axis["values"] = [place(each) for each in positions]
            if x.type != "number":
                axis["format"] = x.time_format.replace("%Y-%m-%d", "%m-%d").removesuffix(".%f")
        axis["title"] = self.fit(title, PLOT_WIDTH).split("\n")
        scale |= {"nice": False, "padding": padding}
        return {"field": "x", "type": field_type, "axis": axis, "scale": scale}, place

    def colours(self, names: list[str], title: str, *, ends_in_grey: bool = False) -> tuple[Json, list[str]]:
        """Return the channel of the field `s`, and the key of each name."""
        labels = [self.fit(name, PLOT_WIDTH - 25) for name in names]
        keys, widest = list(starmap(make_key, enumerate(labels))), max(map(text_width, labels)) + 32
        legend = {
            "labelExpr": _LABEL_OF_KEY,
            "columns": max(1, int(PLOT_WIDTH // widest)),
            "symbolType": "square",
            "symbolSize": 140,
            "symbolStrokeWidth": 0,
            "title": self.fit(title, PLOT_WIDTH, 1) or None,
        }
        if self.plot.kind == "line":
            legend |= {"symbolType": "stroke", "symbolStrokeWidth": 6}
        colours = [*COLOURS[: len(keys) - 1], GREY] if ends_in_grey else list(COLOURS)
        is_named = len(names) > 1 or bool(title) or self.plot.kind == "pie"
        channel = {"field": "s", "type": "nominal", "legend": legend if is_named else None}
        return channel | {"scale": {"range": colours}}, keys

    def series_colours(self) -> tuple[Json, list[str]]:
        return self.colours([series.name for series in self.plot.series], self.plot.series_title)

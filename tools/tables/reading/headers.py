"""Tell headers from rows of data, by what stands in the columns of numbers and dates."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from tools.tables.reading.cells import Kind, is_label, is_value, kind_of
from tools.tables.reading.grid import Row

YEAR = re.compile(r"(19|20)\d\d")
MAX_YEARS_APART = 25
TITLE = re.compile(
    r"(?i)\b(report|export|summary|overview|statement|(19|20)\d\d)\b|bericht\b|übersicht\b|报表"
)
PLACEHOLDER = re.compile(r"(?i)pending|unknown|missing|absent|open|no .*|not .*")
UNIT = re.compile(r"[(\[].*[)\]]|in .{1,12}|[^\w\s]{1,3}")


def find_header(rows: Sequence[Row], values: Mapping[int, Kind]) -> tuple[int, list[Row]]:
    """Return where the table starts, and its header: none, one row or two."""
    width = _usual_width(rows)
    wide = [at for at, row in enumerate(rows) if _is_wide(row, width)] or [0]
    if not values:
        fullest = max(wide[:10], key=lambda at: len(rows[at].filled))
        at = fullest if _is_set_off(rows, fullest) else wide[0]
        return at, [rows[at]]
    if not (candidates := _candidates(rows, wide, values, width)):
        return _without_clear_header(rows, wide[0], values)
    at = max(candidates, key=lambda at: (len(set(rows[at].filled)), not _is_set_off(rows, at + 1), -at))
    if at + 1 < len(rows) and _continues(rows[at], rows[at + 1], values):
        return at, [rows[at], rows[at + 1]]
    if at + 1 in candidates and _is_title(rows[at], rows[at + 1]):
        return at + 1, [rows[at + 1]]
    if at and _groups(rows[at - 1], rows[at]):
        return at - 1, [rows[at - 1], rows[at]]
    return at, [rows[at]]


def value_columns(rows: Sequence[Row]) -> dict[int, Kind]:
    """Find the columns of numbers or dates. Narrow rows and the first wide one may be titles or headers."""
    width = _usual_width(rows)
    wide = [row for row in rows if len(row.filled) * 2 > width]
    columns: dict[int, Kind] = {}
    for n, cells in enumerate(zip(*(row.cells for row in wide[1:] or wide), strict=True)):
        kinds = Counter(map(kind_of, cells))
        kind: Kind = "number" if kinds["number"] >= kinds["date"] else "date"
        if kinds[kind] >= max(1, kinds["word"]):
            has_years = 2 * sum(bool(YEAR.fullmatch(cell)) for cell in cells) > max(len(cells), 2)
            columns[n] = "year" if has_years else kind
    return columns


def _usual_width(rows: Sequence[Row]) -> int:
    widths = sorted(len(row.filled) for row in rows)
    return widths[len(widths) * 4 // 5] if widths else 0


def heads(row: Row, values: Mapping[int, Kind], entirely: bool = False) -> bool:
    """Tell whether a row has words over the numbers and dates, or a run of dates or years over numbers."""
    over = [(row.cells[n], kind) for n, kind in values.items() if kind_of(row.cells[n]) != "empty"]
    years = [cell for cell, kind in over if kind == "number" and YEAR.fullmatch(cell)]
    steps = [later - year for year, later in pairwise(sorted(map(int, years)))]
    if len(over) == 1 or not all(0 < step <= MAX_YEARS_APART for step in steps):
        years = []
    named = [
        kind_of(cell) == "word" or (kind_of(cell), kind) == ("date", "number") or cell in years
        for cell, kind in over
    ]
    if all(named):
        return bool(named)
    return not entirely and 2 * sum(kind_of(cell) == "word" for cell, _ in over) > len(over)


def is_data(row: Row, values: Mapping[int, Kind]) -> bool:
    return any(is_value(row.cells[n]) for n in values) and not heads(row, values)


def _is_wide(row: Row, width: int) -> bool:
    """Tell whether a row has too many cells to be a title or a remark."""
    count = len(row.filled)
    if is_label(row.filled[0]) and not all(map(is_label, row.filled)) and count < max(width, 3):
        return False
    return count * 2 >= width and count >= min(width, 2)


def _is_set_off(rows: Sequence[Row], at: int) -> bool:
    return 0 < at < len(rows) and rows[at].line > rows[at - 1].line + 1


def _candidates(rows: Sequence[Row], wide: list[int], values: Mapping[int, Kind], width: int) -> list[int]:
    """Return the rows that may be the header."""
    # Details above a table may look like data, but they are narrower than it, or an empty row follows.
    candidates, follows_data = list[int](), False
    for at in wide:
        count = len(rows[at].filled)
        if is_data(rows[at], values):
            if count >= max(width, 3):
                break
            follows_data = True
        elif heads(rows[at], values):
            if _is_set_off(rows, at) and not follows_data:
                candidates = [it for it in candidates if len(rows[it].filled) > count]
            is_widest = all(len(row.filled) < count for row in rows[:at])
            is_first = not candidates and (is_widest or _is_title(rows[at - 1], rows[at]))
            if not follows_data or _is_set_off(rows, at) or is_first:
                candidates.append(at)
    return candidates


def _without_clear_header(rows: Sequence[Row], at: int, values: Mapping[int, Kind]) -> tuple[int, list[Row]]:
    """Choose a header where none is clear. Numbers are one if they count up, or are the only years."""
    if at and not rows[at - 1].cells[0] and not _is_set_off(rows, at) and heads(rows[at - 1], values):
        return at - 1, [rows[at - 1]]  # The labels' column has no name, as when pandas writes its index.
    cells = [rows[at].cells[n] for n in values if rows[at].cells[n]]
    below = [row.cells[n] for row in rows[at + 1 :] for n in values]
    years = all(map(YEAR.fullmatch, cells)) and not any(map(YEAR.fullmatch, below))
    counts_up = len(cells) > 3 and cells in [[str(first + n) for n in range(len(cells))] for first in (0, 1)]
    has_word = any(kind_of(cell) == "word" for cell in cells)
    return at, [rows[at]] if years or counts_up or has_word else []


def _continues(header: Row, row: Row, values: Mapping[int, Kind]) -> bool:
    """Tell whether a row has units or the lower half of the names. A row of data has a label of its own."""
    if row.line != header.line + 1 or not heads(row, values, entirely=True):
        return False
    labels = [cell for n, cell in enumerate(row.cells) if n not in values and cell != header.cells[n]]
    return all(kind_of(cell) == "empty" or UNIT.fullmatch(cell) for cell in labels)


def _is_title(row: Row, below: Row) -> bool:
    """Tell whether a row is a title and its date, which over two columns are as wide as the header."""
    is_header = len(below.filled) == 2 and not PLACEHOLDER.fullmatch(below.filled[1])
    return is_header and len(row.filled) == 2 and any(map(TITLE.search, row.filled))


def _groups(row: Row, header: Row) -> bool:
    """Tell whether a row names groups of the columns below it. A title stands alone, at the left."""
    if row.line + 1 != header.line or is_label(row.filled[0]) or row.filled[0].startswith("#"):
        return False
    first = next(n for n, cell in enumerate(header.cells) if cell)
    return any(row.cells[first + 2 :]) or (any(row.cells[first + 1 :]) and not row.cells[first])

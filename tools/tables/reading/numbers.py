"""Read columns of numbers, however they are written. The patterns serve Python and DuckDB alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tools.tables.database import run
from tools.tables.names import quote_text
from tools.tables.reading.grid import Grid
from tools.tables.reading.missing import has_value

MAX_DECIMALS = 9  # More are a measurement and no money, and would soon overflow in a product.
MAX_DIGITS = 18
OTHER_FORMS = "０１２３４５６７８９．，％（）－＋−–\u00a0\u202f\u2009’", "0123456789.,%()-+--   '"
CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥￥₹₽₩₺₪₫₴฿₱₦元円]|zł|Kč|kr\.?|Ft|Fr\.|Rs\.?|руб\.?"
    "|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY|ZAR|HKD|SGD|KRW)"
)
UNIT = r"(?:%| (?:[a-zµ°][A-Za-z/²³]{0,5}|[A-Z]i?[A-Z]{0,2}[a-z]?)|°[CF]?)"
# The point of "Rs.5" is no decimal point.
DIGITS = r"(?:[a-zб]\.)?([.,]?[0-9](?:[0-9., ']*[0-9])?(?:[eE][-+]?[0-9]+)?)"
PLAIN = r"-?[0-9]+(?:\.[0-9]+)?"


def _pattern(mark: str) -> str:
    group, point = ("," if mark == "." else r"\."), re.escape(mark)
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})+|(?:[ '][0-9]{{3}})+)"
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    digits = (
        f"(?:(?:[0-9]+|{grouped}{indian})(?:{point}(?:[0-9]+|-))?|{point}[0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?"
    )
    amount = f"(?:{CURRENCY} ?)?{digits}(?: ?{CURRENCY}| ?{UNIT})?"
    signed = f"(?:[-+] ?|{CURRENCY} ?[-+]|')?{amount}|{amount}-(?: ?{CURRENCY})?"
    return rf"(?:{signed}|(?:{CURRENCY} ?)?\( ?{amount} ?\)(?: ?(?:{CURRENCY}|%))?)"


PATTERNS = {mark: _pattern(mark) for mark in ".,"}
ANY_NUMBER = re.compile("|".join(PATTERNS.values()))


@dataclass(frozen=True)
class Numbers:
    """A column in which most values are numbers. Each text here is SQL about one of its cells."""

    cell: str
    values: int  # how many cells are neither empty nor marked as missing
    readable: int
    is_plain: bool = False  # Every number is written as SQL writes it.
    has_others: bool = False  # Some cells are no plain numbers.
    only_point: int = 0  # how many can be read only with a decimal point
    only_comma: int = 0
    ambiguous: str = ""  # This is a value such as 1,234, which can be read with either mark.
    mark: str = "."
    is_guess: bool = False  # The table does not make it certain which mark is meant.

    @property
    def written(self) -> str:
        cell, (other, usual) = self.cell, map(quote_text, OTHER_FORMS)
        return f"if(strlen({cell}) = length({cell}), {cell}, translate({cell}, {other}, {usual}))"

    def matches(self, *marks: str) -> str:
        return f"regexp_full_match({self.written}, {quote_text('|'.join(PATTERNS[it] for it in marks))})"

    @property
    def is_number(self) -> str:
        if not self.has_others:
            return f"{self.cell} IS NOT NULL"
        return f"regexp_full_match({self.cell}, '{PLAIN}')" if self.is_plain else self.matches(".", ",")

    @property
    def text(self) -> str:
        """This is the number as SQL writes it, or NULL."""
        if self.is_plain and self.mark == ".":
            return f"CASE WHEN {self.is_number} THEN {self.cell} END"
        digits = f"regexp_extract({self.written}, {quote_text(DIGITS)}, 1)"
        sign = f"if(regexp_matches({self.written}, '^[^0-9]*[-(]|[^eE.,]-[^0-9]*$'), '-', '')"
        cleaned = {".": f"translate({digits}, ', ''', '')", ",": f"translate({digits}, ',. ''', '.')"}
        marks = (self.mark, ".,".replace(self.mark, ""))
        return f"{sign} || CASE {' '.join(f'WHEN {self.matches(it)} THEN {cleaned[it]}' for it in marks)} END"

    @property
    def unit(self) -> str:
        """This is the currency or the unit, or an empty text."""
        return f"regexp_replace({self.written}, '[0-9][eE][-+]?[0-9]|[-+(). ,''0-9]', '', 'g')"


def looks_like_number(cell: str) -> bool:
    """Tell whether a cell is a number. With a word after it, as in "2024 Sales", it is a name."""
    return bool(ANY_NUMBER.fullmatch(cell.translate(str.maketrans(*OTHER_FORMS)))) and not re.search(
        r" (?![A-Z]{3}$)([A-Za-z]{4,}|[A-Z][a-z]{2})$", cell
    )


def number_columns(grid: Grid, names: Mapping[int, str], likelier_mark: str) -> dict[int, Numbers]:
    """Find the columns of numbers. One that does not show its decimal mark follows the others."""
    columns = {n: found for n in names if (found := _survey(grid.only(n), f"c{n}"))}
    shown = {"." for it in columns.values() if it.only_point}
    shown |= {"," for it in columns.values() if it.only_comma}
    for n, column in columns.items():
        if column.only_point or column.only_comma:
            mark = "." if column.only_point >= column.only_comma else ","
            # Where points are usual, a 1,5 may be one person's slip, and 1,234 still be thousands.
            is_guess = mark == "," != likelier_mark and "," in column.ambiguous
            columns[n] = replace(column, mark=mark, is_guess=is_guess)
        elif column.ambiguous:
            mark = min(shown) if len(shown) == 1 else likelier_mark
            columns[n] = replace(column, mark=mark, is_guess=len(shown) != 1)
    return columns


def number_type(grid: Grid, column: Numbers) -> str:
    """Return the SQL type that holds every value exactly, or else DOUBLE."""
    exponent = "coalesce(try_cast(regexp_extract(text, '[eE](.+)', 1) AS INTEGER), 0)"
    decimals = (
        f"CASE WHEN contains(text, 'e') OR contains(text, 'E') "
        rf"THEN strlen(rtrim(regexp_extract(text, '\.([0-9]*)', 1), '0')) - {exponent} "
        "WHEN contains(text, '.') THEN strlen(rtrim(text, '0')) - strpos(text, '.') ELSE 0 END"
    )
    texts = f"(SELECT {column.text} AS text FROM {grid.source})"
    [(scale, largest)] = run(grid.database, f"SELECT max({decimals}), max(abs(text::DOUBLE)) FROM {texts}")
    if scale > MAX_DECIMALS or largest >= 10**MAX_DIGITS:
        return "DOUBLE"
    return f"DECIMAL(38,{max(scale, 2)})" if scale > 0 else "BIGINT"


def _survey(grid: Grid, cell: str) -> Numbers | None:
    """Count a column's numbers. Cheap tests come first, since most columns are plain or have no digit."""
    filled, near = grid.count(f"{cell} IS NOT NULL", f"regexp_matches({cell}, '^[^0-9]{{0,6}}[0-9０-９]')")
    if not near:
        return None
    [plain] = grid.count(f"regexp_full_match({cell}, '{PLAIN}')")
    [values] = grid.count(has_value(cell)) if plain < filled else [filled]
    column = Numbers(cell, values, readable=plain, is_plain=True, has_others=plain < filled)
    if plain < values <= near * 2:
        [readable] = grid.count(column.matches(".", ","))
        column = replace(column, readable=readable, is_plain=readable == plain)
    return _with_evidence(grid, column) if column.readable * 2 >= values else None


def _with_evidence(grid: Grid, column: Numbers) -> Numbers:
    """Count the values that show which decimal mark is meant, and find one that does not."""
    cell, point, comma = column.cell, column.matches("."), column.matches(",")
    if column.is_plain:
        point = f"({column.is_number})"
        comma = f"regexp_full_match({cell}, '-?[1-9][0-9]{{0,2}}[.][0-9]{{3}}')"
    has_mark = " OR ".join(f"contains({cell}, '{mark}')" for mark in ".,．，")
    [(only_point, only_comma, ambiguous)] = run(
        grid.database,
        f"""SELECT count_if(point AND NOT comma), count_if(comma AND NOT point),
                min(cell) FILTER (point AND comma AND regexp_matches(cell, '[0-9][.,][0-9]'))
            FROM (SELECT {cell} AS cell, {point} AS point, {comma} AS comma FROM {grid.source}
                  WHERE {has_mark})""",
    )
    return replace(column, only_point=only_point or 0, only_comma=only_comma or 0, ambiguous=ambiguous or "")

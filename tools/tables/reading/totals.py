"""Take rows of totals and subtotals out of a table, so that nothing is counted twice."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import add, sub

from tools.tables.reading.candidates import AVERAGE, STATISTIC, TOTAL, Candidate, Sums, find_candidates
from tools.tables.reading.grid import Grid, Row, list_rows
from tools.tables.reading.numbers import Numbers

MAX_LEVELS = 20
TOTALS = "Left out as totals of other rows"
UNEQUAL = "Left out as totals, though the other rows do not add up to them"
DOUBTFUL = "Kept as data, but may be totals that a sum should leave out"


def remove_totals(
    grid: Grid, names: Mapping[int, str], numbers: Mapping[int, Numbers], notes: list[str]
) -> bool:
    """Remove the totals, note every doubt, and tell whether a row was removed."""
    if not numbers or not (candidates := find_candidates(grid, names, numbers)):
        return False
    matched = _without_accidents(candidates, _match_sums(candidates))
    rows: dict[str, list[Row]] = {TOTALS: [], UNEQUAL: [], DOUBTFUL: []}
    group_start: Sums = (0,) * len(candidates[0].own)
    for it in candidates:
        group = tuple(map(sub, it.before, group_start))
        if it.has_word:
            group_start = tuple(map(add, it.before, it.own))
        follows_total = any(it.row.line - row.line == 1 for row in rows[TOTALS][-1:] + rows[UNEQUAL][-1:])
        if verdict := _judge(it, candidates[-1], group, it.row.line in matched, follows_total):
            rows[verdict].append(it.row)
    notes += [f"{verdict}: {list_rows(found)}." for verdict, found in rows.items() if found]
    grid.remove(row.line for row in rows[TOTALS] + rows[UNEQUAL])
    return bool(rows[TOTALS] or rows[UNEQUAL])


def _without_accidents(candidates: Sequence[Candidate], matched: set[int]) -> set[int]:
    """Drop the rows that equal a sum by chance, which is so where most rows of their kind do not."""
    kinds = defaultdict[object, set[int]](set)
    for it in candidates[:-1]:
        kinds[it.has_word, tuple(map(bool, it.row.cells))].add(it.row.line)
    accidents = [lines for lines in kinds.values() if 2 * len(lines & matched) < len(lines)]
    return matched.difference(*accidents)


def _judge(it: Candidate, last: Candidate, group: Sums, is_sum: bool, follows_total: bool) -> str:
    """Return a row's verdict, or nothing for data. `group` sums the rows since the last labelled total."""
    if is_sum:
        if it.has_word or (it.is_sparse and (it is last or not it.has_own_label)) or _is_no_chance(it):
            return TOTALS
        return DOUBTFUL if it.is_sparse or it.before[0] > 2 else ""
    if any(re.fullmatch(STATISTIC, cell) for cell in it.row.filled):
        is_near_end = last.row.line - it.row.line < 8
        return TOTALS if is_near_end and (follows_total or _is_average(it)) else ""
    is_last, is_named = it is last, any(re.fullmatch(TOTAL, cell) for cell in it.row.filled)
    if not is_named and not (is_last and it.has_word):
        return DOUBTFUL if it.has_word and (it.is_sparse or _is_large(it, group)) else ""
    return UNEQUAL if it.is_sparse or (is_named and is_last and _is_large(it, it.before)) else DOUBTFUL


def _match_sums(candidates: Sequence[Candidate]) -> set[int]:
    """Return the lines whose numbers are the sums of the rows above them, or of those below."""
    matched = set[int]()
    removed: Sums = (0,) * len(candidates[0].own)
    starts = [removed]  # A total covers the data since the top, or since an earlier total.
    for it in candidates:
        data = tuple(map(sub, it.before, removed))
        levels = [*range(len(starts) - 1, max(0, len(starts) - MAX_LEVELS), -1), 0]
        level = next((n for n in levels if _equals(it, tuple(map(sub, data, starts[n])))), None)
        if level is not None:
            matched.add(it.row.line)
            removed, starts[level + 1 :] = tuple(map(add, removed, it.own)), [data]
    # Pivot tables put a total above its rows.
    end = tuple(map(add, candidates[-1].before, candidates[-1].own))
    removed, group_end = (0,) * len(end), end
    for it in reversed(candidates):
        after = tuple(map(add, it.before, it.own))
        group, rest = tuple(map(sub, group_end, after)), tuple(map(sub, map(sub, end, after), removed))
        if it.row.line in matched or (it.has_word and (_equals(it, group) or _equals(it, rest))):
            matched.add(it.row.line)
            removed, group_end = tuple(map(add, removed, it.own)), it.before
    return matched


def _equals(candidate: Candidate, sums: Sums) -> bool:
    """Tell whether a row has these sums: one, rounded, is enough with a word. Without, most must be exact."""
    pairs = [(own, total) for own, total in zip(candidate.own[1:], sums[1:], strict=True) if own]
    if candidate.has_word:
        close = [abs(a) for a, b in pairs if abs(a - b) <= min(abs(a) / 2000, sums[0] / 2) + 1e-9]
        # A company named Total may have the rank 3, below the ranks 1 and 2.
        is_weak = len(close) < len(pairs) and sum(close) < 100 and sums[0] < 3
        return bool(close) and not (is_weak and candidate.has_own_label)
    equal = sum(abs(own - total) <= abs(own) * 1e-9 for own, total in pairs)
    return sums[0] > 1 and equal > 0 and equal * (2 if candidate.is_sparse else 1) >= len(pairs)


def _is_no_chance(candidate: Candidate) -> bool:
    """Tell whether too many digits agree for the last row to be the others' sum by accident."""
    digits = sum(len(re.sub(r"\D", "", f"{own:.12g}").strip("0")) for own in candidate.own[1:])
    return candidate.before[0] > 2 and digits > 3


def _is_average(candidate: Candidate) -> bool:
    (count, *sums), own = candidate.before, candidate.own[1:]
    if not any(re.match(AVERAGE, cell) for cell in candidate.row.filled):
        return False
    return count > 1 and any(a and abs(a - b / count) <= abs(a) / 200 for a, b in zip(own, sums, strict=True))


def _is_large(candidate: Candidate, sums: Sums) -> bool:
    """Tell a total that is out of date or empty from a row of data, such as a company named Total."""
    pairs = [(own, total) for own, total in zip(candidate.own[1:], sums[1:], strict=True) if own]
    return not pairs or any(0.8 < own / total < 1.25 for own, total in pairs if total)

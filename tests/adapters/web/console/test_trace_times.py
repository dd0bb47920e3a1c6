from adapters.web.console.trace import time_by_kind
from bot.journal.timeline import Span


def test_calls_that_ran_side_by_side_count_once():
    times = [("tool", 2, 3), ("model", 0, 1), ("tool", 1, 2), ("tool", 1.5, 1), ("tool", 7, 1)]
    spans = [Span(kind, "", "", start, seconds) for kind, start, seconds in times]
    assert time_by_kind(spans) == {"model": 1, "tool": 5}

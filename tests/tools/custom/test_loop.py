"""The loops that are lent to single calls."""

import time

from tools.custom import loop as loops
from tools.custom.loop import ToolLoop, has_loop_to_lend, private_loop


def test_only_so_many_loops_are_lent_at_once(monkeypatch):
    monkeypatch.setattr(loops, "MAX_LENT_LOOPS", 2)
    with private_loop(may_interrupt=False):
        assert has_loop_to_lend()
        with private_loop(may_interrupt=False):
            assert not has_loop_to_lend()
        assert has_loop_to_lend()


async def test_a_new_loop_is_watched_before_its_first_call_begins():
    for _ in range(20):
        loop = ToolLoop()

        async def is_watched(loop=loop):
            return loop._monitor is not None

        assert await loop.run("tool first", is_watched, time.monotonic() + 60)
        loop.abandon(may_interrupt=False)

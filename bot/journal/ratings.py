"""Store what people thought of a run's answer, and list the rated runs."""

import time
from collections.abc import AsyncIterator, Sequence
from typing import Literal, get_args

from bot.core.entries import Ended
from bot.core.records import Stored, parse_each
from bot.core.steps import Turn
from bot.core.suspensions import CallsTaken
from bot.journal.listing import list_commands
from bot.journal.view import JournalView
from bot.store import keys
from bot.store.connection import DAY, Store, flatten, in_pairs
from bot.store.dump import Items, read_fields

RatingValue = Literal["good", "bad"]
RatingFilter = Literal["any", "good", "bad"]
RUNS_PER_READ = 50

# Each filter has a sorted set of `TIME RUN`, ordered by those bytes. A member is thus an exact cursor.
REINDEX = """
local ratings, member, indexes, seconds = unpack(ARGV, 1, 4)
local function reindex()
  local found = {}
  for _, line in ipairs(redis.call('HVALS', ratings)) do
    local value = string.match(line, '"value":"(%a+)"')
    if value then found[value], found.any = true, true end
  end
  for _, name in ipairs({'any', 'good', 'bad'}) do
    local index = indexes .. name
    if found[name] then redis.call('ZADD', index, 0, member) else redis.call('ZREM', index, member) end
    redis.call('ZREMRANGEBYLEX', index, '-', string.format('(%013.0f', math.max(now() - seconds, 0) * 1000))
    redis.call('EXPIRE', index, seconds)
  end
end
"""
# Clicks are handled side by side, so the later one must win. One whose own journal is erased is too late.
RATE = (
    REINDEX
    + """
local journal, click, person, line = unpack(ARGV, 5, 8)
local left = redis.call('PTTL', journal)
if left <= 0 or redis.call('EXISTS', click) == 0 then return 0 end
local function time_of(record) return tonumber(string.match(record or '', '"at":([%d.]+)')) or 0 end
if time_of(redis.call('HGET', ratings, person)) <= time_of(line) then
  redis.call('HSET', ratings, person, line)
  redis.call('PEXPIRE', ratings, left)
  reindex()
  run_commands(9)
end
return 1
"""
)
ERASE = (
    REINDEX
    + """
local journal, person = unpack(ARGV, 5, 6)
if redis.call('EXISTS', journal) == 1 then redis.call('HDEL', ratings, person)
else redis.call('UNLINK', ratings) end
reindex()
"""
)


class Rating(Stored):
    person: str
    value: RatingValue | None = None  # A rating that was taken back has none.
    at: float


def can_be_rated(journal: JournalView) -> bool:
    """Say whether a run has ended with an answer that the model wrote."""
    has_answer = journal.is_finished and journal.result and journal.result.answer
    return bool(has_answer and journal.last(Turn) and not (journal.typed_step or journal.last(CallsTaken)))


class Ratings:
    """Stores ratings. A run has one from each person, and they expire with its journal."""

    def __init__(self, store: Store, retention_days: float) -> None:
        self._store, self._seconds = store, int(retention_days * DAY) + 1

    async def rate(self, journal: JournalView, rating: Rating, click: str) -> bool:
        """Set a person's rating of a finished run, from the run `click`. Return False if either is gone."""
        *_, ended = journal.all(Ended)
        lists = map(_person_list, {rating.person, journal.message.sender})
        listing = (it for key in lists for it in list_commands(key, journal.run, ended.at, self._seconds))
        own = keys.journal(click), rating.person, rating.dump()
        return bool(
            await self._store.script(RATE, *self._arguments(journal.run, ended.at), *own, *flatten(listing))
        )

    async def of(self, runs: Sequence[str]) -> dict[str, list[Rating]]:
        """Return the ratings of those runs that have any, in one round trip."""
        stored = await self._store.batch(*(("HVALS", keys.ratings(run)) for run in runs))
        standing = ([it for it in parse_each(Rating, lines) if it.value] for lines in stored)
        found = zip(runs, standing, strict=True)
        return {run: sorted(ratings, key=lambda it: it.at) for run, ratings in found if ratings}

    async def latest(self, which: RatingFilter) -> AsyncIterator[tuple[str, list[Rating]]]:
        """Yield each run that somebody gave this rating, with all its ratings, the latest answer first."""
        start = "+"
        while start:
            members = await self._store.do(
                "ZREVRANGEBYLEX", keys.RATED + which, start, self._oldest(), "LIMIT", 0, RUNS_PER_READ + 1
            )
            for found in (await self.of([it.partition(" ")[2] for it in members[:RUNS_PER_READ]])).items():
                yield found
            start = f"[{members[-1]}" if len(members) > RUNS_PER_READ else ""

    async def counts(self) -> dict[str, int]:
        """Return how many runs each filter has."""
        names = get_args(RatingFilter)
        counts = await self._store.batch(
            *(("ZLEXCOUNT", keys.RATED + it, self._oldest(), "+") for it in names)
        )
        return dict(zip(names, counts, strict=True))

    async def erase(self, person: str, before: float) -> None:
        """Remove a person's ratings, and all ratings of their runs, whose journals are erased by now."""
        listed = await self._store.do("ZRANGE", _person_list(person), 0, -1, "WITHSCORES")
        for run, ended_at in in_pairs(listed):
            await self._store.script(ERASE, *self._arguments(run, float(ended_at)), person)
        await self._store.do("UNLINK", _person_list(person))

    async def export(self, person: str) -> Items:
        runs = await self._store.do("ZRANGE", _person_list(person), 0, -1)
        async for item in read_fields(self._store, map(keys.ratings, runs), [person]):
            yield item

    def _arguments(self, run: str, ended_at: float) -> tuple[str | int, ...]:
        return keys.ratings(run), f"{_stamp(ended_at)} {run}", keys.RATED, self._seconds, keys.journal(run)

    def _oldest(self) -> str:
        return f"[{_stamp(max(time.time() - self._seconds, 0))}"


def _stamp(at: float) -> str:
    return f"{at * 1000:013.0f}"


def _person_list(person: str) -> str:
    """Return the key of the list of runs that a person rated, or asked and others rated."""
    return keys.person(person, "rated")

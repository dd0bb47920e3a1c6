"""Store facts in one hash for each person and place, so that a prompt is built only from its own.

A shared place reads its own hash and no other. A person's DMs read all of that person's.
"""

import time

from bot.core.digests import digest_of
from bot.core.i18n import phrase
from bot.core.messages import Message
from bot.core.records import Stored, parse_each
from bot.runs.run import Run
from bot.store import keys
from bot.store.connection import RedisCommand, Store
from bot.store.dump import Items, read_items
from ponderbot.definition import ToolError

PRIVATE = "private"
MAX_FACTS = 1000  # A person may have this many in one place, and this many in sight from their DMs.
MAX_CHARACTERS = 1000

READ = """
local prefix, place = unpack(ARGV)
if place ~= 'private' then return redis.call('HVALS', prefix .. ':' .. place) end
local facts = {}
for _, each in ipairs(redis.call('SMEMBERS', prefix)) do
  for _, fact in ipairs(redis.call('HVALS', prefix .. ':' .. each)) do facts[#facts + 1] = fact end
end
return facts
"""


class Fact(Stored):
    text: str
    place: str  # a channel's id, or PRIVATE
    at: float

    @property
    def id(self) -> str:
        return digest_of(self.text.casefold().encode())


class Facts:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def visible(self, message: Message) -> list[Fact]:
        """Return the sender's facts that belong in the message's place, oldest first."""
        lines = await self._store.script(READ, _places_key(message.sender), _place_of(message))
        return sorted(parse_each(Fact, lines), key=lambda fact: fact.at)

    async def add(self, run: Run, text: str, replacing: Fact | None = None) -> str:
        """Save a fact about the asker, and return the confirmation. Raises ToolError."""
        text, person, place = clean_fact(run, text), run.asker.id, _place_of(run.message)
        if not replacing and len(await self.visible(run.message)) >= MAX_FACTS:
            raise ToolError(
                phrase(
                    "I hold {limit:,} facts here, which is the limit. /forget makes room.", limit=MAX_FACTS
                )
            )
        fact = Fact(text=text, place=place, at=time.time())
        deletion = [delete_command(person, replacing)] if replacing else []
        await write_or_refuse(run, *deletion, *add_commands(person, fact))
        return phrase("Remembered: {fact}", fact=text)

    async def delete(self, run: Run, fact: Fact) -> None:
        await write_or_refuse(run, delete_command(run.asker.id, fact))

    async def erase(self, person: str, before: float) -> None:
        await self._store.do("UNLINK", *await self._keys_of(person))

    async def export(self, person: str) -> Items:
        async for item in read_items(self._store, await self._keys_of(person)):
            yield item

    async def _keys_of(self, person: str) -> list[str]:
        places = _places_key(person)
        return [places, *(f"{places}:{place}" for place in await self._store.do("SMEMBERS", places))]


def clean_fact(run: Run, text: str) -> str:
    """Return a fact on one line, with secrets masked. Raises ToolError if it cannot be kept."""
    text = run.mask(" ".join(text.split()))
    if run.message.anonymous:
        raise ToolError(phrase("I cannot remember anything for an anonymous sender."))
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise ToolError(
            phrase(
                "A fact takes 1 to {limit:,} characters, and this has {count:,}.",
                limit=MAX_CHARACTERS,
                count=len(text),
            )
        )
    return text


def add_commands(person: str, fact: Fact) -> list[RedisCommand]:
    places = _places_key(person)
    return [("SADD", places, fact.place), ("HSETNX", f"{places}:{fact.place}", fact.id, fact.dump())]


def delete_command(person: str, fact: Fact) -> RedisCommand:
    return "HDEL", f"{_places_key(person)}:{fact.place}", fact.id


async def write_or_refuse(run: Run, *commands: RedisCommand) -> None:
    if not await run.journal.lease.write(*commands):
        raise ToolError(phrase("Nothing was changed, since everything was to be forgotten."))


def _places_key(person: str) -> str:
    """Name the set of places where a person has facts. Each place's hash has its name after this one."""
    return keys.person(person, "facts")


def _place_of(message: Message) -> str:
    return PRIVATE if message.place.private else message.place.channel_id

"""Store one thing that each person can choose, such as their model or their time zone."""

from bot.store import keys
from bot.store.connection import RedisCommand, Store
from bot.store.dump import Items, read_items


class Preference:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name

    async def get(self, person: str) -> str:
        """Return what a person has chosen, or "" if they have made no choice."""
        return await self._store.do("GET", self._key(person)) or ""

    def set_command(self, person: str, value: str) -> RedisCommand:
        return ("SET", self._key(person), value) if value else ("UNLINK", self._key(person))

    async def erase(self, person: str, before: float) -> None:
        await self._store.do("UNLINK", self._key(person))

    def export(self, person: str) -> Items:
        return read_items(self._store, [self._key(person)])

    def _key(self, person: str) -> str:
        return keys.person(person, self._name)

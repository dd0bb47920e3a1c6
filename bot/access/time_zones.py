"""Each person's time zone."""

from contextlib import suppress
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal

from bot.access.people import Person
from bot.access.preferences import Preference
from bot.store.connection import Store


class TimeZones(Preference):
    def __init__(self, store: Store, default: ZoneInfo | None) -> None:
        super().__init__(store, "time-zone")
        self._default = default

    async def of(self, person: Person) -> ZoneInfo:
        """Return the zone that they chose, else their platform's, else the installation's."""
        return await self.own(person) or self._default or tzlocal.get_localzone()

    async def own(self, person: Person) -> ZoneInfo | None:
        """Return None if neither they nor their platform has named a zone."""
        if name := await self.get(person.id) or person.time_zone:
            with suppress(ZoneInfoNotFoundError, ValueError):
                return ZoneInfo(name)
        return None

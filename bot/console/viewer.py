"""Decide who sees what: everybody their own runs, and `ops` those of the shared places that they are in."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from bot.access.audience import MAX_WAIT_SECONDS, Audience
from bot.access.people import Person
from bot.app.root import App
from bot.core.entries import AccessLost
from bot.core.messages import Place
from bot.core.platform import PlatformError
from bot.core.reply import TraceLevel
from bot.core.retry import retry
from bot.core.roles import combine_roles, holds
from bot.core.steps import Observation
from bot.journal.run_index import RunScope
from bot.journal.view import JournalView
from ponderbot.definition import OPS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sight:
    """How much somebody sees of a run that they may read."""

    # Without it, only the question and the tools' names and times are left. A model can repeat any result.
    has_content: bool = True
    trace: TraceLevel = "full"


class Reader(Protocol):
    @property
    def id(self) -> str: ...

    async def scope(self) -> RunScope | None:
        """Return which runs their lists may show, or None for all."""

    async def may_read(self, person: str, place: Place) -> bool:
        """Say whether they may read what this person asked for in this place."""

    async def oversees(self, place: Place) -> bool:
        """Say whether they may read everybody's runs there, and learn who rated them."""

    async def sight(self, journal: JournalView) -> Sight: ...


@dataclass(frozen=True)
class Operator:
    """Somebody at the command line, who can reach Redis and so needs no role."""

    id: str
    own_platforms: Collection[str]  # These are used on this machine, so their chats are not private.
    opens_private: bool = False

    def is_private(self, place: Place) -> bool:
        return place.private and place.platform not in self.own_platforms

    async def scope(self) -> None:
        return None

    async def may_read(self, person: str, place: Place) -> bool:
        return await self.oversees(place)

    async def oversees(self, place: Place) -> bool:
        return self.opens_private or not self.is_private(place)

    async def sight(self, journal: JournalView) -> Sight:
        return Sight()


@dataclass
class Viewer:
    """Somebody who has signed in. It serves one request, so no verdict outlives a change of roles."""

    app: App
    person: Person  # with the roles that they hold in their DM
    direct: Place
    doubt: str = ""  # This says why the platform would not tell which places they are in.
    _places: dict[str, str] = field(default_factory=dict, init=False)  # Others' places have no name.

    @property
    def id(self) -> str:
        return self.person.id

    @property
    def is_ops(self) -> bool:
        return OPS in self.person.roles

    @property
    def audience(self) -> Audience:
        """The audience of a reply in their DM."""
        return Audience(self.app.settings.guarded_sources, self.app.platforms, self.person, self.direct)

    async def places(self, among: Iterable[str]) -> dict[str, str]:
        """Return the names of those of these places that are shared, and that they are in."""
        among, platform = list(among), self.app.platforms[self.direct.platform]
        if unknown := set(among) - self._places.keys():
            self._places |= dict.fromkeys(unknown, "")
            try:
                look_up = partial(platform.channels_of, self.person.id, unknown)
                self._places |= await retry(look_up, tries=2, max_retry_after=MAX_WAIT_SECONDS)
            except PlatformError as error:
                log.warning("Cannot tell which places %s is in: %s", self.person.id, error)
                self.doubt = str(error)
        return {place: self._places[place] for place in among if self._places[place]}

    async def overseen(self, among: Iterable[str]) -> list[str]:
        """Return those of these places that they are in, and where they hold `ops`."""
        held = [place for place in among if OPS in (await self._person_in(place)).roles]
        return list(await self.places(held))

    async def scope(self) -> RunScope:
        return RunScope(self.person.id, await self.overseen(await self.app.journals.index.places()))

    async def may_read(self, person: str, place: Place) -> bool:
        return person == self.id or await self.oversees(place)

    async def oversees(self, place: Place) -> bool:
        return not place.private and bool(await self.overseen([place.channel_id]))

    async def audience_in(self, place: Place) -> Audience:
        """Return the audience of a private reply to them there, or that of their DM if they have left it."""
        if place.private or not await self.places([place.channel_id]):
            return self.audience
        person, sources = await self._person_in(place.channel_id), self.app.settings.guarded_sources
        return Audience(sources, self.app.platforms, person, place, is_answered_alone=True)

    async def sight(self, journal: JournalView) -> Sight:
        place, seen = journal.message.place, list(journal.all(Observation))
        audience = await self.audience_in(place)
        needed = combine_roles(
            *journal.labels, *(it.role for it in seen), *(f.role for it in seen for f in it.files)
        )
        has_content = not journal.last(AccessLost) and await audience.may_see(needed)
        posted = self.app.settings.trace_level(place.channel_id)
        trace = "full" if OPS in audience.asker.roles else posted
        if trace == "full" and not await self._holds_askers_roles(journal, audience.asker):
            trace = "off" if posted == "off" else "steps"
        return Sight(has_content, trace)

    async def _holds_askers_roles(self, journal: JournalView, viewer: Person) -> bool:
        """Tell whether the viewer holds each tool role that the asker does."""
        # The reasoning may quote any result that those roles opened, in earlier runs too.
        try:
            asker = await self.app.people.sender_of(journal.message)
        except PlatformError:
            return False
        opened = {tool.role for tool in self.app.features.tools.values()} & asker.roles
        return all(holds(viewer.roles, role) for role in opened)

    async def _person_in(self, place: str) -> Person:
        return await self.app.people.identify(self.person.id, place, self.person.name)

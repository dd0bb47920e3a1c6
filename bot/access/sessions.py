"""Sign-in links, and the browser sessions that they become. Redis has only the digests of their tokens."""

import hashlib
import secrets
import time

from bot.core.messages import Place
from bot.core.records import Stored, parse_record
from bot.store import keys
from bot.store.connection import DAY, RedisCommand, Store, flatten
from bot.store.dump import Items, is_exported, read_items

LINK_SECONDS = 600
SESSION_SECONDS = 7 * DAY

# The arguments are the link's key, and the commands that make a session of it.
REDEEM = "if redis.call('DEL', ARGV[1]) == 1 then return run_commands(2) end"


class Session(Stored):
    """A person who has signed in. Their roles are not kept, but looked up for each request."""

    person: str
    name: str = ""
    place: Place  # This is the person's DM. Their roles are those that hold there.


class Sessions:
    """Stores links and sessions. A token works only for its own `site`, such as https://example.com."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def new_link(self, site: str, session: Session) -> str:
        """Return an address that signs a person in, once and within `LINK_SECONDS`."""
        token = secrets.token_urlsafe(32)
        await self._store.batch(*_keep(_key("link", site, token), session, LINK_SECONDS))
        return f"{site}/sign-in?token={token}"

    async def is_link(self, site: str, token: str) -> bool:
        """Tell whether a link would work, without using it up."""
        return bool(await self._read(_key("link", site, token)))

    async def sign_in(self, site: str, link_token: str) -> str | None:
        """Use a link up, and return the token of its session."""
        link, token = _key("link", site, link_token), secrets.token_urlsafe(32)
        if not (session := await self._read(link)):
            return None
        commands = _keep(_key("session", site, token), session, SESSION_SECONDS)
        return token if await self._store.script(REDEEM, link, *flatten(commands)) else None

    async def find(self, site: str, token: str) -> Session | None:
        return await self._read(_key("session", site, token))

    async def sign_out(self, site: str, token: str) -> None:
        await self._store.do("UNLINK", _key("session", site, token))

    async def erase(self, person: str, before: float) -> None:
        """End a person's links and sessions, and remove whatever else was listed with `list_commands`."""
        index = keys.person(person, "web")
        listed = await self._store.do("ZRANGE", index, 0, -1)
        await self._store.batch(*(("UNLINK", key) for key in (*listed, index)))

    async def export(self, person: str) -> Items:
        index = keys.person(person, "web")
        listed = await self._store.do("ZRANGE", index, 0, -1)
        async for item in read_items(self._store, filter(is_exported, [index, *listed])):
            yield item

    async def _read(self, key: str) -> Session | None:
        return parse_record(Session, await self._store.do("GET", key))


def list_commands(person: str, key: str, seconds: int) -> list[RedisCommand]:
    """Have a key of the web pages expire, and list it as a person's, so that any process can erase it."""
    index, now = keys.person(person, "web"), time.time()
    return [
        ("EXPIRE", key, seconds),
        ("ZREMRANGEBYSCORE", index, 0, now - DAY),
        ("ZADD", index, now + seconds, key),
        ("EXPIRE", index, seconds, "NX"),
        ("EXPIRE", index, seconds, "GT"),
    ]


def _keep(key: str, session: Session, seconds: int) -> list[RedisCommand]:
    return [("SET", key, session.dump()), *list_commands(session.person, key, seconds)]


def _key(kind: str, site: str, token: str) -> str:
    digest = hashlib.sha256(f"{site} {token}".encode(errors="replace")).hexdigest()
    return keys.live(f"web-{kind}:{digest}")

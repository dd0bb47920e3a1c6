"""Check Redis for `ponder doctor`. This uses INFO, since a managed Redis often refuses CONFIG."""

from redis.exceptions import ResponseError

from bot.core.findings import Finding
from bot.settings.server import MIN_REDIS_VERSION
from bot.store.connection import Store
from bot.store.health import EVICTION_REMEDY, eviction_risk, why_unwritable
from ponderbot.types import Json


async def checkup(store: Store) -> list[Finding]:
    await store.do("PING")  # This runs as a script, so it also shows that scripts are allowed.
    if why := await why_unwritable(store):
        return [Finding("Redis", False, why)]
    try:
        info = await store.redis.info()
    except ResponseError:
        return [Finding("Redis", True, "works, but refuses INFO: check persistence and eviction yourself")]
    return [_version(info), _persistence(info), _eviction(info)]


def _version(info: Json) -> Finding:
    compatible = str(info.get("redis_version", MIN_REDIS_VERSION))
    name = f"Valkey {info['valkey_version']}" if "valkey_version" in info else f"Redis {compatible}"
    if info.get("cluster_enabled"):
        return Finding(
            "Redis", False, f"{name} in cluster mode", "Give REDIS_URL a server that is no cluster."
        )
    if int(compatible.partition(".")[0]) < MIN_REDIS_VERSION:
        return Finding(
            "Redis", False, f"{name} is too old", f"Use Redis {MIN_REDIS_VERSION} or later, or Valkey."
        )
    return Finding("Redis", True, name)


def _persistence(info: Json) -> Finding:
    subject = "Redis persistence"
    if info.get("aof_enabled"):
        return Finding(subject, True, "an append-only file")
    if info.get("connected_slaves"):
        return Finding(subject, True, "a replica, but no append-only file")
    if "aof_enabled" not in info:
        return Finding(subject, True, "not checked: the server does not say")
    text = "no append-only file, so a crash loses all that came after the last snapshot, if there is one"
    return Finding(subject, False, text, "Set `appendonly yes` in Redis's configuration, or add a replica.")


def _eviction(info: Json) -> Finding:
    subject, policy = "Redis eviction", info.get("maxmemory_policy")
    if policy is None:
        return Finding(subject, True, "not checked: the server does not say")
    if risk := eviction_risk(info):
        return Finding(subject, False, risk, EVICTION_REMEDY)
    return Finding(subject, True, "nothing is evicted")

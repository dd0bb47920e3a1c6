"""Write an export's keys into a store, but never over different data unless told to."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from bot.core.batches import batched
from bot.journal.listing import restart_scan
from bot.store import keys
from bot.store.capacity import needing_room
from bot.store.connection import RedisCommand, Store, flatten
from bot.store.dump import Item, TransferError, family_of, in_batches, read_items, stored_keys

WRITE_COMMAND = {"string": "SET", "list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD"}
MAX_COMMAND_ARGUMENTS = 1000  # Lua unpacks at most 8,000.
MAX_CLASHES_SHOWN = 20

UNLESS_ANY_EXISTS = """
for at = 2, ARGV[1] + 1 do
  if redis.call('EXISTS', ARGV[at]) == 1 then return ARGV[at] end
end
run_commands(ARGV[1] + 2)
"""


async def load(store: Store, items: Sequence[Item], *, replace: bool = False) -> Counter[str]:
    """Import the items and count the keys by what happened to them, or raise TransferError."""
    counts: Counter[str] = Counter()
    wanted = {}
    for item in items:
        if item.part and not item.key.startswith((keys.SCHEDULES, keys.TAUGHT)):
            counts["only for reading"] += 1
        elif item.expires and item.expires <= time.time() * 1000:
            counts["expired"] += 1
        else:
            wanted[item.key] = item
    # A stray is a stored key that the file lacks although it has the key's family. One example is the
    # checkpoint of another audit log, with which the imported log would not verify.
    families = {family_of(key) for key, item in wanted.items() if not item.part}
    strays = {key for key in await stored_keys(store) if family_of(key) in families} - wanted.keys()
    clashes = set(strays)
    async for present in read_items(store, list(wanted)):
        if _differs(item := wanted[present.key], present):
            clashes.add(item.key)
        elif not item.part:
            del wanted[item.key]
            counts["there already"] += 1
    if clashes and not replace:
        raise TransferError(_clash_text(sorted(clashes)))
    for batch in in_batches([*wanted, *strays]):
        whole = [key for key in batch if key in strays or not wanted[key].part]
        new = [key for key in whole if key not in clashes]
        commands: list[RedisCommand] = [("UNLINK", key) for key in whole if key in clashes]
        commands += [command for key in batch if key in wanted for command in _write_commands(wanted[key])]
        with needing_room():
            key = await store.script(UNLESS_ANY_EXISTS, len(new), *new, *flatten(commands))
        if key:
            raise TransferError(f"{key} appeared during the import. Stop what uses the store, and try again.")
    await restart_scan(store)  # The imported runs are in no index yet.
    written = {"written": len(wanted.keys() - clashes), "replaced": len(clashes - strays)}
    return Counter(written | {"removed": len(strays)}) + counts


def _differs(item: Item, present: Item) -> bool:
    if item.type != present.type:
        return True
    if item.part and isinstance(item.value, dict) and isinstance(present.value, dict):
        return any(present.value.get(name, value) != value for name, value in item.value.items())
    return item.value != present.value


def _clash_text(clashes: list[str]) -> str:
    more = [f"and {len(clashes) - MAX_CLASHES_SHOWN:,} more"] if len(clashes) > MAX_CLASHES_SHOWN else []
    listed = "\n  ".join([*clashes[:MAX_CLASHES_SHOWN], *more])
    return (
        f"Nothing was imported, because the store holds different data under these keys:\n  {listed}\n"
        "Import into an empty store, or pass --replace to give that data up for the file's."
    )


def _write_commands(item: Item) -> Iterator[RedisCommand]:
    words: list[str | float]
    if isinstance(item.value, dict):
        pairs = (pair[::-1] if item.type == "zset" else pair for pair in item.value.items())
        words = list(chain.from_iterable(pairs))
    else:
        words = [item.value] if isinstance(item.value, str) else list(item.value)
    for batch in batched(words, MAX_COMMAND_ARGUMENTS):
        yield WRITE_COMMAND[item.type], item.key, *batch
    if item.expires:
        yield "PEXPIREAT", item.key, item.expires

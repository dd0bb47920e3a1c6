import asyncio
import random

import pytest

from bot.features.indexing import background, locking
from bot.features.indexing.local_sources import with_folders
from bot.store import keys
from tests.standins.base import until
from tools.core.config import SettingsError

MANY = {f"d/{number:03}.md": f"page {number}" for number in range(450)}


async def eventually(probe):
    async with asyncio.timeout(20):
        while not await probe():
            await asyncio.sleep(0.02)


async def test_sync_that_is_cut_off_goes_on_where_it_stopped(site):
    site.write(MANY)
    site.source('path = "d"')
    task = asyncio.create_task(site.sync(progress=lambda *_: task.cancel()))
    await asyncio.wait([task])
    steps = []
    assert (await site.sync(progress=lambda _, *at: steps.append(at))).added == 250
    assert steps == [(200, 250), (250, 250)]


async def test_one_sync_runs_at_a_time_and_renews_its_lock(site, monkeypatch):
    async def is_renewed():
        return await site.store.do("TTL", lock) <= locking.LOCK_SECONDS

    lock, is_waiting = keys.lock("knowledge:docs"), asyncio.Event()
    monkeypatch.setattr(locking, "RENEW_SECONDS", 0.05)
    site.write({"d/a.md": "one"})
    site.source('path = "d"')
    async with locking.holding(site.store, "docs", None):
        waiting = asyncio.create_task(site.sync(on_wait=is_waiting.set))
        await is_waiting.wait()
        for _ in range(2):
            assert await site.store.do("EXPIRE", lock, 3600)  # Only a renewal can shorten this.
            await eventually(is_renewed)
        assert (await site.sync(), await site.paths()) == (None, [])
    assert (await waiting).added == 1


async def test_a_lock_that_lapsed_is_not_taken_back_by_its_renewal(site, monkeypatch):
    monkeypatch.setattr(locking, "RENEW_SECONDS", 0.05)
    lock, others = keys.lock("knowledge:docs"), asyncio.all_tasks()
    async with locking.holding(site.store, "docs", None):
        (renewal,) = (it for it in asyncio.all_tasks() - others if "renew" in repr(it.get_coro()))
        await site.store.do("DEL", lock)  # Another sync could have come and gone, with newer texts.
        await until(renewal.done, "the renewal to end")
        assert not await site.store.do("EXISTS", lock)


async def test_sync_that_lost_its_lock_writes_no_more(site, redis):
    from redis import Redis

    site.write(MANY)
    site.source('path = "d"')
    with Redis.from_url(redis.url) as other:
        report = await site.sync(progress=lambda *_: other.set(keys.lock("knowledge:docs"), "another"))
    assert "lost" in report.error
    assert len(await site.paths()) == len(await site.indexer.ledger.stamps("docs")) == 200


async def test_what_did_not_fit_is_indexed_once_there_is_room(site):
    site.write({"d/big.txt": random.Random(0).randbytes(20_000).hex()})
    site.configure('[limits]\nknowledge_megabytes = 0.01\n[knowledge.docs]\npath = "d"')
    assert "knowledge_megabytes" in (await site.sync()).error
    site.source('path = "d"')
    assert (await site.sync()).added == 1


async def test_only_the_settings_that_named_a_source_remove_it(site, other_site):
    site.write({"d/a.md": "one"})
    site.source('path = "d"')
    await site.sync()
    other_site.source('path = "missing"')
    assert (await other_site.sync()).error
    other_site.configure("")
    assert await other_site.indexer.remove_unnamed() == []
    site.configure("")
    assert await site.indexer.remove_unnamed(background._Worker(site.indexer)._is_given_up) == []
    (site.path / "ponder.toml").unlink()
    assert (await site.indexer.remove_unnamed(), await site.paths()) == ([], ["a.md"])
    site.configure("")
    assert await site.indexer.remove_unnamed() == ["docs"]
    assert await site.store.keys_starting(keys.KNOWLEDGE) == [keys.knowledge("changes")]


async def test_folders_of_one_name_do_not_mix_with_each_other_or_with_the_settings(site):
    site.write({"a/docs/one.md": "one", "b/docs/two.md": "two"})
    site.configure("", lambda config: with_folders(config, [site.path / "a/docs", site.path / "b/docs"]))
    names = [*site.indexer.sources]
    for name in names:
        await site.sync(name)
    assert [await site.paths(name) for name in names] == [["one.md"], ["two.md"]]
    with pytest.raises(SettingsError, match="must have a name"):
        site.configure(f'[knowledge."{names[0]}"]\npath = "a"')
    site.configure("")
    assert await site.indexer.remove_unnamed() == []
    with pytest.raises(SettingsError, match="not a folder"):
        with_folders(site.config, [site.path / "a/docs/one.md"])


async def test_workers_sync_by_themselves_though_one_lacks_the_folder(site, other_site, caplog):
    site.write({"d/a.md": "one"})
    for each in (site, other_site):
        each.source('path = "d"\nsync_minutes = 0.001')
    async with background.syncing(other_site.indexer):
        await until(lambda: "The sync of docs failed" in caplog.text, "the failure")
        async with background.syncing(site.indexer):
            await eventually(site.paths)
            site.write({"d/b.md": "two"})
            await eventually(lambda: site.get("b.md"))
    assert await site.paths() == ["a.md", "b.md"]
    assert caplog.text.count("The sync of docs failed") == 1

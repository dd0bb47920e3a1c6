import asyncio
import gc
import signal
import weakref

from adapters.cli import memory
from adapters.cli.memory import keep_collecting, release_memory
from bot.core.tasks import in_background
from ponderbot.text import decode
from tests.rig import ALICE
from tests.standins.base import until

TOOL = """
import sys
from ponderbot import tool

@tool
def loaded() -> str:
    "Say what this process holds."
    unused = {"cryptography", "numpy", "opentelemetry.sdk.metrics", "psutil", "pygments", "rich.console"}
    models = sys.modules["chardet.models"].get_enc_index.cache_info().currsize
    return f"unused: {sorted(unused & set(sys.modules))}, models: {models}, end"

@tool
def hashed() -> str:
    "Use a library that was hidden from others."
    from cryptography.hazmat.primitives.hashes import SHA256
    return SHA256.name
"""


async def test_serve_holds_no_unused_library_and_no_models_of_encodings(rig, slack):
    (rig.folder / "probe.py").write_text(TOOL)
    rig.configure('[tools]\nenabled = []\ncustom = ["probe.py"]\n')
    serve = await rig.spawn("serve")
    await rig.connected()
    assert "unused: [], models: 0, end" in (await rig.talk(slack, ALICE, "/run loaded")).shown
    serve.send_signal(signal.SIGHUP)
    await until(lambda: "Reloaded." in rig.log(), "the reload", 60)
    assert "unused: [], models: 0, end" in (await rig.talk(slack, ALICE, "/run loaded")).shown
    assert "sha256" in (await rig.talk(slack, ALICE, "/run hashed")).shown


def test_a_code_page_is_still_detected_afterwards():
    text = "имя;город\nИван;Москва\nОльга;Новосибирск\n"
    for _ in range(2):
        assert decode(text.encode("koi8-r")) == text
        release_memory()


async def test_a_cycle_is_freed_by_the_clock_although_the_threshold_is_never_reached(monkeypatch):
    class Failure(Exception):
        pass

    monkeypatch.setattr(memory, "COLLECT_SECONDS", 0.01)
    threshold = gc.get_threshold()
    gc.disable()
    try:
        failure = Failure()
        failure.itself, alive = failure, weakref.ref(failure)
        del failure
        assert alive()
        async with in_background(asyncio.create_task(keep_collecting())):
            await until(lambda: not alive(), "the cycle to be freed")
    finally:
        gc.enable()
        gc.set_threshold(*threshold)

import signal

from adapters.cli.memory import release_memory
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

"""The process that downloads the model, and converts it if it must. See `weights.py`."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from bot.local.catalog import HubFile, LocalModel
from bot.local.child_main import Report, run_as_child
from bot.local.convert import convert
from bot.local.download import configure_client, download, is_offered
from bot.local.llama_child import import_llama
from bot.local.machine import check_disk, gigabytes
from ponderbot.types import Json
from tools.core.config import SettingsError

SAVED_PROMPTS_BYTES = 300_000_000  # what the first question will add


def main(report: Report, model: Json, llama: Json, target: str) -> None:
    try:
        _fetch_weights(report, model, llama, target)
    except SettingsError as error:
        report({"error": str(error)})


def _fetch_weights(report: Report, model: Json, llama: Json, target: str) -> None:
    wanted, work = LocalModel(**model), Path(target).with_suffix(".download")
    import_llama(**llama)  # If this fails, no download was wasted.
    configure_client()
    work.mkdir(exist_ok=True)
    result = work / wanted.gguf.name
    if is_offered(wanted.gguf):
        _download_all(report, wanted.name, [wanted.gguf], work, spare=0)
    elif is_offered(wanted.originals[0]):
        report({"say": f"The hub refuses {wanted.gguf.repository}, so the original weights are converted."})
        result = work / "converted.gguf"
        result.unlink(missing_ok=True)
        _download_all(report, wanted.name, wanted.originals, work, spare=wanted.gguf.size)
        title = f"Converting {wanted.name} (once)"
        report({"stage": title, "done": 0})
        convert(work, result, lambda done: report({"stage": title, "done": done}))
    else:
        raise SettingsError(
            f"The hub refuses both {wanted.gguf.repository} and {wanted.originals[0].repository}: "
            f"check HF_ENDPOINT and HF_TOKEN, or save {wanted.gguf.name} yourself as {target}."
        )
    with result.open("rb") as file:
        os.fsync(file.fileno())  # Else a power cut could leave a damaged file under the final name.
    result.replace(target)
    shutil.rmtree(work)


def _download_all(report: Report, name: str, files: Sequence[HubFile], folder: Path, spare: int) -> None:
    total, finished = sum(file.size for file in files), 0
    present = sum(path.stat().st_size for file in files if (path := folder / file.name).exists())
    check_disk(folder.parent, total - present + spare + SAVED_PROMPTS_BYTES)
    title = f"Downloading {name}, {gigabytes(total)} (once)"

    def on_size(size: int) -> None:
        report({"stage": title, "done": (finished + size) / total})

    report({"stage": title, "done": present / total})
    for file in files:
        download(file, folder / file.name, on_size)
        finished += file.size


if __name__ == "__main__":
    run_as_child(main)

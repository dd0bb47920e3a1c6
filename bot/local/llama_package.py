"""Installs llama.cpp into the user's cache at the first `--local`, so that a server never carries it.

It comes as the wheel of xllamacpp, which has vector instructions on Linux and Metal on a Mac.
"""

import asyncio
import ctypes
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import BaseModel

from bot.local.llama_child import PACKAGE
from bot.local.locks import locked
from bot.local.machine import check_platform
from bot.local.programs import install
from bot.local.progress import SetupProgress
from tools.core.config import SettingsError
from tools.core.text import one_line

REQUIREMENTS = Path(__file__).with_name("llama-requirements.txt")
OPENMP = "libgomp.so.1"


class LlamaPackage(BaseModel, frozen=True):
    folder: str | None = None  # None if Ponder's own environment has the package
    openmp: str | None = None  # the path of a library that the system lacks


async def find_llama(progress: SetupProgress) -> LlamaPackage:
    """Return the user's own build, such as one for a GPU, or else the pinned one."""
    if find_spec(PACKAGE):
        return LlamaPackage()
    check_platform()
    version = REQUIREMENTS.read_text().partition("==")[2].split()[0]
    threading = "-free-threaded" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    programs = user_cache_path("ponder") / "programs"
    folder = programs / f"{PACKAGE}-{version}-{sysconfig.get_platform()}{threading}"
    programs.mkdir(parents=True, exist_ok=True)
    async with locked(programs / f"{PACKAGE}.lock"):
        if not folder.exists():
            with progress.stage("Installing llama.cpp (once)"):
                await _install_wheel(folder)
    return LlamaPackage(folder=str(folder), openmp=await _missing_openmp())


async def _install_wheel(folder: Path) -> None:
    unfinished = folder.with_name(f"{PACKAGE}.part")
    shutil.rmtree(unfinished, ignore_errors=True)
    pip = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"),
        *("--no-input", "--no-user", "--no-cache-dir", "--no-deps", "--only-binary=:all:"),
        *("--require-hashes", "--requirement", REQUIREMENTS, "--target", unfinished),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        output = (await pip.communicate())[0].decode(errors="replace")
    finally:
        if pip.returncode is None:
            pip.kill()
            await pip.wait()
    if pip.returncode:
        cause = one_line(output.rpartition("ERROR:")[2], 200)
        raise SettingsError(
            f"Could not install llama.cpp with pip ({cause}): check the network and PIP_INDEX_URL, "
            f"or install {PACKAGE} beside Ponder yourself."
        )
    unfinished.rename(folder)


async def _missing_openmp() -> str | None:
    """Fetch the library that the Linux wheel expects of the system, if a slim system has none."""
    try:
        if sys.platform == "linux":
            ctypes.CDLL(OPENMP)
    except OSError:
        return str(await install("libgomp", OPENMP, folder="lib"))
    return None

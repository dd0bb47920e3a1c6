"""Finds programs on PATH, or installs them from conda-forge into the user's cache."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from bot.local.locks import locked
from bot.settings.server import MIN_REDIS_VERSION
from tools.core.config import SettingsError
from tools.core.text import one_line

CHANNEL = "conda-forge"
SERVERS = ("valkey-server", "redis-server")


async def install(spec: str, program: str, channel: str = CHANNEL, folder: str = "bin") -> Path:
    """Install the conda package `spec` unless it is cached, and return the path of its `program`."""
    cache = user_cache_path("ponder") / "programs"
    prefix = cache / re.sub(r"[^\w.-]+", "_", spec)
    path, finished = prefix / folder / program, prefix / ".finished"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        async with locked(cache / f"{prefix.name}.lock"):
            if not (finished.exists() and path.exists()):
                print(f"Fetching {program} from {channel} into {prefix} (once)…", file=sys.stderr)
                # Packages have their prefix written into them, so a finished one cannot be moved into place.
                shutil.rmtree(prefix, ignore_errors=True)
                await _install_package(spec, channel, prefix, cache / ".downloads")
                path.stat()
                finished.touch()
    except Exception as error:  # The errors of rattler have no common base class.
        cause = one_line(str(error), 200)
        raise SettingsError(
            f"Could not install {program} from {channel} ({cause}): "
            f"check the network and try again, or install {program} yourself and put it on PATH."
        ) from error
    return path


async def _install_package(spec: str, channel: str, prefix: Path, downloads: Path) -> None:
    import rattler

    records = await rattler.solve(
        [channel],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


def server_kind(program: str) -> str | None:
    """Return which of SERVERS a program is, or None if it is too old. One name may link to the other."""
    try:
        output = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    except OSError:
        return None
    version = re.search(r"v=(\d+)", output)
    if not version or int(version[1]) < MIN_REDIS_VERSION:
        return None
    return "redis-server" if output.startswith("Redis") else "valkey-server"


async def find_server(kinds: tuple[str, ...] = SERVERS) -> tuple[str, str]:
    """Return the kind and path of one of these servers. Install the first if none is on PATH."""
    for path in filter(None, map(shutil.which, SERVERS)):
        if (kind := server_kind(path)) and kind in kinds:
            return kind, path
    return kinds[0], str(await install(kinds[0], kinds[0]))

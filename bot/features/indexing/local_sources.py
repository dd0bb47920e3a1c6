"""Make sources of the folders that `--knowledge` names."""

import os
import re
import socket
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot.core.digests import digest_of
from bot.settings.knowledge import KnowledgeSource
from bot.settings.load import Config
from ponderbot.definition import EVERYONE
from tools.core.config import SettingsError

LOCAL_MARK = "@"  # No name in a settings file has it, so no chat user is ever allowed such a source.


def is_local(name: str) -> bool:
    return LOCAL_MARK in name


def with_folders(config: Config, folders: Sequence[Path]) -> Config:
    """Add a source for each folder. Its name has a digest of where it is, so that no two folders mix."""
    sources = dict(config.settings.knowledge)
    for folder in folders:
        real = Path(os.path.realpath(os.path.expanduser(folder)))  # noqa: PTH111
        if not os.path.isdir(real):  # noqa: PTH112 - Path.is_dir can raise
            advice = " --file attaches a single file." if os.path.isfile(real) else ""  # noqa: PTH113
            raise SettingsError(f"--knowledge names {folder}, which is not a folder.{advice}")
        whole = (it.path for it in sources.values() if it.role == EVERYONE and not (it.include or it.exclude))
        if not any(path and os.path.realpath(path) == str(real) for path in whole):
            word = re.sub(r"[^\w-]+", "-", real.name).strip("-")[:40] or "folder"
            place = digest_of(os.fsencode(f"{socket.gethostname()} {real}"))[:8]
            sources[f"{word}{LOCAL_MARK}{place}"] = KnowledgeSource(path=real)
    return replace(config, settings=config.settings.model_copy(update={"knowledge": sources}))

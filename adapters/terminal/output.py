"""The folder that `--output` names, which takes the files of replies."""

import itertools
import os
import re
from pathlib import Path

from bot.core.platform import PlatformError, Upload
from tools.core.config import SettingsError

UNSAFE = re.compile(r"[/\\:\x00-\x1f\x7f-\x9f]")
MAX_STEM_BYTES, MAX_SUFFIX_BYTES = 200, 30  # Most file systems take names of 255 bytes.


class OutputFolder:
    def __init__(self, path: Path) -> None:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            why = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise SettingsError(f"--output {path} cannot be used: {why}.") from None
        self._path = path

    def write(self, file: Upload) -> Path:
        """Write a new file that only its owner may read. A name that is taken gets a number."""
        # A tool or a model chose the name, so it must not become a hidden settings file or an option.
        name = Path(UNSAFE.sub("_", file.name).lstrip(".- ") or "file")
        stem, suffix = _clip(name.stem, MAX_STEM_BYTES), _clip(name.suffix, MAX_SUFFIX_BYTES)
        for number in itertools.count(1):
            path = self._path / (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)
            try:
                _create(path, file.data)
            except FileExistsError:
                continue
            except OSError as error:
                raise PlatformError(f"{path} cannot be written: {error.strerror}") from None
            return path
        raise AssertionError


def _create(path: Path, data: bytes) -> None:
    """Write a new file. Raise FileExistsError if anything has this name, even a broken link."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
    except OSError:
        path.unlink()
        raise


def _clip(text: str, max_bytes: int) -> str:
    return text.encode()[:max_bytes].decode(errors="ignore")

"""Keep the lines that a person typed in `ponder chat`, in a file that only they can read."""

import hashlib
import logging
import time
from contextlib import suppress

from adapters.common.files import private_file
from bot.core.records import Stored, parse_each
from bot.core.secrets import Mask
from bot.local.server import data_folder
from bot.settings.schema import Settings
from bot.store.connection import DAY
from tools.core.config import SettingsError
from tools.core.text import fix_surrogates

log = logging.getLogger(__name__)
MAX_LINES, MAX_CHARACTERS = 500, 4000


class TypedLine(Stored):
    text: str
    at: float


class InputHistory:
    """One person's typed lines. The file is read each time, since other terminals may change it."""

    def __init__(self, settings: Settings, mask: Mask, user: str) -> None:
        name = hashlib.sha256(user.encode(errors="replace")).hexdigest()[:16]
        self._path = data_folder(settings.server.data_dir) / "input-history" / f"{name}.jsonl"
        self._mask, self._seconds = mask, settings.memory.retention_days * DAY
        self._unsaved: list[TypedLine] = []  # These stand in for a file that cannot be written.

    def lines(self) -> list[str]:
        """Return the lines, the oldest first."""
        return [line.text for line in self._read()]

    def add(self, text: str) -> None:
        """Keep a line, unless it starts with a space, is very long or holds a configured secret."""
        text = fix_surrogates(text)
        if text[:1].strip() and len(text) <= MAX_CHARACTERS and self._mask(text) == text:
            earlier = [line for line in self._read() if line.text != text]
            self._write([*earlier, TypedLine(text=text, at=time.time())][-MAX_LINES:])

    def erase(self) -> None:
        self._unsaved = []
        if self._path.exists():
            self._path.unlink(missing_ok=True)

    def _read(self) -> list[TypedLine]:
        lines = self._unsaved
        with suppress(OSError):
            lines = lines or parse_each(TypedLine, self._path.read_text("utf-8", "replace").split("\n"))
        return [line for line in lines if line.at > time.time() - self._seconds]

    def _write(self, lines: list[TypedLine]) -> None:
        try:
            for folder in (self._path.parent.parent, self._path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with private_file(self._path) as file:
                file.writelines(line.dump() + "\n" for line in lines)
        except (OSError, SettingsError) as error:
            if not self._unsaved:
                log.error("What you type is remembered only until you leave: %s", error)
            self._unsaved = lines
        else:
            self._unsaved = []

"""Runs a function in a process of its own, which ends when Ponder does, however Ponder ends.

The child gets its arguments as one line of JSON on standard input, which then stays open as its lifeline.
It reports on standard output, with a line of JSON for each event.
"""

import asyncio
import json
import os
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import IO

from ponderbot.types import Json
from tools.core.config import SettingsError
from tools.core.text import one_line

SIGNAL_CAUSES = {
    -signal.SIGKILL: "it was killed, perhaps for lack of memory",
    -signal.SIGILL: "it needs instructions that this processor lacks",
}


class Child:
    def __init__(self, process: asyncio.subprocess.Process, errors: IO[bytes]) -> None:
        self.process, self._errors = process, errors

    async def next_event(self) -> Json | None:
        """Return None once the child has ended. Raise the SettingsError that it ended with, if any."""
        assert self.process.stdout
        if not (line := await self.process.stdout.readline()):
            await self.process.wait()
            return None
        event: Json = json.loads(line)
        if "error" in event:
            raise SettingsError(event["error"])
        return event

    def cause_of_end(self) -> str:
        status, errors = self.process.returncode or 0, self._errors.fileno()
        tail = os.pread(errors, 4000, max(os.fstat(errors).st_size - 4000, 0)).decode(errors="replace")
        last_line = one_line(tail.strip().rpartition("\n")[2], 300)
        return SIGNAL_CAUSES.get(status) or last_line or f"exit status {status}"


@asynccontextmanager
async def start_child(
    module: str, arguments: Json, environment: Mapping[str, str] | None = None
) -> AsyncIterator[Child]:
    """Start a module that calls `run_as_child`, and kill it when the block is left."""
    with tempfile.TemporaryFile() as errors:  # It has no name, since an error may quote a conversation.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", module),  # With -P, a user's own bot.py is not imported.
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
            env=environment,
            start_new_session=True,  # Ctrl-C must stop a run, and not the server.
        )
        assert process.stdin
        try:
            process.stdin.write(json.dumps(arguments).encode() + b"\n")
            yield Child(process, errors)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            process.stdin.close()
            await process.wait()

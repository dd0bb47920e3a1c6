"""Start a job's supervisor."""

import asyncio
import pickle
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.core.i18n import phrase
from bot.core.secrets import Mask
from bot.jobs.job import JobRequest
from ponderbot.definition import ToolError
from ponderbot.types import Json
from tools.core.text import one_line
from tools.ops.settings import CommandSettings


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """All that a supervisor needs. It holds secrets, so it goes through a pipe and is never stored."""

    request: JobRequest
    command: CommandSettings
    values: Json
    variables: Mapping[str, str]
    folder: Path
    mask: Mask
    redis_url: str | None
    data_dir: Path | None
    audit_keep: int
    start_by: float  # The program must not start after this time.


async def launch(assignment: Assignment) -> None:
    """Start a supervisor, or raise ToolError. If several are started for one job, only one runs it."""
    try:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "bot.jobs.supervisor"),  # With -P, a user's bot.py is not imported.
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise _not_started(error.strerror) from None
    _, errors = await process.communicate(pickle.dumps(assignment))
    if process.returncode:
        why = assignment.mask(errors.decode(errors="replace")).strip().rpartition("\n")[2]
        raise _not_started(one_line(why, 300) or process.returncode)


def _not_started(why: object) -> ToolError:
    return ToolError(phrase("Its supervisor could not be started: {why}.", why=why))

"""Run a declared program with no shell, no input and only its own environment, and clean up after it."""

import asyncio
import codecs
import os
import shutil
import signal
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TextIO

from ponderbot.definition import ToolError
from ponderbot.types import Json
from tools.core.phrases import join_phrases, phrase
from tools.ops import watchdog
from tools.ops.errors import interruption_error
from tools.ops.output import OutputBuffer
from tools.ops.settings import CommandSettings
from tools.ops.templates import fill, placeholders

# A shell does the waiting, as Python starts slowly. The second read ends only when this process has died.
_WAIT_THEN_WATCH = 'read -r program deadline || exit; read -r nothing; exec "$@" "$program" "$deadline"'
_LAST_OUTPUT_SECONDS = 1
JOB_GRACE_SECONDS = 10  # A job has this long to clean up between SIGTERM and SIGKILL.

# These tell a program who asked for it, who approved it, and in which run. The gate sets them for each call.
call_variables: ContextVar[Mapping[str, str]] = ContextVar("call_variables")


def find_program(name: str, folder: Path) -> str:
    """Return a program's path. A bare name is looked up on our PATH, since the child may have none."""
    found = shutil.which(folder / Path(name).expanduser() if "/" in name else name)
    if not found:
        by_path = phrase(
            "The program {name} was not found: check the path and make it executable.", name=name
        )
        by_name = phrase("The program {name} was not found: install it or give its path.", name=name)
        raise ToolError(by_path if "/" in name else by_name)
    return str(Path(found).absolute())


def command_line(command: CommandSettings, values: Json) -> list[str]:
    """Return the arguments with their values filled in. Refuse a value that would pass for an option."""
    words: list[str] = []
    for template in command.run or ():
        names = placeholders(template)
        if not all(name in values for name in names):
            continue
        word = fill(template, values)
        if word.startswith("-") and not template.startswith("-") and words[-1:] != ["--"]:
            name = next(name for name in names if values[name] != "")
            if command.params[name].free_text and values[name] != command.params[name].default:
                raise ToolError(f'{name} must not start with "-"')
        words.append(word)
    return words


async def run_program(command: CommandSettings, values: Json, folder: Path, output: OutputBuffer) -> str:
    program, *arguments = command_line(command, values)
    environment = {name: os.environ[name] for name in command.inherit_env if name in os.environ}
    environment |= call_variables.get({})
    environment |= {name: value.get_secret_value() for name, value in command.env.items()}
    try:
        async with pipe_into(output) as (source, pipe), _watchdog(source) as watchdog_input:
            process = await asyncio.create_subprocess_exec(
                find_program(program, folder),
                *arguments,
                stdin=DEVNULL,
                stdout=pipe,
                stderr=pipe,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
            watchdog_input.write(f"{process.pid} {time.monotonic() + command.timeout_seconds}\n".encode())
            status = await _wait(process, command)
    except OSError as error:
        raise ToolError(
            phrase("The program {program} could not be started: {why}.", program=program, why=error.strerror)
        ) from None
    text = await output.text()
    if status is None:
        how = phrase("Ended at the time limit of {seconds:g} s.", seconds=command.timeout_seconds)
        late = join_phrases("\n", [how, text.rstrip()])
        if command.background:
            raise ToolError(late)
        raise interruption_error(command.effect, late)
    if status not in command.exit_codes:
        exited = phrase("Exit status {status}.", status=status)
        how = exited if status >= 0 else phrase("Ended by signal {signal}.", signal=-status)
        raise ToolError(join_phrases("\n", [how, text.rstrip()]))
    return text or phrase("Done, with no output.")


@asynccontextmanager
async def _watchdog(output: int) -> AsyncIterator[asyncio.StreamWriter]:
    """Start a watchdog that takes over if we are killed or cancelled.

    Write it the program's id and deadline.
    """
    shell = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _WAIT_THEN_WATCH, "sh", sys.executable, "-I", watchdog.__file__, str(output)),
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        pass_fds=[output],
        start_new_session=True,
    )
    assert shell.stdin
    is_needed = False
    try:
        yield shell.stdin
    except _LeftRunning:
        is_needed = True
        raise
    finally:
        if is_needed:
            shell.stdin.close()
        else:
            with suppress(ProcessLookupError):
                shell.kill()
            await shell.wait()


class _LeftRunning(asyncio.CancelledError):
    """The worker is exiting, and its write goes on without it."""


async def _wait(process: asyncio.subprocess.Process, command: CommandSettings) -> int | None:
    """Return the exit status, or None at the time limit. Cancellation ends only a read or a job."""
    grace = JOB_GRACE_SECONDS if command.is_job else watchdog.GRACE_SECONDS
    try:
        return await asyncio.wait_for(process.wait(), command.timeout_seconds)
    except TimeoutError:
        await _end_group(process, grace)
        return None
    except asyncio.CancelledError:
        if command.effect == "write" and not command.is_job:
            raise _LeftRunning from None
        await _end_group(process, grace)
        raise


async def _end_group(process: asyncio.subprocess.Process, grace: float) -> None:
    """End a process group. SIGTERM comes first, as sudo can pass it on to a child that we may not signal."""
    try:
        with suppress(ProcessLookupError, PermissionError, TimeoutError):
            os.killpg(process.pid, signal.SIGTERM)
            async with asyncio.timeout(grace):
                while True:  # A script may end at once, while what it started is still cleaning up.
                    await asyncio.sleep(0.02)
                    os.killpg(process.pid, 0)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), watchdog.GRACE_SECONDS)


class _PipeReader(asyncio.Protocol):
    def __init__(self, output: OutputBuffer) -> None:
        self.output, self.closed = output, asyncio.Event()
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def data_received(self, data: bytes) -> None:
        self.output.add(self.decoder.decode(data))

    def connection_lost(self, exc: Exception | None) -> None:
        self.output.add(self.decoder.decode(b"", final=True))
        self.closed.set()


@asynccontextmanager
async def pipe_into(output: OutputBuffer) -> AsyncIterator[tuple[int, TextIO]]:
    """Yield both ends of a pipe for a child's output. uvloop's are sockets, where `> /dev/stderr` fails."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb", buffering=0) as source, os.fdopen(writing, "w") as pipe:
        loop = asyncio.get_running_loop()
        transport, reader = await loop.connect_read_pipe(lambda: _PipeReader(output), source)
        try:
            yield reading, pipe
        finally:
            pipe.close()
            try:
                # A daemon that the child started may hold the pipe open for good.
                with suppress(TimeoutError):
                    await asyncio.wait_for(reader.closed.wait(), _LAST_OUTPUT_SECONDS)
            finally:
                transport.close()
                await reader.closed.wait()

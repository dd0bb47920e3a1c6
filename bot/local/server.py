"""Runs a real Redis or Valkey when no REDIS_URL is set. All commands that use one folder share it.

Three locks in the folder coordinate them. A command holds `door.lock` while it starts, joins or leaves the
server. All commands share `users.lock`, so one that can lock it alone is the last. The server process holds
`server.lock`.
"""

import asyncio
import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_data_path

from bot.local.locks import POLL_SECONDS, is_locked, locked, try_lock
from bot.local.programs import SERVERS, find_server
from tools.core.config import SettingsError

MAX_SOCKET_PATH_LENGTH = 100  # bytes; macOS allows 103 and Linux 107
TIMEOUT_SECONDS = 60
RESERVE_FILE = "reserve"  # It only takes up space, which is given up when the disk is full.
MB = 2**20


def data_folder(data_dir: Path | None) -> Path:
    return (data_dir or user_data_path("ponder")).absolute()


@asynccontextmanager
async def embedded_redis(data_dir: Path | None) -> AsyncIterator[str]:
    """Start the folder's server or join it, yield its URL, and stop it if nobody else is left."""
    server = _Server(data_folder(data_dir))
    with ExitStack() as files:
        try:
            server.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            users = files.enter_context((server.folder / "users.lock").open("a"))
        except OSError as error:
            raise SettingsError(
                f"PONDER_DATA_DIR must be a folder that can be written ({server.folder}: {error.strerror})."
            ) from None
        try:
            async with locked(server.folder / "door.lock"):
                fcntl.flock(users, fcntl.LOCK_SH)
                if not await server.wait_until_ready():
                    await server.start()
            yield f"unix://{quote(str(server.socket))}"
        finally:
            async with locked(server.folder / "door.lock"):
                if try_lock(users):
                    await server.stop()
                users.close()  # Do this under the lock, or two that leave together see each other.


class _Server:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder / "server.log"
        self.lock = folder / "server.lock"

    @property
    def socket(self) -> Path:
        path = self.folder / "server.sock"
        return path.readlink() if path.is_symlink() else path

    async def start(self) -> None:
        kind_file = self.folder / "server.kind"  # Redis and Valkey cannot read all of each other's files.
        kinds = tuple(kind for kind in SERVERS if kind_file.exists() and kind in kind_file.read_text())
        kind, program = await find_server(kinds or SERVERS)
        if shutil.disk_usage(self.folder).free < MB:  # Redis would confirm its first write, and lose it.
            (self.folder / RESERVE_FILE).unlink(missing_ok=True)
        if not kinds:  # On a full disk, writing it again would empty it.
            kind_file.write_text(f"{kind}\n")
        if not self._is_socket_folder_ours():  # A server that died comes back where its users look.
            self._remove_socket()
        if len(os.fsencode(self.socket)) > MAX_SOCKET_PATH_LENGTH:  # Link to a private folder instead.
            self.socket.symlink_to(Path(tempfile.mkdtemp(prefix="ponder-", dir="/tmp"), "server.sock"))
        self._launch(program)
        if not await self.wait_until_ready():
            last = " ".join(self.log.read_text(errors="replace").strip().splitlines()[-1:])
            raise SettingsError(
                f"The embedded {kind} did not start ({last}): see {self.log}, "
                "or set PONDER_DATA_DIR or REDIS_URL."
            )

    def _is_socket_folder_ours(self) -> bool:
        with suppress(OSError):
            return self.socket.parent.lstat().st_uid == os.getuid()
        return False

    def _remove_socket(self) -> None:
        link = self.folder / "server.sock"
        if link.is_symlink():
            with suppress(OSError):
                self.socket.unlink(missing_ok=True)
                self.socket.parent.rmdir()
        link.unlink(missing_ok=True)

    def _launch(self, program: str) -> None:
        options = {
            "port": "0",
            "unixsocket": str(self.socket),
            "unixsocketperm": "700",
            "appendonly": "yes",
            "save": "",
            "daemonize": "yes",  # In its own session, Ctrl-C does not reach it before a drain ends.
            "pidfile": "server.pid",
            "logfile": self.log.name,
        }
        self.log.unlink(missing_ok=True)
        with self.lock.open("a") as lock, self.log.open("a") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            subprocess.run(
                [program, *(word for name, value in options.items() for word in (f"--{name}", value))],
                cwd=self.folder,
                env={"LC_ALL": "C"},  # It needs no secret, and refuses a locale that is not installed.
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                umask=0o077,
                restore_signals=False,  # At a limit on file sizes, SIGXFSZ would kill it.
                check=False,
            )

    async def wait_until_ready(self) -> bool:
        """Wait until the server has loaded its data. Return False if there is no server, or it exits."""
        return await self._poll(b"PING", until=(b"+PONG", b"-MISCONF"))  # With a full disk, it still reads.

    async def stop(self) -> None:
        await self._poll(b"SHUTDOWN", until=())
        self._remove_socket()

    async def _poll(self, command: bytes, until: tuple[bytes, ...]) -> bool:
        """Send the command until it gets such a reply. Return False once the server is not running."""
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                while is_locked(self.lock):
                    with suppress(OSError):
                        if (await self._send(command)).startswith(until):
                            return True
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            raise SettingsError(
                f"The embedded server in PONDER_DATA_DIR does not respond: see {self.log}, "
                f"and end the process that {self.folder / 'server.pid'} names."
            ) from None
        return False

    async def _send(self, command: bytes) -> bytes:
        reader, writer = await asyncio.open_unix_connection(str(self.socket))
        try:
            writer.write(command + b"\r\n")
            return (await reader.readline()).strip()
        finally:
            writer.close()

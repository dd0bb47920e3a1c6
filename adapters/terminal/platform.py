"""The terminal is a Platform, so its messages take the same way through the queue and the gate."""

import asyncio
from collections.abc import Sequence

from adapters.terminal.local_files import LocalFiles
from adapters.terminal.output import OutputFolder
from adapters.terminal.screen import Screen
from adapters.terminal.spec import TERMINAL
from bot.core.i18n import phrase
from bot.core.messages import File, Message, Place
from bot.core.platform import Capabilities, Platform, Profile, RenderedMessage, Upload
from bot.core.reply import Reply

MUTED = "muted"  # Replies to a place with this handle are not shown.
HELP_TIP = phrase("In `ponder chat`, `/attach PATH` adds a file, Tab completes, and `/exit` leaves.")


class TerminalPlatform(Platform):
    name = TERMINAL
    capabilities = Capabilities(
        trusts_everybody=True,
        has_other_people=False,
        stays_connected=False,
        shows_any_length=True,
        has_buttons=False,
        help_tips=(HELP_TIP,),
    )
    progress_delay = progress_delay_with_status = 0.05
    progress_interval = status_renewal = 0.1

    def __init__(self, screen: Screen, output: OutputFolder | None = None) -> None:
        self.screen, self._output = screen, output
        self.files = LocalFiles()

    def render(self, reply: Reply) -> Sequence[RenderedMessage]:
        return [RenderedMessage(reply)]

    def thread_under(self, place: Place, message: str) -> tuple[Place, str]:
        return place, f"{place.channel_id}:{message}"

    async def post(self, place: Place, part: RenderedMessage, mark: str) -> str:
        if place.handle != MUTED:
            self.screen.update(part.content)
        return mark

    async def edit(self, place: Place, message: str, part: RenderedMessage) -> None:
        if part.content.progress:  # What has been printed stays as it is.
            self.screen.update(part.content)

    async def delete(self, place: Place, message: str) -> None:
        """Do nothing, since what has been printed stays."""

    async def post_file(self, place: Place, file: Upload, staged: str, asker: str) -> str:
        """Return the path of the file, or "" if there is no folder for it."""
        if not self._output:
            return ""
        path = await asyncio.to_thread(self._output.write, file)
        self.screen.say(f"Saved {path} ({len(file.data):,} bytes)")
        return str(path)

    async def send_ephemeral(self, message: Message, text: str) -> None:
        if text:
            self.screen.say(text)

    async def send_private(self, message: Message, title: str, text: str) -> None:
        self.screen.write(text)

    async def download(self, file: File, max_bytes: int) -> bytes:
        return await self.files.download(file, max_bytes)

    async def profile(self, person: str) -> Profile:
        return Profile(name=person.partition(":")[2])

"""Send a file through Slack's external upload: the bytes go first, unseen, and one more call shares them.

That call works only once for an upload, so repeating it cannot show a file twice.
"""

import io
import re
from dataclasses import dataclass

import aiohttp

from adapters.common.uploads import check_size
from adapters.slack.client import SlackClient
from adapters.slack.errors import SlackError, classify_error, slack_errors
from adapters.slack.history import History
from bot.core.messages import Place
from bot.core.platform import PlatformError, Unavailable, Upload

MAX_MEGABYTES = 1000
WRONG_PLACE = re.compile("channel|cannot_reply|archived|restricted")
TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=10)


@dataclass(frozen=True)
class Uploads:
    client: SlackClient
    history: History

    async def stage(self, file: Upload) -> str:
        """Return the id of the file, which Slack discards unless it is shared."""
        check_size(file, MAX_MEGABYTES, "Slack")
        assert self.client.session
        opened = await self.client.files_getUploadURLExternal(filename=file.name, length=len(file.data))
        with slack_errors():
            async with self.client.session.post(
                opened["upload_url"], data=io.BytesIO(file.data), proxy=self.client.proxy, timeout=TIMEOUT
            ) as response:
                if response.status != 200:
                    raise classify_error(response.status, "", response.headers.get("Retry-After", ""))
        return str(opened["file_id"])

    async def share(self, place: Place, name: str, staged: str) -> None:
        await self.client.files_completeUploadExternal(
            files=[{"id": staged, "title": name}], channel_id=place.channel, thread_ts=place.thread
        )

    async def finish(self, place: Place, name: str, staged: str, since: float) -> bool:
        """Share a file that may have been shared already. Return False if it must be uploaded again."""
        if await self.history.find(place, staged, since):
            return True
        try:
            await self.share(place, name, staged)
        except Unavailable:
            raise
        except PlatformError as error:
            # Slack shows a shared file only after it has scanned it, so the history may not have it yet.
            return not WRONG_PLACE.search(str(error)) and await self._exists(staged)
        return True

    async def _exists(self, staged: str) -> bool:
        try:
            await self.client.files_info(file=staged)
        except SlackError:
            return False
        return True

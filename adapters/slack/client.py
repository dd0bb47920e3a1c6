"""The client of Slack's Web API."""

from typing import Any

from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.errors import classify_error, slack_errors
from bot.core.messages import Place
from bot.core.platform import BadContent
from ponderbot.types import Json
from tools.core.text import shorten

NO_PARSING = {"parse": "none", "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


class SlackClient(AsyncWebClient):
    """The SDK's client, with each failure raised as a PlatformError."""

    async def api_call(self, api_method: str, **options: Any) -> AsyncSlackResponse:
        with slack_errors():
            return await super().api_call(api_method, **options)

    async def send(self, method: str, place: Place, **body: object) -> AsyncSlackResponse:
        """Post a message, with Slack's own parsing of its text switched off."""
        return await self.api_call(method, json={"channel": place.channel, **_post_options(place), **body})

    async def respond(self, place: Place, body: Json) -> None:
        """Post to the response_url of a slash command or a click, which works where the bot is no member."""
        assert self.session
        assert place.handle
        body = {**_post_options(place), **body, "replace_original": False}
        with slack_errors():
            async with self.session.post(place.handle, json=body, proxy=self.proxy) as response:
                if response.status == 500 and "blocks" in body:  # This is how a markdown block is refused.
                    raise BadContent("Slack's response_url did not take the blocks")
                if response.status != 200:
                    code = shorten(await response.text(errors="replace"), 80)
                    raise classify_error(response.status, code, response.headers.get("Retry-After", ""))

    async def set_status(self, place: Place, status: str, **more: object) -> None:
        body = {"channel_id": place.channel, "thread_ts": place.thread, "status": status, **more}
        await self.api_call("assistant.threads.setStatus", json=body)


def _post_options(place: Place) -> Json:
    return {**NO_PARSING, "thread_ts": place.thread} if place.thread else NO_PARSING

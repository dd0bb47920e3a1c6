"""Connect to Slack's Web API, and explain a token or an address that does not work."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.common.connecting import PAYLOAD_ERRORS, retry_at_start
from adapters.slack.client import SlackClient
from adapters.slack.errors import SlackError
from adapters.slack.platform import SlackPlatform
from adapters.slack.session import open_session
from adapters.slack.settings import SlackSettings
from bot.core.platform import PlatformError
from tools.core.config import SettingsError

CONNECTIONS = 256


@asynccontextmanager
async def connect(settings: SlackSettings) -> AsyncIterator[SlackPlatform]:
    if not settings.bot_token:
        raise SettingsError("SLACK_BOT_TOKEN is not set.")
    token = settings.bot_token.get_secret_value()
    # The SDK warns of every status call. Its successor shows no text, and serves only declared agents.
    os.environ.setdefault("SLACKCLIENT_SKIP_DEPRECATION", "1")
    timeout = aiohttp.ClientTimeout(total=60, sock_connect=10, sock_read=30)
    session, proxy = open_session(settings.api_url, CONNECTIONS, timeout=timeout)
    async with session:
        # The default handlers would post again after a lost response.
        client = SlackClient(
            token, settings.api_url, session=session, retry_handlers=[], logger=library_logger()
        )
        client.proxy = proxy  # Given None, the constructor would read the variables itself.
        yield SlackPlatform(client, await _identify(client))


def library_logger() -> logging.Logger:
    """Return a logger for errors only, since Slack's libraries log messages and socket tickets below that."""
    log = logging.getLogger("slack")
    log.setLevel(logging.ERROR)
    return log


async def _identify(client: SlackClient) -> AsyncSlackResponse:

    try:
        return await retry_at_start(client.auth_test)
    except (PlatformError, *PAYLOAD_ERRORS) as error:
        if isinstance(error, SlackError) and not error.code.startswith("HTTP"):
            raise SettingsError(f"SLACK_BOT_TOKEN was refused: {error}.") from None
        why = error if isinstance(error, PlatformError) else "the answer is not Slack's"
        raise SettingsError(f"No Slack API works at SLACK_API_URL, which ends in /api/: {why}.") from None

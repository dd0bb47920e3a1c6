"""Connect to Telegram's Bot API, and explain a token or an address that does not work."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
import telegram
from telegram.request import HTTPXRequest

from adapters.common.connecting import PAYLOAD_ERRORS, retry_at_start
from adapters.telegram.errors import BadToken, call_api
from adapters.telegram.platform import Bot, TelegramPlatform
from adapters.telegram.settings import API_URL, TelegramSettings
from bot.core.platform import PlatformError
from tools.core.config import SettingsError
from tools.core.http_client import http_transport, proxy_for

CONNECTIONS = 64  # Telegram takes 30 calls a second.


@asynccontextmanager
async def connect(settings: TelegramSettings) -> AsyncIterator[TelegramPlatform]:
    if not settings.bot_token:
        raise SettingsError("TELEGRAM_BOT_TOKEN is not set.")
    token, root = settings.bot_token.get_secret_value(), settings.api_url.rstrip("/")
    for library in ("httpx", "httpcore", "telegram"):  # They log addresses, which hold the token.
        logging.getLogger(library).setLevel(logging.WARNING)
    os.environ.setdefault("PTB_TIMEDELTA", "1")  # Without it, every 429 brings a deprecation warning.
    proxy_for(root)  # An unusable proxy is reported here, since the library would hide the reason.
    own = {"transport": http_transport(limits=httpx.Limits(max_connections=CONNECTIONS))}
    async with HTTPXRequest(read_timeout=30, write_timeout=30, pool_timeout=30, httpx_kwargs=own) as request:
        bot = Bot(token, f"{root}/bot", f"{root}/file/bot", request=request, get_updates_request=request)
        yield TelegramPlatform(bot, await _identify(bot))


async def _identify(bot: Bot) -> telegram.User:
    try:
        return await retry_at_start(lambda: call_api(bot.get_me()))
    except BadToken:
        more = "" if bot.base_url.startswith(f"{API_URL}/bot") else ", and check TELEGRAM_API_URL"
        raise SettingsError(
            f"TELEGRAM_BOT_TOKEN was refused: ask @BotFather for the current one{more}."
        ) from None
    except (PlatformError, *PAYLOAD_ERRORS) as error:
        why = error if isinstance(error, PlatformError) else "the answer is not Telegram's"
        raise SettingsError(f"No Bot API works at TELEGRAM_API_URL: {why}.") from None

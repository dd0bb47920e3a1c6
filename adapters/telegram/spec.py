"""Telegram's spec."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

from adapters.common.extras import without_extras
from adapters.common.spec import IsLockHeld, Listener, PlatformSpec, Question
from adapters.telegram.settings import SCHEMA, TelegramSettings
from bot.core.findings import Check, Finding
from bot.core.platform import Platform
from bot.core.sink import MessageSink


class TelegramSpec(PlatformSpec[TelegramSettings]):
    schema = SCHEMA
    token_variable = "TELEGRAM_BOT_TOKEN"

    def is_configured(self) -> bool:
        return bool(self.settings.bot_token)

    def setting_that_needs_port(self) -> str:
        return "TELEGRAM_WEBHOOK_URL" if self.settings.webhook_url else ""

    def connect(self) -> AbstractAsyncContextManager[Platform]:
        with without_extras():
            from adapters.telegram.connection import connect

        return connect(self.settings)

    def listener(self, platform: Any, sink: MessageSink) -> Listener:
        from adapters.telegram.listener import TelegramListener

        return TelegramListener(platform, self.settings, sink)

    async def checkup(self, is_held: IsLockHeld) -> list[Finding]:
        from adapters.telegram.checkup import checkup

        token = self.settings.bot_token.get_secret_value() if self.settings.bot_token else ""
        return await checkup(self.settings, serving=await is_held(f"telegram:{token.partition(':')[0]}"))

    def check_event_channels(self, channels: Sequence[str]) -> Check:
        from adapters.telegram.checkup import check_membership

        return Check("Channels", lambda: check_membership(self.settings, channels), "Check the network.")

    def check_kept_channels(self, channels: Sequence[str]) -> Check:
        from adapters.telegram.checkup import KEPT, check_kept_groups

        return Check(
            KEPT, lambda: check_kept_groups(self.settings, channels), "Check the token and the network."
        )

    def questions(self) -> tuple[str, Sequence[Question]]:
        subjects = ["Telegram token", "Telegram privacy mode", "Telegram updates"]
        token = Question(self.token_variable, "Bot token", subjects, url_variable="TELEGRAM_API_URL")
        return "Send /newbot to https://t.me/BotFather, which answers with a token.", [token]

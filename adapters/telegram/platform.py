"""The `Platform` that calls Telegram's Bot API."""

import logging
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import telegram

from adapters.common.uploads import check_size
from adapters.telegram.errors import ChatMoved, call_api
from adapters.telegram.formatted import utf16_length
from adapters.telegram.groups import Groups
from adapters.telegram.render import Content, as_repeat, render, split_plain_text
from bot.core.i18n import _, localize, phrase
from bot.core.messages import File, Message, Place
from bot.core.platform import (
    MAY_REPEAT,
    Action,
    Capabilities,
    Platform,
    PlatformError,
    Profile,
    Rate,
    RenderedMessage,
    Unavailable,
    Upload,
)
from bot.core.reply import Reply
from tools.core.text import fix_surrogates, shorten

log = logging.getLogger(__name__)

MAX_NOTICE_LENGTH = 200
MAX_FILE_MEGABYTES, MAX_PHOTO_BYTES = 50, 10_000_000
PHOTO_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")  # A GIF would lose its motion as a photo.
UPLOAD_SECONDS = 120
ROW_BUTTONS, ROW_CHARACTERS = 5, 36  # In a fuller row, a phone would cut the labels.
NO_PREVIEW = telegram.LinkPreviewOptions(is_disabled=True)


class Bot(telegram.Bot):
    async def raw_updates(self, wait: int, **query: object) -> Any:
        """Return updates as JSON. `get_updates` keeps failing a whole batch for one that it cannot read."""
        return await self._post("getUpdates", {"timeout": wait, **query}, read_timeout=wait + 10)


class TelegramPlatform(Platform):
    """The Bot API cannot read a chat, stage a file or end "typing", so those methods keep their defaults."""

    name = "telegram"
    capabilities = Capabilities(
        help_tips=(phrase("In a group, use `/ask` or reply to me."),),
        rating_tip=phrase("In a direct chat, react with 👍 or 👎 to rate an answer."),
    )
    progress_delay = progress_delay_with_status = 2.0
    status_renewal = 4.0  # Telegram shows "typing" for five seconds.
    progress_interval = 1.5

    def __init__(self, bot: Bot, me: telegram.User) -> None:
        self.bot, self.me, self._groups = bot, me, Groups(bot)

    def rates(self, place: Place, action: Action) -> Sequence[Rate]:
        # In a group, progress leaves half for other people's answers. A DM has one answer to come.
        count, seconds, share = (20, 60, 0.5) if place.channel.startswith("-") else (5, 5, 0.8)
        overall = Rate("telegram", 30, 1, spare_share=0.5)
        if action in ("delete", "status"):  # They send no message, so they take no answer's place.
            return [Rate(f"{place.channel_id}:{action}", count, seconds), overall]
        return [Rate(place.channel_id, count, seconds, share), overall]

    def render(self, reply: Reply) -> Sequence[RenderedMessage]:
        return render(reply)

    def thread_under(self, place: Place, message: str) -> tuple[Place, str]:
        number = message.rpartition(":")[2]
        return place.model_copy(update={"reply_to": number}), f"{place.channel_id}:beneath:{number}"

    async def post(self, place: Place, part: RenderedMessage, mark: str) -> str:
        content = as_repeat(part.content) if part.may_repeat else part.content
        silent = content.silent or None
        send = partial(self.bot.send_message, disable_notification=silent, **_arguments(content, place))
        return await self._send(place, send)

    async def edit(self, place: Place, message: str, part: RenderedMessage) -> None:
        chat, _, number = message.rpartition(":")
        try:
            await call_api(
                self.bot.edit_message_text(
                    chat_id=chat or place.channel, message_id=int(number), **_arguments(part.content, place)
                )
            )
        except PlatformError as error:
            if "not modified" not in str(error):
                raise

    async def delete(self, place: Place, message: str) -> None:
        chat, _, number = message.rpartition(":")
        try:
            await call_api(self.bot.delete_message(chat or place.channel, int(number)))
        except PlatformError as error:
            if "to delete not found" not in str(error):
                raise

    def has_status(self, place: Place) -> bool:
        return True

    async def show_status(self, place: Place, activity: str) -> None:
        await call_api(self.bot.send_chat_action(place.channel, "typing", message_thread_id=_topic(place)))

    async def post_file(self, place: Place, file: Upload, staged: str, asker: str) -> str:
        check_size(file, MAX_FILE_MEGABYTES, "Telegram")
        both: dict[str, Any] = {
            "filename": file.name,
            "caption": localize(MAY_REPEAT) if file.may_repeat else None,
            "read_timeout": UPLOAD_SECONDS,
            "write_timeout": UPLOAD_SECONDS,
        }
        if file.data.startswith(PHOTO_SIGNATURES) and len(file.data) <= MAX_PHOTO_BYTES:
            try:
                return await self._send(place, partial(self.bot.send_photo, photo=file.data, **both))
            except Unavailable:
                raise
            except PlatformError as error:  # Its sides may pass Telegram's limits, or a group bans photos.
                log.info("A picture goes as a document, since it was refused as a photo: %s", error)
        return await self._send(place, partial(self.bot.send_document, document=file.data, **both))

    async def send_ephemeral(self, message: Message, text: str) -> None:
        if message.click and not message.click.handle:
            return  # A reaction cannot be answered.
        if message.click:
            short = shorten(text, MAX_NOTICE_LENGTH // (1 if utf16_length(text) == len(text) else 2))
            as_dialog = len(text) > 60  # A toast is gone too soon for a whole sentence.
            await call_api(self.bot.answer_callback_query(message.click.handle, short or None, as_dialog))
        elif pieces := split_plain_text(text):
            await self.post(message.place, RenderedMessage(Content(pieces[0])), "")

    async def send_private(self, message: Message, title: str, text: str) -> None:
        if message.anonymous:
            raise PlatformError(
                phrase("I cannot write to an anonymous sender in private: ask under your own name.")
            )
        place = message.place if message.place.private else await self.direct_place(message.sender)
        try:
            if len(pieces := split_plain_text(f"{title}\n\n{text}")) == 1:
                await self.post(place, RenderedMessage(Content(pieces[0])), "")
            else:
                file = Upload(f"{title}.txt", fix_surrogates(text).encode())
                await self.post_file(place, file, "", message.sender)
        except Unavailable:
            raise
        except PlatformError:
            why = phrase(
                "I cannot write to you in private: open a chat with @{bot}, press Start, and try again.",
                bot=self.me.username,
            )
            raise PlatformError(why) from None
        if not (message.place.private or message.click):
            with suppress(PlatformError):
                await self.send_ephemeral(message, _("{title}: I sent it to you in private.", title=title))

    def link_to(self, channel: str, message: str) -> str:
        chat = channel.removeprefix("telegram:")  # Only a supergroup's messages have links.
        return f"https://t.me/c/{chat[4:]}/{message}" if chat.startswith("-100") else ""

    async def download(self, file: File, max_bytes: int) -> bytes:
        found = await call_api(self.bot.get_file(file.id))
        if (found.file_size or 0) <= max_bytes:
            body = await call_api(found.download_as_bytearray(read_timeout=120))
            if len(body) <= max_bytes:
                return bytes(body)
        raise PlatformError(phrase("the file is larger than {limit:,} bytes", limit=max_bytes))

    async def profile(self, person: str) -> Profile:
        return Profile()  # A name comes with each message, and Telegram tells no time zone.

    async def direct_place(self, person: str) -> Place:
        return Place(platform="telegram", channel=person.removeprefix("telegram:"), private=True)

    async def channels_of(self, person: str, among: Collection[str]) -> dict[str, str]:
        return await self._groups.joined_by(person, among)

    async def mention_name(self, channel: str, person: str) -> str:
        return await self._groups.name_of(person, channel)

    async def _send(self, place: Place, send: Callable[..., Awaitable[telegram.Message]]) -> str:
        reply_to = place.reply_to and telegram.ReplyParameters(
            int(place.reply_to), allow_sending_without_reply=True
        )
        try:
            request = send(
                chat_id=place.channel, message_thread_id=_topic(place), reply_parameters=reply_to or None
            )
            return str((await call_api(request)).message_id)
        except ChatMoved as moved:
            log.warning(
                "Telegram: %s is now telegram:%s; settings should name that", place.channel_id, moved.chat
            )
            sent = await call_api(send(chat_id=moved.chat))
            return f"{moved.chat}:{sent.message_id}"  # Message ids start afresh in the new chat.


def _topic(place: Place) -> int | None:
    return int(place.thread) if place.thread and place.thread != "1" else None  # General has no id.


def _arguments(content: Content, place: Place) -> dict[str, Any]:
    keys = [
        {"text": b.label, "callback_data": f"{b.action}:{b.value}", **({"style": b.style} if b.style else {})}
        for b in (*content.buttons, *(() if place.private else content.thumbs))
    ]
    is_crowded = len(keys) > ROW_BUTTONS or sum(len(key["text"]) for key in keys) > ROW_CHARACTERS
    rows = [[key] for key in keys] if is_crowded else [keys]
    raw = {
        "entities": content.entities or None,
        "reply_markup": {"inline_keyboard": rows} if keys else None,
    }
    return {"text": content.text, "link_preview_options": NO_PREVIEW, "api_kwargs": raw}

"""Serve the chat's page, and turn what is typed and pressed there into messages."""

import asyncio
import json
import time
from typing import Annotated, Any, TypeVar
from uuid import uuid4

from aiohttp import web
from pydantic import BaseModel, Field

from adapters.web.chat.file_routes import FileRoutes, is_picture, media_type
from adapters.web.chat.platform import NOTICE, WebPlatform
from adapters.web.chat.transcripts import Changes, Post
from adapters.web.pages import VISITOR, Refusal, Section, page, render
from adapters.web.site import browser_language, redirect
from bot.core.i18n import _, localize, phrase
from bot.core.messages import Click, File, Message, Text
from bot.core.reply import RATE
from bot.core.sink import MessageSink
from bot.intake.refusals import too_long
from bot.rendering.trace import OUTCOME_LABELS, step_title, trace_variants
from bot.settings.schema import Limits
from tools.core.text import one_line

CHAT = Section(phrase("Chat"), "/chat")
MAX_FILES, MAX_POSTS, TITLE_CHARACTERS = 10, 2000, 80
WAIT_SECONDS, POLL_SECONDS = 20, 0.15
Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
B = TypeVar("B", bound=BaseModel)
HELPERS = {
    "as_text": lambda value: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
    "is_picture": is_picture,
    "step_title": step_title,
    "traces": trace_variants,
    "labels": OUTCOME_LABELS,
}


class Attachment(BaseModel):
    id: Id
    name: Annotated[Text, Field(min_length=1, max_length=255)]


class Question(BaseModel):
    id: Id  # The page makes it, so a question that is sent again is asked once.
    text: Text
    files: list[Attachment] = []


class Press(BaseModel):
    post: Text
    action: Text
    value: Text
    reason: Annotated[Text, Field(max_length=1000)] = ""


class ChatListener:
    def __init__(self, platform: WebPlatform, sink: MessageSink, limits: Limits) -> None:
        self._transcripts, self._files, self._mask = platform.transcripts, platform.files, platform.mask
        self._sink, self._limits = sink, limits

    def routes(self) -> list[web.RouteDef]:
        path = "/chat/{id:[0-9a-f]{16}}"
        return [
            web.get("/chat", self._new),
            web.get(path, self._show),
            web.get(f"{path}/changes", self._wait_for_changes),
            web.post(f"{path}/messages", self._ask),
            web.post(f"{path}/presses", self._press),
            *FileRoutes(self._files, self._limits.file_megabytes, self._mask).routes(),
        ]

    async def _new(self, request: web.Request) -> web.Response:
        return redirect(f"/chat/{uuid4().hex[:16]}")

    async def _show(self, request: web.Request) -> web.Response:
        id_ = request.match_info["id"]
        changes = await self._transcripts.changes(id_) or Changes(0, [], [])
        conversations = await self._transcripts.conversations()
        posts = [post for post in changes.posts if post.id != NOTICE]
        values = {"posts": posts, "version": changes.version, "conversations": conversations, "current": id_}
        return await asyncio.to_thread(page, request, "chat/page.html", **values, **HELPERS)

    async def _wait_for_changes(self, request: web.Request) -> web.Response:
        """Wait a while for the conversation to differ from the version `seen`. With `now`, do not wait."""
        id_, seen = request.match_info["id"], request.query.get("seen", "")
        if not (seen.isascii() and seen.isdecimal() and len(seen) < 16):
            raise _unreadable()
        deadline = time.monotonic() + (0 if "now" in request.query else WAIT_SECONDS)
        while not (changes := await self._transcripts.changes(id_, int(seen))):
            if time.monotonic() > deadline or not request.transport:
                return web.Response(status=204)
            await asyncio.sleep(POLL_SECONDS)
        html = await asyncio.to_thread(render, "chat/posts.html", posts=changes.posts, **HELPERS)
        return web.json_response({"version": changes.version, "ids": changes.ids, "html": html})

    async def _ask(self, request: web.Request) -> web.Response:
        id_, asked = request.match_info["id"], await _read(request, Question)
        if refusal := await self._why_refused(id_, asked):
            raise Refusal(400, _("Not sent"), refusal)
        files = tuple([await self._attachment(it) for it in asked.files])
        shown = self._mask(asked.text)
        await self._transcripts.touch(id_, one_line(shown.strip() or files[0].name, TITLE_CHARACTERS))
        await self._transcripts.add(id_, Post(id=asked.id, kind="question", text=shown, files=files))
        await self._sink.submit(_message(request, asked.id, text=asked.text, files=files))
        listed = await self._transcripts.conversations()
        return web.json_response({"html": render("chat/list.html", conversations=listed, current=id_)})

    async def _why_refused(self, conversation: str, asked: Question) -> str:
        if not (asked.text.strip() or asked.files):
            return _("Write something, or attach a file.")
        if len(asked.files) > MAX_FILES:
            return _("One message can have at most {limit} files.", limit=MAX_FILES)
        if await self._transcripts.count(conversation) >= MAX_POSTS:
            return _("This conversation is full. Please start a new one.")
        return localize(too_long(asked.text, self._limits.message_characters) or "")

    async def _attachment(self, file: Attachment) -> File:
        if not (size := await self._files.size(file.id)):
            text = _("{name} is no longer kept. Please attach it again.", name=file.name)
            raise Refusal(400, _("Not sent"), text)
        return File(id=file.id, name=self._mask(file.name), media_type=media_type(file.name), size=size)

    async def _press(self, request: web.Request) -> web.Response:
        id_, press = request.match_info["id"], await _read(request, Press)
        post, value = await self._transcripts.get(id_, press.post), press.value
        if post and post.rated_run and press.action == RATE and value in ("good", "bad", "none"):
            value = f"{value}:{post.rated_run}"
        elif not (post and any((it.action, it.value) == (press.action, value) for it in post.buttons)):
            raise Refusal(409, _("Not sent"), _("That button no longer works."))
        click = Click(action=press.action, value=value, message=post.id, text=press.reason)
        await self._sink.submit(_message(request, uuid4().hex, click=click))
        if press.action == RATE:
            await self._transcripts.replace(id_, post.model_copy(update={"rating": press.value}))
        return web.Response(status=204)


def _message(request: web.Request, id_: str, **content: Any) -> Message:
    visitor, conversation = request[VISITOR], request.match_info["id"]
    return Message(
        id=id_,
        sender=visitor.person.id,
        language=browser_language(request),
        place=visitor.place.model_copy(update={"thread": conversation}),
        conversation=f"{visitor.place.channel_id}:{conversation}",
        sent_at=time.time(),
        **content,
    )


async def _read(request: web.Request, body: type[B]) -> B:
    try:
        return body.model_validate(await request.json())
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, _("Not sent"), _("That is too long for a message. Attach it as a file.")) from None
    except (ValueError, RecursionError):
        raise _unreadable() from None


def _unreadable() -> Refusal:
    return Refusal(400, _("Not sent"), _("I could not read that request. Please reload the page."))

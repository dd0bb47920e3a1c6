"""The chat as a Platform. A post is a write to Redis, from which the page reads it."""

from collections.abc import Sequence
from typing import Literal
from uuid import uuid4

from adapters.common.uploads import check_size
from adapters.web import WEB
from adapters.web.chat.files import MEGABYTES, ChatFiles
from adapters.web.chat.transcripts import Post, Transcripts
from bot.core.i18n import phrase
from bot.core.messages import File, Message, Place
from bot.core.platform import (
    Capabilities,
    Platform,
    PlatformError,
    Profile,
    RenderedMessage,
    Upload,
)
from bot.core.reply import Reply
from bot.core.secrets import Mask
from bot.store.connection import DAY, Store

NOTICE = "notice"  # A conversation has one notice at a time, with this id.


class WebPlatform(Platform):
    """The web chat of one person. A place's thread is the id of one of their conversations."""

    name = WEB
    capabilities = Capabilities(
        trusts_everybody=True, has_other_people=False, stays_connected=False, shows_any_length=True
    )
    progress_delay = progress_delay_with_status = 0.15
    progress_interval = status_renewal = 0.25

    def __init__(self, store: Store, person: str, retention_days: float, mask: Mask) -> None:
        self.mask = mask  # Replies come masked, but what the person types does not.
        seconds = int(retention_days * DAY) + 1
        self.transcripts, self.files = Transcripts(store, person, seconds), ChatFiles(store, person, seconds)

    def render(self, reply: Reply) -> Sequence[RenderedMessage]:
        steps, buttons = list(reply.steps), list(reply.buttons)
        if reply.progress:  # It is written several times a second, and shows only the steps' titles.
            steps = [step.model_copy(update={"result": "", "reasoning": "", "thought": ""}) for step in steps]
        if reply.full_trace and any(step.saved for step in steps):
            buttons.append(reply.full_trace)
        post = Post(
            kind=_kind_of(reply),
            text=reply.text,
            steps=tuple(steps),
            reasoning=reply.reasoning,
            buttons=tuple(buttons),
            rated_run=reply.rated_run,
        )
        return [RenderedMessage(post)]

    def thread_under(self, place: Place, message: str) -> tuple[Place, str]:
        return place, f"{place.channel_id}:{place.thread}"

    async def post(self, place: Place, part: RenderedMessage, mark: str) -> str:
        await self.transcripts.add(place.thread or "", part.content.model_copy(update={"id": mark}))
        return mark

    async def edit(self, place: Place, message: str, part: RenderedMessage) -> None:
        kind = "progress" if part.content.kind == "progress" else "card"  # Nothing else is ever edited.
        post = part.content.model_copy(update={"id": message, "kind": kind})
        await self.transcripts.replace(place.thread or "", post)

    async def delete(self, place: Place, message: str) -> None:
        await self.transcripts.delete(place.thread or "", message)

    async def find(self, place: Place, mark: str, since: float) -> str | None:
        return mark if await self.transcripts.get(place.thread or "", mark) else None

    async def send_ephemeral(self, message: Message, text: str) -> None:
        if text:
            await self.delete(message.place, NOTICE)
            await self.transcripts.add(message.place.thread or "", Post(id=NOTICE, kind="notice", text=text))

    async def send_private(self, message: Message, title: str, text: str) -> None:
        post = Post(id=uuid4().hex, kind="output", text=f"{title}\n\n{text}")
        await self.transcripts.add(message.place.thread or "", post)

    async def stage_file(self, file: Upload) -> str:
        check_size(file, MEGABYTES, "Ponder")
        return await self.files.put(file.data)

    async def post_file(self, place: Place, file: Upload, staged: str, asker: str) -> str:
        await self.finish_file(place, file.name, staged, 0)
        return staged

    async def finish_file(self, place: Place, name: str, staged: str, since: float) -> bool:
        if size := await self.files.size(staged):
            post = Post(id=staged, kind="file", files=(File(id=staged, name=name, size=size),))
            await self.transcripts.add(place.thread or "", post)
        return bool(size)

    async def download(self, file: File, max_bytes: int) -> bytes:
        if (data := await self.files.get(file.id)) is None:
            raise PlatformError(phrase("It is no longer there."))
        if len(data) > max_bytes:
            raise PlatformError(phrase("It is larger than {limit:,} bytes.", limit=max_bytes))
        return data

    async def profile(self, person: str) -> Profile:
        return Profile(name=person.partition(":")[2])


def _kind_of(reply: Reply) -> Literal["card", "progress", "failure", "reply"]:
    if reply.aside or (reply.buttons and not reply.by_model and not reply.progress):
        return "card"
    return "progress" if reply.progress else "failure" if reply.error else "reply"

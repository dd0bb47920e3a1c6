"""The `Platform` that calls Slack's Web API."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.channels import Channels
from adapters.slack.client import SlackClient
from adapters.slack.download import download
from adapters.slack.errors import NOT_A_MEMBER, SlackError
from adapters.slack.history import METADATA_TYPE, History
from adapters.slack.links import find_links, permalink
from adapters.slack.render import MAX_TEXT_LENGTH, Content, escape, render, section
from adapters.slack.uploads import Uploads
from adapters.slack.users import Users
from bot.core.channels import ChannelInfo, MessageLink, Transcript
from bot.core.i18n import _, phrase
from bot.core.messages import File, Message, Place
from bot.core.platform import (
    Action,
    Capabilities,
    Platform,
    PlatformError,
    Profile,
    Rate,
    RenderedMessage,
    Thread,
    Upload,
    WrongPlace,
)
from bot.core.reply import Reply
from bot.rendering.layout import split_text
from tools.core.text import fix_surrogates, shorten

HELP_TIP = phrase(
    "In a channel or a thread, mention me first. `/ponder WORDS` works outside threads. "
    "For a private summary of a thread, choose *Summarise thread* in a message's menu."
)
NO_THREADS = {"restricted_action_non_threadable_channel", "cannot_reply_to_message"}
NO_ID = "response"  # A message that was sent through a response_url has no id.
MAX_MODAL_LENGTH = 40_000
MAX_STATUS, MAX_LOADING = 100, 50  # Slack refuses a loading message of over 50 characters.
NO_MARKUP = str.maketrans("<>", "\u2039\u203a")  # Slack does not say whether it reads mentions in a status.


class SlackPlatform(Platform):
    name = "slack"
    capabilities = Capabilities(
        reads_channels=True, group_prefix="slack:S", command_sign="!", help_tips=(HELP_TIP,)
    )
    progress_delay = 3.0  # Slack has no silent post, so a progress message is a second notification.
    progress_delay_with_status = 6.0
    status_renewal = 90.0  # Slack drops a status after two minutes.
    progress_interval = 3.0

    def __init__(self, client: SlackClient, identity: AsyncSlackResponse) -> None:
        self.client, self.identity = client, identity
        self.users = Users(client, identity["team_id"])
        self.channels = Channels(client, self.users)
        self.history = History(client, identity, self.users)
        self.uploads = Uploads(client, self.history)
        self.direct_channels: dict[str, str] = {}  # It has one entry at most for each user.

    def rates(self, place: Place, action: Action) -> Sequence[Rate]:
        posts = Rate(f"slack:post:{place.channel}", 5, 5, spare_share=0.6)
        match action:
            case "post":
                return [posts]
            case "upload":
                return [Rate("slack:upload", 100, 60), posts]
            case "progress":  # Each of these needs a deletion later.
                return [posts, Rate("slack:progress", 50, 60)]
            case "status":
                return [Rate("slack:status", 300, 60)]
            case _:
                return [Rate(f"slack:{action}", 50, 60)]

    def render(self, reply: Reply) -> Sequence[RenderedMessage]:
        return render(reply)

    def thread_under(self, place: Place, message: str) -> tuple[Place, str]:
        thread = place.thread or message
        return place.model_copy(update={"thread": thread}), f"{place.channel_id}:{thread}"

    async def post(self, place: Place, part: RenderedMessage, mark: str) -> str:
        content: Content = part.content
        body = {"text": content.text, **({"blocks": content.blocks} if content.blocks else {})}
        metadata = {"event_type": METADATA_TYPE, "event_payload": {"mark": mark}}
        try:
            posted = await self.client.send("chat.postMessage", place, **body, metadata=metadata)
            return str(posted["ts"])
        except SlackError as error:
            if error.code in NO_THREADS and place.thread:
                return await self.post(place.model_copy(update={"thread": None}), part, mark)
            # A response_url takes five messages and gives no id, so none is spent on progress.
            if error.code not in NOT_A_MEMBER or not place.handle or content.progress:
                raise
        await self.client.respond(place, body | {"response_type": "in_channel"})
        return NO_ID

    async def edit(self, place: Place, message: str, part: RenderedMessage) -> None:
        if message == NO_ID:
            raise PlatformError("a message cannot be edited in a channel that the bot is not in")
        body = {"text": part.content.text, "blocks": part.content.blocks, "parse": "none"}
        await self.client.api_call("chat.update", json={"channel": place.channel, "ts": message, **body})

    async def delete(self, place: Place, message: str) -> None:
        try:
            await self.client.chat_delete(channel=place.channel, ts=message)
        except SlackError as error:
            if error.code != "message_not_found":
                raise

    def has_status(self, place: Place) -> bool:
        return place.thread is not None

    async def show_status(self, place: Place, activity: str) -> None:
        activity = fix_surrogates(activity).translate(NO_MARKUP)
        status = (
            shorten(_("is working: {activity}", activity=activity), MAX_STATUS)
            if activity
            else _("is thinking…")
        )
        loading = shorten(activity, MAX_LOADING) or _("Thinking…")
        await self.client.set_status(place, status, loading_messages=[loading])

    async def clear_status(self, place: Place) -> None:
        await self.client.set_status(place, "")

    async def find(self, place: Place, mark: str, since: float) -> str | None:
        return await self.history.find(place, mark, since)

    async def find_copy(self, place: Place, mark: str, since: float, original: str) -> str | None:
        return await self.history.find(place, mark, since, besides=original)

    async def stage_file(self, file: Upload) -> str:
        return await self.uploads.stage(file)

    async def post_file(self, place: Place, file: Upload, staged: str, asker: str) -> str:
        try:
            await self.uploads.share(place, file.name, staged)
        except SlackError as error:
            if error.code in NO_THREADS and place.thread:
                raise WrongPlace(str(error), place.model_copy(update={"thread": None})) from None
            if error.code in NOT_A_MEMBER and place.handle:  # A response_url takes no files.
                raise WrongPlace(str(error), await self.direct_place(asker)) from None
            raise
        return ""  # Slack makes the message later.

    async def finish_file(self, place: Place, name: str, staged: str, since: float) -> bool:
        return await self.uploads.finish(place, name, staged, since)

    async def send_ephemeral(self, message: Message, text: str) -> None:
        if not text.strip():
            return
        place, text = message.place, escape(shorten(text, MAX_TEXT_LENGTH))
        if place.handle:
            await self.client.respond(place, {"text": text, "response_type": "ephemeral"})
        elif place.private:
            await self.client.send("chat.postMessage", place, text=text)
        else:  # In a thread that has no replies yet, nobody would see it.
            place = place if message.in_thread else place.model_copy(update={"thread": None})
            await self.client.send("chat.postEphemeral", place, text=text, user=_strip_prefix(message.sender))

    async def send_private(self, message: Message, title: str, text: str) -> None:
        if message.click and len(text) <= MAX_MODAL_LENGTH:
            heading = {"type": "plain_text", "text": shorten(title, 24)}
            blocks = [section(piece) for piece in split_text(text, MAX_TEXT_LENGTH)] or [section("(empty)")]
            with suppress(PlatformError):  # The click's trigger lasts only 3 s.
                view = {"type": "modal", "title": heading, "blocks": blocks}
                await self.client.views_open(trigger_id=message.click.handle, view=view)
                return
        if len(title) + len(text) + 2 <= MAX_TEXT_LENGTH:
            await self.send_ephemeral(message, f"{title}\n\n{text}")
            return
        place = message.place if message.place.private else await self.direct_place(message.sender)
        file = Upload(f"{title}.txt", fix_surrogates(text).encode())
        await self.uploads.share(place, file.name, await self.uploads.stage(file))
        if not message.place.private:
            with suppress(PlatformError):
                await self.send_ephemeral(
                    message, _("{title}: I sent it to you in a direct message.", title=title)
                )

    async def read_thread(self, message: Message) -> Thread:
        return await self.history.read_thread(message)

    async def read_links(self, message: Message) -> Message:
        return await self.history.read_links(message)

    async def download(self, file: File, max_bytes: int) -> bytes:
        return await download(self.client, file, max_bytes)

    async def profile(self, person: str) -> Profile:
        return await self.users.profile(_strip_prefix(person))

    async def channel_info(self, channel: str, *, check_members: bool = True) -> ChannelInfo:
        return await self.channels.info(channel, check_members)

    async def is_member(self, channel: str, person: str) -> bool:
        return await self.channels.is_member(channel, _strip_prefix(person))

    async def channels_of(self, person: str, among: Collection[str]) -> dict[str, str]:
        joined = await self.channels.joined_by(_strip_prefix(person))
        return {f"slack:{id_}": f"#{name}" for name, id_ in joined.items() if f"slack:{id_}" in among}

    async def is_outsider(self, person: str) -> bool:
        return await self.users.any_outsider([_strip_prefix(person)])

    async def read_channel(
        self,
        channel: str,
        since: float | None = None,
        until: float | None = None,
        limit: int = 1000,
        *,
        thread: str | None = None,
    ) -> Transcript:
        place = Place(platform="slack", channel=await self.channels.resolve(channel), thread=thread)
        return await self.history.read(place, since, until, limit)

    def find_links(self, text: str) -> Sequence[MessageLink]:
        return find_links(text)

    def time_of(self, message: str) -> float | None:
        return float(message)

    def link_to(self, channel: str, message: str) -> str:
        return permalink(self.identity["url"], _strip_prefix(channel), message, None)

    async def group_members(self, group: str) -> frozenset[str]:
        users = (await self.client.usergroups_users_list(usergroup=_strip_prefix(group)))["users"]
        return frozenset(f"slack:{user}" for user in users)

    async def direct_channel(self, user: str) -> str:
        """Return the id of the bot's own DM with this user."""
        if user not in self.direct_channels:
            opened = await self.client.conversations_open(users=user)
            self.direct_channels[user] = opened["channel"]["id"]
        return self.direct_channels[user]

    async def direct_place(self, person: str) -> Place:
        return Place(platform="slack", channel=await self.direct_channel(_strip_prefix(person)), private=True)


def _strip_prefix(person: str) -> str:
    return person.removeprefix("slack:")

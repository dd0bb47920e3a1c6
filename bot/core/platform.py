"""Define what the bot needs of a chat platform, and the errors that a platform may raise."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from bot.core.channels import ChannelInfo, MessageLink, Transcript
from bot.core.i18n import phrase
from bot.core.messages import File, Message, Place, QuotedMessage
from bot.core.reply import Reply

# "progress" posts a progress message.
Action = Literal["post", "upload", "edit", "delete", "progress", "status"]
MAY_REPEAT = phrase("(This may be a repeat.)")


@dataclass(frozen=True)
class RenderedMessage:
    """This is one message that is ready to send."""

    content: Any  # It is in the platform's own form.
    # This is the same text with no formatting, in case the content is refused.
    plain: Sequence["RenderedMessage"] = ()
    may_repeat: bool = False  # An earlier try may have arrived. A platform that cannot `find` it says so.


@dataclass(frozen=True)
class Upload:
    """This is one file that is ready to send."""

    name: str
    data: bytes
    may_repeat: bool = False  # This means the same as for a message.


@dataclass(frozen=True)
class Rate:
    """A rate limit: all workers together may make at most `count` calls in any `seconds`."""

    key: str
    count: int
    seconds: float
    spare_share: float = 1  # Calls that can be left out or put off may use this part of the count.


@dataclass(frozen=True)
class Profile:
    name: str = ""
    time_zone: str | None = None
    member: bool = True  # It is false for guests and for people from outside the workspace.
    outsider: bool = False  # This is a bot, a closed account, or somebody from outside the workspace.
    language: str | None = None  # a tag such as ru-RU
    deactivated: bool = False


@dataclass(frozen=True)
class Thread:
    messages: Sequence[QuotedMessage] = ()  # The root comes first.
    unread: int = 0  # At least this many more are past the limit on what is fetched.
    skipped: int = 0  # This many lie between the root and the others, which are the latest.


@dataclass(frozen=True)
class Capabilities:
    trusts_everybody: bool = False  # Neither the access list nor the limits on a person's messages apply.
    has_other_people: bool = True  # Somebody else could approve a request.
    stays_connected: bool = True  # A schedule can post here later.
    shows_any_length: bool = False  # A long answer or output stays whole, and does not become a file.
    has_buttons: bool = True  # Without them, choices are numbered.
    reads_channels: bool = False  # `read_channel` works.
    group_prefix: str | None = None  # The ids of user groups start with this.
    command_sign: str = "/"  # `/help` writes commands with this.
    help_tips: tuple[str, ...] = ()  # These phrases in Markdown end the help.
    rating_tip: str = ""  # This phrase follows them if answers can be rated.


class PlatformError(Exception):
    """A call to a platform failed. Only `Unavailable` is worth retrying. The text holds no secret."""


class BadContent(PlatformError):
    """The platform refuses this form of the message, but may take plain text."""


class WrongPlace(PlatformError):
    """A file cannot go to this place, but can go to a better one that no more people see."""

    def __init__(self, why: str, better: Place) -> None:
        super().__init__(why)
        self.better = better


class NoSuchChannel(PlatformError):
    """The channel does not exist, or the bot is not in it."""


class HiddenChannel(NoSuchChannel):
    """The channel is private, and the app lacks the right to look. The text would show that it exists."""


class Unavailable(PlatformError):
    """The call is worth trying again. Unless `unsent` is set, it may have taken effect."""

    def __init__(self, why: str, *, unsent: bool = False, retry_after: float | None = None) -> None:
        super().__init__(why)
        self.unsent, self.retry_after = unsent, retry_after


class Platform(Protocol):
    """A chat platform. Each call is made once and raises PlatformError; the bot paces and retries.

    A subclass may leave out each method that has a default, which suits a platform without that ability.
    """

    name: str
    capabilities: Capabilities
    progress_delay: float  # A run gets a progress message after this many seconds,
    progress_delay_with_status: float  # or after this many if its status is showing.
    progress_interval: float  # Two updates of the message are at least this many seconds apart.
    status_renewal: float  # A status must be set again after this many seconds.

    # Messages

    def rates(self, place: Place, action: Action) -> Sequence[Rate]:
        """Return the limits that a call counts against. A "retry after" pauses the first."""
        return ()

    def render(self, reply: Reply) -> Sequence[RenderedMessage]:
        """Return one part for progress, and else one or more. The trace and buttons go on the last."""

    def thread_under(self, place: Place, message: str) -> tuple[Place, str]:
        """Return where replies to one of the bot's own messages go, and which conversation that is."""

    async def post(self, place: Place, part: RenderedMessage, mark: str) -> str:
        """Send a message that `find` can know by its mark, and return its id."""

    async def edit(self, place: Place, message: str, part: RenderedMessage) -> None:
        """Replace a message's content and buttons. No change counts as success."""

    async def delete(self, place: Place, message: str) -> None:
        """Remove one of the bot's own messages. One that is gone already counts as success."""

    async def find(self, place: Place, mark: str, since: float) -> str | None:
        """Return the id of the message with this mark, or None if there is none or no way to tell."""
        return None

    async def find_copy(self, place: Place, mark: str, since: float, original: str) -> str | None:
        """Return the id of another message with the same mark as this one, if the platform can tell."""
        return None

    async def send_ephemeral(self, message: Message, text: str) -> None:
        """Answer a message or click with a short plain text, for its sender alone where possible."""

    async def send_private(self, message: Message, title: str, text: str) -> None:
        """Show plain text of any length to the sender of a message or click, and never to others."""

    # The status line

    def has_status(self, place: Place) -> bool:
        """Tell whether the bot can show here that it is working, without sending a message."""
        return False

    async def show_status(self, place: Place, activity: str) -> None:
        """Show that the bot is working, and on what if the platform can say. The next post ends it."""
        return

    async def clear_status(self, place: Place) -> None:
        """End the status when no post will."""
        return

    # Files

    async def stage_file(self, file: Upload) -> str:
        """Do as much of an upload as nobody can see, and return its id, or "" if there is no such part."""
        return ""

    async def post_file(self, place: Place, file: Upload, staged: str, asker: str) -> str:
        """Show a file that was staged, and return its message's id if the platform tells it."""

    async def finish_file(self, place: Place, name: str, staged: str, since: float) -> bool:
        """Show a staged file unless it has been shown. Return False if it must be staged again."""
        return False

    async def download(self, file: File, max_bytes: int) -> bytes:
        """Return an attachment's bytes, and refuse one that is larger than `max_bytes`."""

    # Threads and people

    async def read_thread(self, message: Message) -> Thread:
        """Return the messages before this one in its thread, oldest first and uncut."""
        return Thread()

    async def read_links(self, message: Message) -> Message:
        """Return the message with the words of those `unread_links` that the platform has given since."""
        return message

    async def profile(self, person: str) -> Profile: ...

    async def direct_place(self, person: str) -> Place:
        """Return the bot's DM with a person, who may still refuse what is posted there."""
        raise PlatformError(f"a bot cannot write to a person first on {self.name}")

    async def group_members(self, group: str) -> frozenset[str]:
        """Return the people in a user group such as `slack:S123`."""
        return frozenset()

    # Channels and links

    async def channel_info(self, channel: str, *, check_members: bool = True) -> ChannelInfo:
        """Describe a channel, given its id or `#name`. The answer may be half a minute old.

        Without `check_members` it costs less, and `has_outsiders` is always true.
        """
        return ChannelInfo(channel)

    async def is_member(self, channel: str, person: str) -> bool:
        """Tell whether a person is in a channel. A DM or a group DM is no channel, and has no members."""
        return False

    async def channels_of(self, person: str, among: Collection[str]) -> dict[str, str]:
        """Return the names of those of these channels or groups that a person is in, by their ids.

        A DM or a group DM is never among them. The answer may be half a minute old.
        """
        return {}

    async def mention_name(self, channel: str, person: str) -> str:
        """Return the name for a mention of a channel's member, unless the platform shows one by itself."""
        return ""

    async def is_outsider(self, person: str) -> bool:
        """Tell whether a person is a guest, or of another organisation."""
        return False

    async def read_channel(
        self,
        channel: str,
        since: float | None = None,
        until: float | None = None,
        limit: int = 1000,
        *,
        thread: str | None = None,
    ) -> Transcript:
        """Return a channel's latest messages between two times, without the replies in its threads.

        With `thread`, a message's id, return that thread's first messages between the times. The bot's
        traces are left out. The caller must check who may read them.
        """
        raise PlatformError(f"a bot cannot read earlier messages on {self.name}")

    def find_links(self, text: str) -> Sequence[MessageLink]:
        """Return the links in a text that lead to messages on this platform."""
        return ()

    def time_of(self, message: str) -> float | None:
        """Return when a message was sent, if its id tells."""
        return None

    def link_to(self, channel: str, message: str) -> str:
        """Return the link to a message, or "" if there is none."""
        return ""

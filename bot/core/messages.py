"""An adapter turns a platform's event into a `Message`, which holds only what can be stored."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from bot.core.records import Record
from tools.core.text import fix_surrogates

SIGN_IN_TOKEN = re.compile(r"(/sign-in\?token=)[\w-]{43}", re.ASCII)


def _without_sign_in_tokens(text: str) -> str:
    """Remove the token of a sign-in link, which can come back in a reply, a forward or a thread."""
    return SIGN_IN_TOKEN.sub(r"\1[removed]", text)


Text = Annotated[str, BeforeValidator(fix_surrogates), AfterValidator(_without_sign_in_tokens)]


class Place(Record):
    """Where a reply goes."""

    platform: str
    channel: str
    thread: str | None = None  # a Slack thread or a Telegram topic
    reply_to: str | None = None  # a message that the reply should point at
    private: bool = False  # Only a one-to-one DM with the bot is private.
    handle: str | None = None  # The platform may need this to reply. Slack's response_url is one.

    @classmethod
    def of(cls, channel_id: str) -> "Place":
        platform, _, channel = channel_id.partition(":")
        return cls(platform=platform, channel=channel)

    @property
    def channel_id(self) -> str:
        return f"{self.platform}:{self.channel}"


class File(Record):
    id: str  # whatever the platform needs to download it
    name: Text
    media_type: str = ""
    size: int = 0  # 0 if unknown
    own_voice: bool = False  # The message's sender recorded it in the app.
    transcript: Text | None = None  # This is the platform's own transcript of a recording, or its start.
    # If that is only the start, this is the id of a WebVTT file with all of it, or empty if there is none.
    captions: str | None = None


class QuotedMessage(Record):
    """Somebody's message that the asker can see: earlier in the thread, or replied to."""

    id: str
    author: str  # This is a person's id, or another label for an author such as a bot or an alert.
    name: Text = ""
    text: Text
    by_ponder: bool = False
    to_ponder: bool = False  # It mentions the bot.
    run: str | None = None  # the run that wrote one of the bot's messages, if the platform can tell
    files: tuple[File, ...] = ()
    sent_at: float | None = None
    link: str = ""
    replies: int = 0  # in the thread that it starts


class Click(Record):
    action: str  # This is the Button's action. It comes from outside, so it may be anything.
    value: str
    message: str  # the id of the message that bears the button
    handle: str = ""  # what the platform needs to answer this click
    text: Text = ""  # The person wrote this with the click. In the terminal it is a denial's reason.


class Burst(Record):
    """How a message may be one of several that were sent as one question."""

    kind: str  # This is a word of the adapter's choosing.
    takes: tuple[str, ...]  # The next message joins it if it has one of these kinds.
    seconds: float  # The question waits this long for that message.
    sent_at: float


class Firing(Record):
    """This says which schedule a message comes from."""

    schedule: str
    due: float
    notifies: bool = False  # In a shared place, the reply mentions the schedule's owner.
    is_watch: bool = False  # The run shows no progress, since it may have nothing to tell.


class Message(Record):
    id: str  # It is the same for every delivery of one message, and unique within its channel.
    sender: str  # slack:U…, telegram:NUMBER or terminal:NAME
    name: Text = ""
    language: str | None = None  # This is the tag of the sender's app, if the platform sends it along.
    place: Place
    conversation: str  # It starts with the place's channel_id. See docs/architecture.md.
    text: Text = ""  # This is the text as typed, without the platform's markup or the bot's name.
    words: tuple[Text, ...] = ()  # the arguments of `ponder run`, which a shell has split already
    sent_at: float
    addressed: bool = True  # It is False for a message in a thread or a group that is not meant for the bot.
    # It came as `/ponder WORDS`, so a command in it needs no slash, and nobody else saw it.
    from_slash_command: bool = False
    anonymous: bool = False  # The sender's id is not a person's, so it holds no role.
    in_thread: bool = False  # Platform.read_thread may find earlier messages.
    quoted: QuotedMessage | None = None
    is_forward: bool = False  # Its sender wrote none of it, and only passed `quoted` on.
    more_quoted: tuple[QuotedMessage, ...] = ()  # further messages that it forwards or links to
    unread_links: int = 0  # It links to this many messages whose text did not come with it.
    mentions: tuple[str, ...] = ()  # the people whom its text or its quotes show only as `@ID`
    files: tuple[File, ...] = ()
    album: str | None = None  # Messages with the same album are one question.
    burst: Burst | None = None
    # If it is a question of several messages, these are the words of each, by its id.
    parts: dict[str, Text] = Field(default_factory=dict)
    edited_at: float | None = None  # It is the edited form of a message.
    about: Place | None = None  # Its sender chose this thread, elsewhere, to ask about in private.
    click: Click | None = None
    continues: str | None = None  # This run stopped at a limit, and its Continue button was pressed.
    retries: str | None = None  # It asks this run's question again.
    firing: Firing | None = None
    origin: Literal["person", "schedule", "alert", "webhook"] = "person"

    @property
    def is_event(self) -> bool:
        """Whether an alert or a webhook sent it. A write that its run chooses is then only proposed."""
        return self.origin in ("alert", "webhook")

    @property
    def quotes(self) -> tuple[QuotedMessage, ...]:
        return (self.quoted, *self.more_quoted) if self.quoted else ()


def platform_of(person_or_channel: str) -> str:
    return person_or_channel.partition(":")[0]

"""Offer `read_channel` where it can work, and answer for the messages that groups have had kept."""

from functools import partial

from bot.conversations.channel_log import ChannelLog
from bot.core.channels import Transcript
from bot.core.platform import NoSuchChannel, PlatformError, Unavailable
from bot.core.retry import retry
from bot.core.roles import CHANNEL
from bot.features.channels.listing import MAX_MESSAGES, RECENT_MESSAGES, Period, write_listing
from bot.features.channels.targets import CANNOT_READ, Target, find_target, is_here
from bot.gate.tool_context import CallContext
from bot.runs.feature import Feature
from bot.runs.run import Run
from ponderbot.definition import ToolError, tool

TRIES, MAX_PAUSE_SECONDS = 3, 15
NOT_KEPT = "No messages are kept for this chat, and a bot cannot read earlier ones."


def channels_feature(log: ChannelLog) -> Feature:
    @tool(seconds=120)
    async def read_channel(context: CallContext, channel: str = "", since: str = "", until: str = "") -> str:
        """Read messages of this channel, or of a #name, a message's link or this "thread". Times are ISO."""
        run, period = context.run, Period.parse(since, until, context.time_zone)
        read = _from_platform if run.platform.capabilities.reads_channels else partial(_from_log, log)
        target, transcript = await read(run, channel.strip(), period)
        context.restrict(CHANNEL + target.channel)
        if transcript.messages:
            context.cite(target.title, transcript.messages[0].link)
        return write_listing(target, transcript, period)

    async def idle_tools(run: Run) -> list[str]:
        works = run.platform.capabilities.reads_channels or log.keeps(run.message.place)
        return [] if works else ["read_channel"]

    return Feature(tools=[read_channel], idle_tools=idle_tools, erase=log.erase, export=log.export)


async def _from_platform(run: Run, reference: str, period: Period) -> tuple[Target, Transcript]:
    try:
        target = await retry(partial(find_target, run, reference), TRIES, max_retry_after=MAX_PAUSE_SECONDS)
        limit = MAX_MESSAGES if period.since or target.thread else RECENT_MESSAGES
        read = partial(
            run.platform.read_channel, target.channel, period.since, period.until, limit, thread=target.thread
        )
        return target, await retry(read, TRIES, max_retry_after=MAX_PAUSE_SECONDS)
    except NoSuchChannel:
        raise ToolError(CANNOT_READ) from None
    except Unavailable as error:
        raise ToolError(f"{error}. Tell the user to try again in a minute.") from None
    except PlatformError as error:
        raise ToolError(f"It cannot be read: {error}. Tell the user why.") from None


async def _from_log(log: ChannelLog, run: Run, reference: str, period: Period) -> tuple[Target, Transcript]:
    place, settings = run.message.place, run.channel
    if not log.keeps(place):
        raise ToolError(NOT_KEPT)
    if not is_here(run, reference):
        raise ToolError("Only this chat can be read. Leave `channel` out.")
    note = (
        f"Only its last {settings.keep_messages:,} messages of the last {settings.keep_days:g} days "
        "are kept, without questions to you, edits or other bots' messages."
    )
    transcript = await log.read(
        place, period.since, period.until, MAX_MESSAGES if period.since else RECENT_MESSAGES
    )
    return Target(place.channel_id, "This chat", note=note), transcript

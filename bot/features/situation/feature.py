"""Describe a question's situation in a few sentences.

What lasts for a conversation joins the system message. The time stands just before the question, since a
provider's cache holds only up to the first change in a prompt.
"""

import asyncio
import json
from contextlib import suppress

from cachetools import TTLCache

from bot.core.platform import PlatformError
from bot.intake.commands import CommandSpec, CommandTable
from bot.runs.feature import Feature, PromptContext, Question
from bot.runs.run import Run
from ponderbot.definition import EVERYONE
from tools.core.text import one_line

NAME_CHARACTERS = 40
CHANNEL_SECONDS, LOOKUP_SECONDS = 3600, 1
LOOKUPS_PER_MINUTE = 25  # This is half of what Slack allows, and leaves the rest to the checks of access.
PLACE = "This is {place} on {platform}."
TERMINAL = "This is a terminal."
NAME = "The asker's name is {}."
LANGUAGE = "Asker's app language: {}."
ROLES = "Asker's roles: {}."
COMMANDS = "Commands (see /help): {}."
TIME = "(It is {:%H:%M}.)"  # The system message names the zone, with the date.
STARTED_BY = "(This was started by {}, and nobody is present. Do it now.)"
ORIGINS = {"schedule": "a schedule", "alert": "an alert"}


class Situation:
    def __init__(self, commands: CommandTable[CommandSpec]) -> None:
        self._commands = commands
        self._channel_names: TTLCache[str, str] = TTLCache(10_000, CHANNEL_SECONDS)
        self._recent_lookups: TTLCache[str, None] = TTLCache(LOOKUPS_PER_MINUTE, 60)

    def feature(self) -> Feature:
        return Feature(context=self.context)

    async def context(self, run: Run, question: Question) -> PromptContext:
        message, sentences = run.message, [await self._place(run)]
        notes = [TIME.format(question.asked_at)] if question.asked_at else []
        if message.place.private and run.asker.name != run.asker.id:  # Elsewhere it precedes the question.
            sentences.append(NAME.format(_quoted(run.asker.name)))
        if language := message.language or run.asker.language:
            sentences.append(LANGUAGE.format(_quoted(language)))
        if message.origin != "person":
            notes.append(STARTED_BY.format(ORIGINS.get(message.origin, f"a {message.origin}")))
        else:
            sentences += self._abilities(run)
        return PromptContext(situation=[run.mask(" ".join(sentences))], notes=[" ".join(notes)])

    async def _place(self, run: Run) -> str:
        place, platform = run.message.place, run.platform
        if not (platform.capabilities.has_other_people or platform.capabilities.has_buttons):
            return TERMINAL
        kind = "a private chat" if place.private else "a group chat"
        if not place.private and platform.capabilities.reads_channels:
            name = await self._channel_name(run)
            kind = f"the channel {_quoted(name)}" if name else kind
        return PLACE.format(place=kind, platform=platform.name.capitalize())

    async def _channel_name(self, run: Run) -> str:
        """Return "" if too many names have just been looked up. A later question then gets it."""
        channel_id = run.message.place.channel_id
        if channel_id not in self._channel_names and len(self._recent_lookups) < LOOKUPS_PER_MINUTE:
            self._recent_lookups[channel_id] = None
            self._channel_names[channel_id] = await _look_up_name(run)
        return self._channel_names.get(channel_id, "")

    def _abilities(self, run: Run) -> list[str]:
        roles, here = run.asker.roles, (run.message.place, run.platform.capabilities)
        offered = [it for it in self._commands.typeable.values() if it.is_offered(roles, *here)]
        held = ", ".join(sorted(roles - {EVERYONE}))
        commands = COMMANDS.format(" ".join(it.name for it in offered if it.in_prompt))
        return [ROLES.format(held), commands] if held else [commands]


async def _look_up_name(run: Run) -> str:
    """Return "" if the platform will not say, or is slow. That is remembered too, so it costs once."""
    with suppress(PlatformError, TimeoutError):
        async with asyncio.timeout(LOOKUP_SECONDS):
            return (await run.platform.channel_info(run.message.place.channel_id, check_members=False)).name
    return ""


def _quoted(name: str) -> str:
    """Quote a name that somebody else chose, as one short line that can hold no tag."""
    return json.dumps(one_line(name, NAME_CHARACTERS).replace("<", "‹"), ensure_ascii=False)

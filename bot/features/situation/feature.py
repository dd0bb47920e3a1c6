"""Describe a question's situation in a few sentences.

What lasts for a conversation joins the system message. The time stands just before the question, since a
provider's cache holds only up to the first change in a prompt.
"""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from bot.core.caching import SharedCache
from bot.core.platform import PlatformError
from bot.intake.commands import CommandSpec, CommandTable
from bot.runs.feature import Feature, PromptContext, Question
from bot.runs.run import Run
from ponderbot.definition import EVERYONE
from tools.core.text import one_line

NAME_CHARACTERS = 40
CHANNEL_SECONDS, LOOKUP_SECONDS = 3600, 1
PLACE = "This is {place} on {platform}."
TERMINAL = "This is a terminal."
NAME = "The asker's name is {}."
LANGUAGE = "Asker's app language: {}."
ROLES = "Asker's roles: {}."
COMMANDS = "Commands (see /help): {}."
TIME = "(It is {:%H:%M}.)"  # The system message names the zone, with the date.
STARTED_BY = "(This was started by {}, and nobody is present. Do it now.)"
ORIGINS = {"schedule": "a schedule", "alert": "an alert"}


@dataclass(frozen=True)
class Situation:
    commands: CommandTable[CommandSpec]
    _channels: SharedCache[str] = field(
        default_factory=lambda: SharedCache(1000, CHANNEL_SECONDS), init=False
    )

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
            name = await self._channels.get(place.channel_id, partial(_channel_name, run))
            kind = f"the channel {_quoted(name)}" if name else kind
        return PLACE.format(place=kind, platform=platform.name.capitalize())

    def _abilities(self, run: Run) -> list[str]:
        roles, here = run.asker.roles, (run.message.place, run.platform.capabilities)
        offered = [it for it in self.commands.typeable.values() if it.is_offered(roles, *here)]
        held = ", ".join(sorted(roles - {EVERYONE}))
        commands = COMMANDS.format(" ".join(it.name for it in offered if it.in_prompt))
        return [ROLES.format(held), commands] if held else [commands]


async def _channel_name(run: Run) -> str:
    """Return "" if the platform will not say, or is slow. That is remembered too, so it costs once."""
    with suppress(PlatformError, TimeoutError):
        async with asyncio.timeout(LOOKUP_SECONDS):
            return (await run.platform.channel_info(run.message.place.channel_id, check_members=False)).name
    return ""


def _quoted(name: str) -> str:
    """Quote a name that somebody else chose, as one short line that can hold no tag."""
    return json.dumps(one_line(name, NAME_CHARACTERS).replace("<", "‹"), ensure_ascii=False)

"""The ToolContext that a call is given."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from bot.agent.steps import Source, Spent, Step
from bot.memory import attachments, spending
from bot.models.errors import ModelError
from bot.runs.run import Run
from bot.text import well_formed
from tools.definition import ToolError

URL = re.compile(r"https?://[^\s<>\"`]+", re.IGNORECASE)
# As people type them, with no scheme.
BARE_URL = re.compile(r"(?<![\w@./-])(?:[\w-]{1,63}\.){1,8}[a-z]{2,24}\b(?:/[^\s<>\"`]*)?", re.I | re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What is around a run's calls."""

    time_zone: ZoneInfo
    said: Sequence[str]  # by people: the question, the thread, earlier questions
    earlier_steps: Sequence[Step] = ()
    typed: bool = False  # a person wrote the call, not the model
    mistake: str = ""  # in how they wrote its arguments
    outside_now: bool = False  # this run put strangers' text into the prompt
    outside_earlier: bool = False  # the history or the summary holds some


class CallContext:
    def __init__(self, run: Run, around: Surroundings) -> None:
        self.run, self._around = run, around
        self.asker, self.time_zone = run.asker.id, around.time_zone
        self.sources: list[Source] = []
        self.read_attachments = False

    @property
    def urls(self) -> Collection[str]:
        urls = {url for text in self._around.said for url in URL.findall(text) + BARE_URL.findall(text)}
        for step in (*self._around.earlier_steps, *self.run.journal.steps):
            # A tool that repeats its arguments must not vouch for a URL that the model made up.
            if step.ok and (tool := self.run.bot.tools.get(step.tool)) and tool.outside:
                given = json.dumps(step.arguments, ensure_ascii=False)
                urls.update(url for url in URL.findall(step.result) if url.rstrip(".,;:!?)'") not in given)
        return urls | {source.url for source in self.run.journal.sources}

    async def attachments(self) -> Mapping[str, str]:
        files = await attachments.kept(self.run)
        self.read_attachments |= bool(files)
        return files

    async def complete(self, prompt: str) -> str:
        counts = await self.run.bot.store.do(*spending.read(self.asker))
        refusal = spending.Spending.of(self.run.bot.settings.budget, counts).refusal(self.time_zone)
        agent = refusal or self.run.bot.agent
        if isinstance(agent, str):
            raise ToolError(agent)
        try:
            async with self.run.model_slot():
                text, usage = await agent.complete(self.run.bot.mask(prompt))
        except ModelError as error:
            raise ToolError(str(error)) from None
        await self.run.journal.append(Spent(usage=usage))
        return text

    def cite(self, title: str, url: str) -> None:
        if URL.fullmatch(url) and self.run.bot.mask(url) == url:
            self.sources.append(Source(title=self.run.bot.mask(well_formed(title)), url=well_formed(url)))

"""Add the runbook, the route's skill, all of the group and its past to a question in an alert's thread."""

import asyncio
import logging
from dataclasses import dataclass

from bot.conversations.fitting import clip
from bot.core.agent_io import Excerpt
from bot.core.findings import Finding
from bot.delivery.index import ReplyIndex
from bot.features.alerts.earlier import EarlierFirings
from bot.features.alerts.notifications import SOURCE
from bot.features.alerts.storage import AlertStorage, Incident
from bot.runs.feature import PromptContext, Question
from bot.runs.run import Run
from bot.settings.alerts import Alerts
from bot.settings.skills import SKILLS_LABEL
from bot.skills.catalog import SkillCatalog
from bot.skills.front_matter import BrokenSkill
from tools.core.text import estimate_tokens

log = logging.getLogger(__name__)

SKILL = "The team's skill {name} is the runbook for this alert. Follow it. read_skill has all of it.\n{text}"
NO_SKILL = "The runbook for this alert could not be opened here. Say so in your answer."
GROUP = "every alert of the group, as it was last notified"
SOURCES = "where the alerts come from"
FILE = "alerts.txt"
SUBJECT, REMEDY = "Alert routes", "A route's skill must be the name of a skill under skills.path."


@dataclass(frozen=True)
class AlertContext:
    settings: Alerts
    storage: AlertStorage
    earlier: EarlierFirings
    replies: ReplyIndex
    skills: SkillCatalog | None

    async def read(self, run: Run, question: Question) -> PromptContext:
        runbook = [self.settings.runbook]
        if not (incident := await self._incident_of(run)):
            return PromptContext(instructions=runbook if run.message.origin == "alert" else [])
        await run.journal.lease.write(*self.storage.note_commands(incident, run.id, run.journal.received.at))
        (earlier, labels), group, skill = await asyncio.gather(
            self.earlier.read(run, incident, question.room // 2),
            self._group(run, incident, question.room // 2),
            self._skill(run, incident.skill, question.room),
        )
        if skill not in ("", NO_SKILL):
            labels.add(SKILLS_LABEL)
        await run.journal.inherit_labels(labels)
        return PromptContext(instructions=[*runbook, skill], excerpts=[*earlier, *group])

    async def check(self) -> list[Finding]:
        skills = await self.skills.current() if self.skills else None
        names = dict.fromkeys(route.skill for route in self.settings.routes if route.skill)
        missing = (name for name in names if not (skills and skills.get(name)))
        return [Finding(SUBJECT, False, f"There is no skill named {name}.", REMEDY) for name in missing]

    async def _incident_of(self, run: Run) -> Incident | None:
        """Find it by the thread or, where a group has no threads, by the message that is replied to."""
        message, quoted = run.message, run.message.quoted
        if message.place.private:
            return None
        links = [message.conversation, *filter(None, [message.continues, message.retries])]
        if quoted and quoted.by_ponder:
            links.append(run.platform.thread_under(message.place, quoted.id)[1])
            links += filter(None, [await self.replies.run_of(message.place.channel_id, quoted.id)])
        return await self.storage.incident(links)

    async def _group(self, run: Run, incident: Incident, tokens: int) -> list[Excerpt]:
        """Return the group's whole text, or its ends and the name of a file that has it."""
        text, quoted = await self.storage.text(incident.group), run.message.quoted
        known = set(quoted.text.splitlines()) if quoted else set()
        new = [line for line in dict.fromkeys(text.splitlines()) if line not in known]
        if all(line.startswith(SOURCE) for line in new):  # The quote has all the rest.
            return [Excerpt(SOURCES, clip("\n".join(new), tokens))] if new else []
        can_page = estimate_tokens(text) > tokens and "read_file" in run.built_in_tools
        if can_page and await run.files.save_untrusted(FILE, text):
            rest = f"; shortened here, but read_file has the whole text as {FILE}"
            return [Excerpt(GROUP + rest, clip(text, min(tokens, 500)))]
        return [Excerpt(GROUP, clip(text, tokens))]

    async def _skill(self, run: Run, name: str, tokens: int) -> str:
        if not name:
            return ""
        if not (self.skills and (skill := (await self.skills.current()).get(name))):
            problem = "there is no such skill"
        elif not await run.audience.may_see(SKILLS_LABEL):
            problem = f"skills are closed in {run.message.place.channel_id}; list it in skills.channels"
        else:
            try:
                text = run.mask(await asyncio.to_thread(skill.text)) or skill.description
                return SKILL.format(name=skill.name, text=clip(text, tokens))
            except BrokenSkill as error:
                problem = str(error)
        log.warning("The skill %s of an alert's route is left out: %s", name, problem)
        return NO_SKILL

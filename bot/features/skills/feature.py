"""The skills feature: the list in the prompt, `read_skill`, and a check for `ponder doctor`."""

from dataclasses import dataclass

from bot.core.findings import Check, Finding
from bot.features.skills.listing import list_skills
from bot.features.skills.reading import read_from
from bot.gate.tool_context import CallContext
from bot.runs.feature import Feature, PromptContext, Question
from bot.runs.run import Run
from bot.settings.skills import SKILLS_LABEL, SkillsSettings
from bot.skills.catalog import SkillCatalog
from ponderbot.definition import ToolError, tool
from tools.builtin.settings import READ_SKILL

SUBJECT = "Skills"
REMEDY = "Each skill is a folder under skills.path, with a SKILL.md whose front matter has a description."


def skills_feature(catalog: SkillCatalog | None, settings: SkillsSettings | None) -> Feature:
    return SkillReader(catalog, settings.prompt_tokens).feature() if catalog and settings else Feature()


@dataclass(frozen=True)
class SkillReader:
    catalog: SkillCatalog
    prompt_tokens: int

    def feature(self) -> Feature:
        @tool
        async def read_skill(name: str, context: CallContext, file: str = "") -> str:
            """Read a skill's instructions, or with `file` one of the files that they name."""
            # The operator wrote it to be followed, so it is not outside text. Its links may be opened.
            context.files.untrusted = False
            if not await context.run.audience.may_see(SKILLS_LABEL):
                raise ToolError("The skills cannot be used here.")
            context.restrict(SKILLS_LABEL)
            return await read_from(await self.catalog.current(), name, file)

        return Feature(
            standing_tools=[read_skill], context=self.context, checks=[Check(SUBJECT, self.check, REMEDY)]
        )

    async def context(self, run: Run, question: Question) -> PromptContext:
        if READ_SKILL in run.built_in_tools:
            skills = await self.catalog.current()
            if skills.by_name and await run.audience.may_see(SKILLS_LABEL):
                return PromptContext(notes=[list_skills(skills, question, self.prompt_tokens)])
        return PromptContext(idle_tools=[READ_SKILL])

    async def check(self) -> list[Finding]:
        skills = await self.catalog.current()
        findings = [Finding(SUBJECT, False, problem, REMEDY) for problem in skills.problems]
        if (count := len(skills.by_name)) or not findings:
            text = f"{count:,} in {self.catalog.folder}"
            findings.insert(0, Finding(SUBJECT, bool(count), text, "" if count else REMEDY))
        return findings

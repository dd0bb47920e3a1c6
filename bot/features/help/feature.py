"""Show what a person can do here, explain one command, and suggest one for a mistyped name."""

import re
from dataclasses import dataclass

from bot.core.i18n import _, localize, phrase
from bot.core.markdown import code, escape_markdown
from bot.features.help.examples import example_questions
from bot.intake.commands import UNKNOWN, CommandSpec, CommandTable
from bot.runs.feature import Command, Feature
from bot.runs.outcome import Outcome, failed
from bot.runs.run import Run
from bot.runs.tool_listing import describe_tool, list_tools
from ponderbot.definition import Tool
from tools.core.text import one_line, paragraphs, shorten, suggestion

OWN_COMMANDS_CHARACTERS = 1200
MAX_PARAMETERS = 15
COMMAND_SLASH = re.compile(r"(?<![^\s`])/(?=[a-z])(?!ponder\b)")
ONE_NAME = r"(?!(?i:me|us)$)\S*"  # `/ponder help me` is a question.


def help_feature(commands: CommandTable[CommandSpec]) -> Feature:
    about, handlers = phrase("Show what I can do, or explain one command"), Help(commands)
    usage = phrase("[NAME]")
    show = Command("help", about, usage, slashless_arguments=ONE_NAME, in_prompt=False, handler=handlers.help)
    return Feature(commands=[show, Command(UNKNOWN, counts_failures=False, handler=handlers.unknown)])


@dataclass(frozen=True)
class Help:
    commands: CommandTable[CommandSpec]

    async def help(self, run: Run, text: str) -> str:
        if len(words := text.split()) != 1:
            return self._overview(run)
        name, tools = words[0].lstrip("/!").lower(), {tool.name.lower(): tool for tool in run.tools}
        spec, tool = self.commands.typeable.get(name), tools.get(name)
        if spec or tool:
            return paragraphs(
                _explain_command(run, spec) if spec else "", _explain_tool(run, tool) if tool else ""
            )
        return escape_markdown(localize(self._no_such_command(run, name)))

    async def unknown(self, run: Run, word: str) -> Outcome:
        if (queued := run.journal.received.command) not in self.commands.specs:
            word = queued  # A later version queued this command, so `word` holds its arguments.
        return failed(self._no_such_command(run, word))

    def _offered(self, run: Run) -> list[CommandSpec]:
        here = run.asker.roles, run.message.place, run.platform.capabilities
        return [spec for spec in self.commands.typeable.values() if spec.is_offered(*here)]

    def _overview(self, run: Run) -> str:
        capabilities, sign = run.platform.capabilities, _sign(run)
        examples = "\n".join(f"- {escape_markdown(question)}" for question in example_questions(run))
        own, _is_whole = list_tools([tool for tool in run.tools if tool.ops], sign, OWN_COMMANDS_CHARACTERS)
        tips = [*capabilities.help_tips, *([capabilities.rating_tip] if run.takes_ratings else ())]
        return paragraphs(
            _("Ask me anything in your own words. For example:") if examples else _("Ask me anything."),
            examples,
            _("**Commands**"),
            "\n".join(f"- {_usage(run, spec)}" for spec in self._offered(run)),
            own and _("**Your team's commands**"),
            own,
            " ".join(map(localize, filter(None, tips))),
        )

    def _no_such_command(self, run: Run, word: str) -> str:
        """Say that there is no such command, and suggest only one that is harmless to run by mistake."""
        sign, reads = _sign(run), [tool for tool in run.tools if tool.effect == "read"]
        harmless = [spec.name for spec in self._offered(run) if not spec.destructive]
        hint = suggestion(word, [*harmless, *(tool.name for tool in reads if tool.ops)], sign)
        if any(tool.name == word for tool in run.tools):
            hint = suggestion(word, [word], f"{sign}run ")
        name = sign + shorten(word, 100)
        return phrase(
            "There is no command {name}.{hint} {sign}help lists them.", name=name, hint=hint, sign=sign
        )


def _sign(run: Run) -> str:
    return run.platform.capabilities.command_sign


def _as_typed_here(run: Run, text: str) -> str:
    """Translate a text, and write the commands that it names with this platform's sign."""
    return COMMAND_SLASH.sub(_sign(run), localize(text))


def _usage(run: Run, spec: CommandSpec) -> str:
    typed = f"{_sign(run)}{spec.name} {localize(spec.usage)}".strip()
    return f"{code(typed)}: {_as_typed_here(run, spec.description)}"


def _explain_command(run: Run, spec: CommandSpec) -> str:
    lacks_role = spec.role not in run.asker.roles
    return paragraphs(
        _usage(run, spec),
        _as_typed_here(run, spec.details),
        _("That needs the role {role}, which you do not hold here.", role=spec.role) if lacks_role else "",
    )


def _explain_tool(run: Run, tool: Tool) -> str:
    schemas = (tool.parameters.get("properties") or {}).items()
    described = [
        (name, it["description"]) for name, it in schemas if isinstance(it, dict) and it.get("description")
    ]
    lines = (
        f"- {code(shorten(name, 64))}: {escape_markdown(one_line(str(about), 120))}"
        for name, about in described[:MAX_PARAMETERS]
    )
    prefix = _sign(run) + ("" if tool.ops else "run ")
    return paragraphs(describe_tool(tool, prefix, 800, 800), "\n".join(lines))

"""`ponder eval` puts a file of questions to the bot, and reports how many it got right."""

import json
from collections.abc import Sequence
from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress

from adapters.cli.wiring import start, start_model, terminal_user
from adapters.terminal.platform import TerminalPlatform
from adapters.terminal.screen import Screen
from adapters.terminal.session import Session
from bot.app.connections import open_app
from bot.core.wording import call_text
from bot.features.evaluation.cases import CaseFileError, read_cases
from bot.features.evaluation.results import CaseResult, summary
from bot.features.evaluation.trial import as_dry_run, run_cases
from bot.features.history.index import SEARCH_HISTORY
from bot.journal.view import JournalView
from ponderbot.types import Json
from tools.core.text import one_line, suggestion


async def evaluate(file: Path, *, as_json: bool, local: bool, fresh: bool, user: str) -> int:
    """Return the exit status: 0 if every case was judged, 1 if some could not be, and 2 for a bad file."""
    screen = Screen(steps=False, replies=False)
    try:
        cases = read_cases(file)
    except CaseFileError as error:
        screen.say(str(error))
        return 2
    user = terminal_user(user)
    results: list[CaseResult] = []
    platform, config = TerminalPlatform(screen), start(quiet=True)
    platforms = {platform.name: platform}
    async with (
        start_model(config, screen, local=local) as loading,
        open_app(config, platforms, "required", local=loading, shared=False, adapt=as_dry_run) as app,
        app.working(),
    ):
        assert app.agent
        Session(app, platform, user).forbid_questions()
        model, tools = app.agent.model, app.features.tools
        if SEARCH_HISTORY not in app.features.own_names:
            tools.pop(SEARCH_HISTORY, None)  # A case must not find the answers of earlier cases and trials.

        async def ask(question: str) -> JournalView:
            # Each question gets a conversation of its own, and `/ask` keeps it from being read as a command.
            return await Session(app, platform, user).send(f"/ask {question}")

        # An unknown tool is only a warning, since one file may be used to compare two sets of tools.
        for name in sorted({call.tool for case in cases for call in case.calls or ()} - tools.keys()):
            screen.say(f"{file} expects calls to {name}, which is no tool here.{suggestion(name, tools)}")
        described = [
            (tool.name, tool.description, tool.parameters, tool.definition) for tool in tools.values()
        ]
        setup = f"{model} {user}", config.settings.model, config.settings.agent, described
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        hidden = not screen.aside.is_terminal
        with Progress(*columns, console=screen.aside, transient=True, disable=hidden) as progress:
            bar = progress.add_task("0 right", total=len(cases))
            async for result in run_cases(app.store, app.journals, cases, ask, setup, fresh=fresh):
                results.append(result)
                progress.update(bar, advance=1, description=f"{sum(bool(it.right) for it in results)} right")
                if not (result.right and result.judged):
                    screen.say(_describe_miss(result, cases[len(results) - 1].rejected))
        totals = summary(model, len(cases), results)
    screen.write(json.dumps(totals) if as_json else "\n".join(_summary_lines(totals)))
    if unscored := totals["unscored"]:
        screen.say(f'{unscored} of {len(cases)} were asked but not scored. Give each an "answer" or "calls".')
    if left := len(cases) - totals["judged"] - unscored:
        screen.say(f"{left} of {len(cases)} could not be judged. Run the command again to go on with those.")
    return 1 if left else 0


def _describe_miss(result: CaseResult, rejected: str | None) -> str:
    calls = ", ".join(call_text(call.tool, call.arguments) for call in result.calls)
    parts = result.question, calls, result.error or result.answer, rejected and f"Rated bad: {rejected}"
    shown = "".join(f"\n    {one_line(part, 200)}" for part in parts if part)
    return f"{'?' if result.right is None else '✗'} {result.id} (run {result.run}){shown}"


def _summary_lines(totals: Json) -> Sequence[str]:
    if not (judged := totals["judged"]):
        return ()
    usage = totals["usage"]
    steps, calls = totals["steps"] / judged, usage["model_calls"] / judged
    return (
        f"Model     {totals['model']}",
        f"Accuracy  {totals['accuracy']:.0%} ({totals['right']} of {judged})",
        f"Steps     {steps:.1f} a question, in {calls:.1f} model calls",
        f"Tokens    {usage['input_tokens']:,} in, {usage['output_tokens']:,} out",
        f"Time      {totals['seconds']:.1f} s, {totals['seconds'] / judged:.1f} s a question",
    )

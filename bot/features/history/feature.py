"""Offer `search_history` where there are earlier runs."""

from bot.access.people import People
from bot.features.history.archive import Archive
from bot.features.history.index import SEARCH_HISTORY
from bot.features.history.lookup import Lookup
from bot.gate.tool_context import CallContext
from bot.runs.feature import Feature, PromptContext, Question
from bot.runs.model import SharedModel
from bot.runs.run import Run
from ponderbot.definition import tool


def history_feature(archive: Archive, people: People, model: SharedModel) -> Feature:
    @tool(outside=False)
    async def search_history(context: CallContext, query: str = "", run: str = "") -> str:
        """Search past questions, alerts and commands. No query: this thread's timeline, with approvers."""
        context.trusted_links = False  # The model may have made up the links in its earlier answers.
        lookup = Lookup(archive, people, context, await archive.scope(context.run))
        if wanted := run.lower().split()[-1:]:
            return await lookup.read(wanted[0])
        if (query := query.strip()) in lookup.scope.runs:
            return await lookup.read(query)
        return await lookup.search(query) if query.strip("*") else await lookup.timeline()

    async def context(run: Run, question: Question) -> PromptContext:
        is_offered = SEARCH_HISTORY in run.tools_here and (
            await question.fetch(run, archive.has_runs) or await model.needs_steady_tools(run.journal)
        )
        return PromptContext(idle_tools=[] if is_offered else [SEARCH_HISTORY])

    return Feature(
        tools=[search_history], context=context, prefetch=[archive.has_runs], chores=[archive.maintain]
    )

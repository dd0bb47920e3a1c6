"""Offer `search_knowledge` and `read_document` to an audience that has something to search."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass

from bot.core.roles import KNOWLEDGE
from bot.core.steps import FIRST_SEARCH, Call, Observation, Turn
from bot.features.knowledge.lookup import find_documents
from bot.features.knowledge.passages import format_hit, hits_that_fit, is_on_topic
from bot.features.knowledge.scope import Scope, result_labels, scope_of
from bot.gate.tool_context import CallContext
from bot.knowledge.library import Library
from bot.knowledge.searcher import Searcher
from bot.runs.feature import Feature, PromptContext, Question
from bot.runs.model import SharedModel
from bot.runs.run import Run
from bot.settings.knowledge import KnowledgeSource
from ponderbot.definition import ToolError, tool
from tools.builtin.settings import KNOWLEDGE_TOOLS
from tools.core.text import one_line, paragraphs, shorten

SEARCH, READ = KNOWLEDGE_TOOLS
MAX_HITS, HITS_PER_DOCUMENT = 8, 3
SMALL_MODEL_HITS, SMALL_MODEL_TOKENS = 3, 1000  # More would distract such a model, and it reads slowly.
WINDOW_SHARE = 1 / 4  # A search's result takes at most this much of the model's window.
MAX_QUERY_CHARACTERS = 500  # This limits the search that is made for a small model.
MAX_NAMES_CHARACTERS = 400

SOURCES = (
    "The team's documents are in these sources: {}. Use search_knowledge before you answer anything that "
    "they may cover, and answer from what it finds."
)
DOUBT = (
    "Some of the team's documents are withheld here, because it could not be checked who can read this "
    "conversation: {}. If the question needs them, tell the user that, and why."
)
NO_SOURCES = "There are no documents to search here."
NOTHING = (
    "Nothing was found in the team's documents. If the question is about the team's own things, "
    "say that you found nothing, and do not guess."
)
INDEXING = "The first indexing of {} has not finished, so documents may be missing. Tell the user so."
NO_DOCUMENT = "There is no document with the id {!r}. search_knowledge gives each one's id in [brackets]."


@dataclass(frozen=True)
class Knowledge:
    sources: Mapping[str, KnowledgeSource]
    library: Library
    searcher: Searcher
    model: SharedModel
    result_characters: int
    synced: Callable[[], Awaitable[Collection[str]]]  # It names the sources whose first sync has ended.

    def feature(self) -> Feature:
        if not self.sources:
            return Feature()
        tools = [tool(seconds=120)(self.search_knowledge), tool(self.read_document)]
        return Feature(standing_tools=tools, context=self._context)

    async def _context(self, run: Run, question: Question) -> PromptContext:
        usable = run.built_in_tools.intersection(KNOWLEDGE_TOOLS)
        if not usable:
            return PromptContext()
        scope = await scope_of(run.audience, self.sources)
        doubts = [DOUBT.format(scope.doubt)] if scope.doubt else []
        if not scope.sources:
            return PromptContext(idle_tools=KNOWLEDGE_TOOLS, notes=doubts)
        if SEARCH not in usable:
            return PromptContext(notes=doubts)
        if not await self.model.agent_of(run.journal).is_small():
            names = one_line(", ".join(scope.sources), MAX_NAMES_CHARACTERS, whole_words=True)
            return PromptContext(notes=[SOURCES.format(names), *doubts])
        # An alert's or a webhook's question is always the same, and its subject is in the quote.
        subject = " ".join(question.nearby) if run.message.is_event else question.text
        query = one_line(subject, MAX_QUERY_CHARACTERS)
        calls = [Call(id=FIRST_SEARCH, tool=SEARCH, arguments={"query": query})] if query else []
        return PromptContext(first_calls=calls, idle_tools=[READ], notes=doubts)

    async def search_knowledge(self, query: str, context: CallContext) -> str:
        """Search the team's own documents. Each passage comes with its document's [id]."""
        run, scope = context.run, await self._scope(context)
        count, tokens = await self._room(context)
        hits = await self.searcher.search(query, scope.labels, count, per_document=HITS_PER_DOCUMENT)
        turn = run.journal.last(Turn)
        is_unasked = bool(turn and turn.calls[0].id == FIRST_SEARCH)
        if is_unasked and not (self.searcher.embedder or is_on_topic(hits, query)):
            hits = []
        notices = await self._notices(context, scope)
        hits = hits_that_fit(hits, self.result_characters - len(notices), tokens)
        if not hits:
            context.files.untrusted = False  # No document is quoted.
            return paragraphs(NOTHING, notices)
        for hit in hits:
            context.restrict(*result_labels(hit.labels))
            context.cite_document(
                hit.id, hit.title, hit.url, passage=f"{hit.title}\n{hit.heading}\n{hit.text}"
            )
        return paragraphs(*map(format_hit, hits), notices)

    async def read_document(self, id: str, context: CallContext, part: int = 1) -> str:
        """Read one of the team's documents, a part at a time."""
        scope, part = await self._scope(context), part or 1
        seen = [hit for it in context.run.journal.all(Observation) for hit in it.hits if hit.id]
        documents = await find_documents(self.library, scope, id, seen)
        if not documents:
            notices = await self._notices(context, scope)
            raise ToolError(paragraphs(NO_DOCUMENT.format(shorten(id, 200)), notices))
        context.restrict(*(label for it in documents for label in result_labels(it.labels)))
        if len(documents) > 1:
            raise ToolError(f"Several documents fit that id: {', '.join(it.id for it in documents)}.")
        (document,), parts = documents, documents[0].parts()
        if not 1 <= part <= len(parts):
            raise ToolError(f"{document.id} has parts 1 to {len(parts)}.")
        context.cite_document(document.id, document.title, document.url)
        return f"[{document.id}] {document.title} (part {part} of {len(parts)})\n{parts[part - 1].strip()}"

    async def _scope(self, context: CallContext) -> Scope:
        """Judge the audience anew, since a call can come long after the question."""
        scope = await scope_of(context.run.audience, self.sources)
        if not scope.sources:
            raise ToolError(DOUBT.format(scope.doubt) if scope.doubt else NO_SOURCES)
        return scope

    async def _room(self, context: CallContext) -> tuple[int, int]:
        """Return how many hits a search may give, and how many tokens."""
        if context.is_typed:
            return MAX_HITS, self.result_characters
        agent = self.model.agent_of(context.run.journal)
        tokens = int(await agent.context_tokens() * WINDOW_SHARE)
        if await agent.is_small():
            return SMALL_MODEL_HITS, min(tokens, SMALL_MODEL_TOKENS)
        return MAX_HITS, tokens

    async def _notices(self, context: CallContext, scope: Scope) -> str:
        """Say why the result may be incomplete."""
        unsynced = sorted({*scope.sources}.difference(await self.synced()))
        context.restrict(*(KNOWLEDGE + name for name in unsynced))
        names = one_line(", ".join(unsynced), MAX_NAMES_CHARACTERS)
        return paragraphs(names and INDEXING.format(names), scope.doubt and DOUBT.format(scope.doubt))

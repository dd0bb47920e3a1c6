"""The ToolContext that a call is given."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from bot.core.files import StoredFile
from bot.core.roles import combine_roles
from bot.core.steps import Observation, Source, Step, ToolModelUsage
from bot.files.preparing import clean_name, numbered_name
from bot.gate.call_files import CallFiles
from bot.journal.usage import UsageLedger
from bot.llm.errors import ModelError
from bot.runs.model import SharedModel
from bot.runs.run import Run
from ponderbot.definition import Tool, ToolError
from tools.core.file_context import FileContext
from tools.core.links import URL, find_urls, url_variants
from tools.core.text import fix_surrogates, one_line

MAX_PROGRESS_LINE = 200  # characters
MAX_ATTACHED_FILES = 50  # One call may attach this many.
MAX_ATTACHMENT_MEGABYTES = 120  # `attachments` holds all texts in memory at once.


@dataclass(frozen=True, kw_only=True)
class CallEnvironment:
    """What the gate and the tools need to know about how a run's calls came about."""

    offered: Sequence[Tool]
    time_zone: ZoneInfo
    peoples_words: Sequence[str]  # the question, the thread and earlier questions
    earlier_steps: Sequence[Step] = ()
    typed: bool = False  # A person wrote the call, and not the model.
    mistake: str = ""  # This is what was wrong with the arguments that they typed.
    untrusted_now: bool = False  # This run put outside text into the prompt.
    untrusted_earlier: bool = False  # The history or the summary holds outside text.
    report: Callable[[str, str], None] = lambda tool, text: None  # It shows a tool's progress.
    reserved_names: set[str] = field(default_factory=set)  # Calls of this run attach files under them.


@dataclass(eq=False, repr=False)
class CallContext(FileContext):
    """A feature's own tool can ask for this type in place of ToolContext, to get at the run."""

    _model: SharedModel
    _ledger: UsageLedger
    result_characters: int  # A longer result is saved as a file.
    run: Run
    _environment: CallEnvironment
    tool: Tool

    def __post_init__(self) -> None:
        self.files = CallFiles(self.run, self.tool)
        self._environment.report(self.tool.name, "")  # An earlier call's report no longer holds.
        self.sources: list[Source] = []
        self.hits: list[Source] = []
        self.attached: list[tuple[str, bytes | str]] = []  # The gate saves them when the call has ended.
        self.trusted_links = True  # The call has read no file in which the model could have written a link.

    @property
    def is_typed(self) -> bool:
        return self._environment.typed

    @property
    def asker(self) -> str:
        return self.run.asker.id

    @property
    def time_zone(self) -> ZoneInfo:
        return self._environment.time_zone

    @property
    def urls(self) -> Collection[str]:
        urls = {url for text in self._environment.peoples_words for url in find_urls(text, bare=True)}
        for step in (*self._environment.earlier_steps, *self.run.journal.steps):
            if (
                step.ok
                and step.trusted_links
                and (tool := self.run.all_tools.get(step.tool))
                and tool.untrusted
            ):
                # A tool that repeats its arguments must not vouch for a URL that the model made up.
                given = json.dumps(step.arguments, ensure_ascii=False) if tool.may_repeat_arguments else ""
                urls.update(url for url in find_urls(step.result) if not _repeats(url, given))
        cited = (each for seen in self.run.journal.all(Observation) for each in (*seen.sources, *seen.hits))
        return urls | {source.url for source in cited if source.url}

    def restrict(self, *labels: str) -> None:
        """Show this call's result, and the files made from it, only where these labels or roles hold."""
        self.files.role = combine_roles(self.files.role, *labels)

    async def attachments(self) -> Mapping[str, str]:
        files = [file for file in await self.files.list() if file.is_attachment and file.is_text]
        if (megabytes := sum(file.size for file in files) / 1e6) > MAX_ATTACHMENT_MEGABYTES:
            limit = f"one call can take {MAX_ATTACHMENT_MEGABYTES} MB"
            raise ToolError(f"This conversation's attachments have {megabytes:.0f} MB of text, and {limit}.")
        return {file.name: await self.read_text(file.name) for file in files}

    def attach(self, name: str, data: bytes | str) -> None:
        if not (isinstance(name, str) and isinstance(data, str | bytes | bytearray | memoryview)):
            raise TypeError(
                f"attach takes a name and bytes or text, not {type(name).__name__} and {type(data).__name__}"
            )
        if len(self.attached) >= MAX_ATTACHED_FILES:
            raise ToolError(f"One call can attach {MAX_ATTACHED_FILES} files at most.")
        self.attached.append((name, data if isinstance(data, str) else bytes(data)))

    def report_progress(self, text: str) -> None:
        line = one_line(self.run.mask(fix_surrogates(text)), MAX_PROGRESS_LINE)
        self._environment.report(self.tool.name, line)

    async def reserve_name(self, name: str) -> str:
        """Return a name that replaces neither a person's attachment nor another file that this run sends."""
        taken = {file.name for file in await self.run.files.list() if file.is_attachment}
        taken |= {file.name for seen in self.run.journal.all(Observation) for file in seen.files}
        name = numbered_name(clean_name(self.run.mask(name)), taken | self._environment.reserved_names)
        self._environment.reserved_names.add(name)
        return name

    async def text_sizes(self) -> Mapping[str, int]:
        return {file.name: file.size for file in await self.files.list() if file.is_text}

    async def open_text(self, name: str) -> StoredFile:
        file = await self.files.open(name)
        if not file.is_text:
            raise ToolError(f"{file.name} is not text, so it cannot be read. It has {file.size:,} bytes.")
        self.trusted_links &= file.is_attachment or file.trusted_links
        return file

    async def read_text(self, name: str) -> str:
        return await self.run.files.text(await self.open_text(name))

    async def write_file(self, name: str, content: str | bytes) -> str:
        return (await self.files.save(name, content)).name

    async def save_table(self, stem: str, csv: str, types: Sequence[str]) -> str:
        file = await self.files.save(await self.run.files.next_name(stem, "csv"), csv, types)
        if not file.tables:
            raise ToolError(" ".join([f"{file.name} has them as text only.", *file.notes]))
        return file.tables[0].name

    async def complete(self, prompt: str) -> str:
        if refusal := (await self._ledger.today(self.asker)).refusal(self.time_zone):
            raise ToolError(refusal)
        try:
            text, usage = await self._model.complete(self.run.mask(prompt), self.run.rank, self.run.journal)
        except ModelError as error:
            raise ToolError(str(error)) from None
        await self.run.journal.append(ToolModelUsage(usage=usage))
        return text

    def cite(self, title: str, url: str, *, read: bool = True) -> None:
        if URL.fullmatch(url) and self.run.mask(url) == url:
            source = Source(title=self.run.mask(fix_surrogates(title)), url=fix_surrogates(url))
            (self.sources if read else self.hits).append(source)

    def cite_document(self, id: str, title: str, url: str | None, passage: str = "") -> None:
        """Cite one of the team's documents. With a passage it is a hit, and counts only if it is used."""
        mask = self.run.mask
        link = url if url and URL.fullmatch(url) and mask(url) == url else ""
        source = Source(title=mask(title), url=link, id=mask(id), text=mask(passage))
        (self.hits if passage else self.sources).append(source)


def _repeats(url: str, arguments: str) -> bool:
    return "://" in arguments and any(
        form in arguments for form in (url.rstrip(".,;:!?)'"), *url_variants(url))
    )

"""One person's conversation in the terminal. It is to the terminal what a listener is to a chat."""

import asyncio
import shlex
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar
from uuid import uuid4

from adapters.terminal.input_history import InputHistory
from adapters.terminal.platform import MUTED, TerminalPlatform
from adapters.terminal.spec import TERMINAL
from bot.app.reply_files import files_to_send, sent_name
from bot.app.root import App
from bot.app.warm_up import warm_up
from bot.core.messages import Click, File, Message, Place
from bot.core.suspensions import ApprovalRequested, JobSuspended, QuestionAsked, Replying
from bot.features.memory.feature import is_forget_all
from bot.files.results import with_whole_results
from bot.intake.admission import REFUSED, run_id
from bot.journal.view import JournalView
from bot.runs.retrying import retry_id
from ponderbot.definition import Tool
from tools.builtin.settings import ASK_USER

T = TypeVar("T")
Confirm = Callable[[], Awaitable[tuple[bool, str]]]  # It says whether to approve, and if not, why.
SILENCE_SECONDS = 3
LEFT_TO_FINISH = "{0} has started, so it is left to finish. Another Ctrl-C exits and leaves it running."


class Session:
    def __init__(
        self, app: App, platform: TerminalPlatform, user: str, conversation: str | None = None
    ) -> None:
        self._app, self.screen, self._files = app, platform.screen, platform.files
        self.history = InputHistory(app.settings, app.mask, user)
        self.attached: list[File] = []  # They go with the next message.
        self.is_asking = False  # A run waits for the person's next message.
        self._place = Place(platform=TERMINAL, channel=user, private=True)
        self._conversation = f"{self._place.channel_id}:{conversation or uuid4().hex}"
        self._run = ""  # This is the run of the latest message.

    async def send(self, text: str, words: Sequence[str] = (), confirm: Confirm | None = None) -> JournalView:
        """Return when the run has ended, or waits for an answer or for an approval that nobody can give."""
        if not self.is_asking or text.lstrip().startswith(("/", "!")):
            self.screen.begin()
        files, self.attached = tuple(self.attached), []
        message = await self._submit(self._place, text=text, words=tuple(words), files=files)
        self._run = run_id(self._place.channel_id, message)
        journal = await self._wait_for(message) or await self._wait_for(message + REFUSED)
        if journal:  # The message may have resumed a run, or queued a question again.
            replying = journal.last(Replying) if journal.is_silent else None
            self._run = replying.run if replying else retry_id(journal.run)
            journal = await self._wait_for_run(self._run) or journal
            self._run = journal.run
        while (
            journal
            and not journal.is_finished
            and isinstance(journal.suspension, ApprovalRequested)
            and confirm
        ):
            approve, deny = self.screen.card.buttons
            is_approved, reason = await confirm()
            button = approve if is_approved else deny
            click = Click(action=button.action, value=button.value, message="", text=reason)
            await self._wait_for(await self._submit(self._place, click=click))
            journal = await self._wait_for_run(journal.run)
        if not journal:
            raise LookupError("The run was erased while it was going.")
        if self._app.features.commands[journal.received.command].is_question:
            self.is_asking = not journal.is_finished and isinstance(journal.suspension, QuestionAsked)
        if is_forget_all(journal.received):
            self.history.erase()  # No feature can do this, since the file is on this machine alone.
        return journal

    def attach(self, paths: Sequence[str]) -> None:
        """Add all of these to the next message, or none. Raises CannotAttach."""
        self.attached += self._files.attach(paths, self._app.settings.limits.file_megabytes)

    def forbid_questions(self) -> None:
        """Take `ask_user` away, since nobody is there to answer."""
        if ASK_USER not in self._app.features.own_names:
            self._app.features.tools.pop(ASK_USER, None)

    def has_command(self, name: str) -> bool:
        commands = self._app.features.commands
        return name in commands.typeable or name in commands.shortcuts

    async def offered(self) -> tuple[dict[str, str], dict[str, Tool]]:
        """Return the commands that this person may use, with their descriptions, and their tools."""
        app, place = self._app, self._place
        roles = (await app.people.sender_of(self._message(place))).roles
        listed = app.settings.channel(place.channel_id).tools
        here = (tool for name, tool in app.features.tools.items() if listed is None or name in listed)
        tools = {tool.name: tool for tool in here if tool.role in roles}
        specs = app.features.commands.typeable.values()
        offered = [it for it in specs if it.is_offered(roles, place, TerminalPlatform.capabilities)]
        own = {name: tool.description for name, tool in tools.items() if tool.ops}
        return {spec.name: spec.description for spec in offered} | own, tools

    async def with_whole_results(self, journal: JournalView) -> JournalView:
        return await with_whole_results(self._app.files, journal)

    def name_unsaved_files(self, journal: JournalView) -> None:
        stored_names = {sent_name(file): file.name for file in files_to_send(journal)}
        for path, file in journal.files:
            if not (path or file.failure):
                command = self._fetch_command(stored_names.get(file.name, file.name))
                remedy = f"To get it now: {command}" if command else "Pass it to get a reply's files."
                self.screen.say(
                    f"{file.name} ({file.size:,} bytes) was not saved: there is no --output. {remedy}"
                )

    def _fetch_command(self, name: str) -> str | None:
        """Return the shell command that saves one of this conversation's files, if a tool can send it."""
        if "send_file" not in self._app.features.tools:
            return None
        conversation = self._conversation.removeprefix(f"{self._place.channel_id}:")
        options = ["--user", self._place.channel, "--conversation", conversation, "--output", "."]
        return shlex.join(["ponder", "ask", *options, f"/run send_file {name}"])

    async def stop(self) -> None:
        """Cancel the run's background job and send /stop, whose own reply is not shown."""
        jobs, journal = self._app.jobs, await self._app.journals.read(self._run)
        if own := [it for it in await jobs.open() if it.request.run == self._run and it.request.background]:
            await jobs.cancel(own[0], self._place.channel_id)
        elif journal and (call := journal.uninterruptible_call):
            self.screen.say(LEFT_TO_FINISH.format(call.tool))
        await self._wait_for(
            await self._submit(self._place.model_copy(update={"handle": MUTED}), text="/stop")
        )

    async def warm_up(self) -> None:
        """Have a local model read the start of the prompt that this person's question will get."""
        await warm_up(self._app, self._message(self._place))

    def _message(self, place: Place, **content: Any) -> Message:
        who = {"sender": place.channel_id, "place": place, "conversation": self._conversation}
        return Message(id=uuid4().hex, sent_at=time.time(), **who, **content)

    async def _submit(self, place: Place, **content: Any) -> str:
        message = self._message(place, **content)
        await self._from_redis(self._app.intake.submit(message))
        return message.id

    async def _wait_for(self, message: str) -> JournalView | None:
        return await self._wait_for_run(run_id(self._place.channel_id, message))

    async def _wait_for_run(self, run: str) -> JournalView | None:
        while True:
            while await self._from_redis(self._app.queue.lanes.holds(run)):
                await asyncio.sleep(0.02)
            journal = await self._app.journals.read(run)
            has_job = journal and not journal.is_finished and isinstance(journal.suspension, JobSuspended)
            if not (has_job or await self._app.queue.lanes.holds(run)):  # Its job may just have woken it.
                self.screen.settle()
                return journal
            await asyncio.sleep(0.2)

    async def _from_redis(self, reply: Awaitable[T]) -> T:
        """Say so if Redis is away. The store waits for it, which would look like a slow model."""
        text = "Redis does not answer. Waiting for it…"
        notice = asyncio.get_running_loop().call_later(SILENCE_SECONDS, self.screen.say, text)
        try:
            return await reply
        finally:
            notice.cancel()

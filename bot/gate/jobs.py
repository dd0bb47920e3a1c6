"""Carry out a call as a job: wait for its lock, start its supervisor, and fetch its result."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from bot.core.entries import ToolStarted
from bot.core.i18n import current_language, join_phrases, phrase
from bot.core.steps import Call, CallOutcome, Observation
from bot.core.suspensions import BoundCall, JobSuspended
from bot.core.wording import unknown_outcome
from bot.gate.auditing import CallRefused
from bot.gate.binding import bind
from bot.gate.execution import observation_of, program_variables
from bot.gate.tool_context import CallContext
from bot.jobs.job import START_SECONDS, Job, JobRequest
from bot.jobs.launching import Assignment, launch
from bot.jobs.storage import Jobs, job_id
from bot.runs.run import Run
from bot.settings.schema import Settings
from ponderbot.context import ToolContext
from ponderbot.definition import Tool, ToolError
from ponderbot.types import Json
from tools.ops.commands import DeclaredCommand, job_command
from tools.ops.templates import fill

MAX_OPEN_JOBS = 50
POLL_SECONDS = 0.2
LOOK_AGAIN_SECONDS = 3600  # A run looks after this long even if nothing wakes it, since its job may be gone.
OFF_RECORD = phrase("Its job is no longer on record.")

ContextFor = Callable[[Tool], CallContext]


@dataclass(frozen=True)
class JobCalls:
    jobs: Jobs
    queue: str  # the prefix of this process's queue
    settings: Settings

    async def needs_no_checks(self, run: Run, call: Call) -> bool:
        """Tell whether the call is a job that has started or ended. One that only waited is checked again."""
        if run.journal.last(ToolStarted, call=call.id, job=True):
            return True
        job = await self.find(run, call) if run.journal.last(JobSuspended, call=call.id) else None
        return bool(job and job.outcome)

    async def find(self, run: Run, call: Call) -> Job | None:
        return await self.jobs.get(job_id(run.id, call.id))

    async def take_turn(self, run: Run, call: Call, tool: Tool, command: DeclaredCommand) -> bool:
        """Put the job in line. Return True if it may start, or else suspend the run. Raises CallRefused."""
        if not (job := await self.find(run, call)):
            if len(await self.jobs.open()) >= MAX_OPEN_JOBS:
                text = phrase(
                    "{limit} jobs are running or waiting, which is the limit. /jobs lists them.",
                    limit=MAX_OPEN_JOBS,
                )
                raise CallRefused(text, "too many jobs")
            await self.jobs.add(self._request(run, call, tool, command))
            job = await self.find(run, call)
        if job and not job.waits_for:
            return True
        await self._suspend(run, call, bound=bind(call, tool))
        return False

    async def start(self, run: Run, call: Call, command: DeclaredCommand, context_for: ContextFor) -> None:
        if (job := await self.find(run, call)) and not job.outcome:
            started = ToolStarted(call=call.id, write=job.request.write, job=True)
            await run.journal.append(started, self.jobs.launched_command(job.id))
            await self._launch(run, call, job, command)
        await self._wait(run, call, context_for)

    async def follow(self, run: Run, call: Call, context_for: ContextFor) -> None:
        """Go on with a job. If its worker was lost before a supervisor had it, start another supervisor."""
        job, tool = await self.find(run, call), run.all_tools.get(call.tool)
        is_due = time.time() < _start_by(run, call) and job and not (job.started or job.outcome)
        command = tool and job_command(tool)
        if is_due and job and tool and command and bind(call, tool).definition == job.request.definition:
            validated = call.model_copy(update={"arguments": tool.validate(call.arguments)})
            await self._launch(run, validated, job, command)
        await self._wait(run, call, context_for)

    async def _wait(self, run: Run, call: Call, context_for: ContextFor) -> None:
        """Wait for the job's result. For a background job, suspend the run instead."""
        while (job := await self.find(run, call)) and not job.outcome:
            if job.request.background:
                return await self._suspend(run, call, seconds=job.request.timeout_seconds)
            await asyncio.sleep(POLL_SECONDS)
            await run.journal.lease.write()  # A worker that has handed the run over stops here.
        return await self.collect(run, call, context_for)

    async def collect(self, run: Run, call: Call, context_for: ContextFor) -> None:
        """Record what has become of the job. Whoever ends a job audits that, so this does not."""
        if not (job := await self.find(run, call)) or not job.outcome:
            text = _still_running(job) if job else unknown_outcome(OFF_RECORD)
            return await run.journal.append(Observation(call=call.id, result=text, outcome="unknown"))
        request = job.request
        context = context_for(tool := _tool_as_it_was(request))
        outcome, result = _result(job, await self.jobs.output(job.id), is_typed=context.is_typed)
        is_log_sent = request.background and job.started and not run.journal.typed_step
        if is_log_sent and len(result) <= context.result_characters:  # A longer result is saved anyway.
            context.attach(f"{tool.name}.log", result)
        seen = await observation_of(call, context, outcome, result, job.seconds(time.time()))
        files = (seen.saved_file,) if is_log_sent and seen.saved_file and not seen.files else seen.files
        changes = {"files": files, "in_background": request.background}
        return await run.journal.append(seen.model_copy(update=changes))

    async def _launch(self, run: Run, call: Call, job: Job, command: DeclaredCommand) -> None:
        server = self.settings.server
        assignment = Assignment(
            request=job.request,
            command=command.settings,
            values=call.arguments,
            variables=program_variables(run, call),
            folder=command.folder,
            mask=run.mask,
            redis_url=server.redis_url.get_secret_value() if server.redis_url else None,
            data_dir=server.data_dir,
            audit_keep=self.settings.audit.keep,
            start_by=_start_by(run, call),
        )
        try:
            await launch(assignment)
        except ToolError as error:
            await self.jobs.end_unstarted(job.model_copy(update={"launched": True}), "failed", str(error))

    def _request(self, run: Run, call: Call, tool: Tool, command: DeclaredCommand) -> JobRequest:
        return JobRequest(
            run=run.id,
            call=call.id,
            queue=self.queue,
            tool=tool.name,
            arguments=run.mask.within(call.arguments),
            asker=run.asker.id,
            name=run.asker.name,
            place=run.message.place.model_copy(update={"handle": None}),
            language=current_language.get(),
            role=tool.role,
            background=command.settings.background,
            write=tool.effect == "write",
            untrusted=tool.untrusted,
            lock=run.mask(fill(command.settings.lock or "", call.arguments)),
            asked=time.time(),
            conversation=run.message.conversation,
            timeout_seconds=command.settings.timeout_seconds,
            definition=bind(call, tool).definition,
        )

    async def _suspend(
        self, run: Run, call: Call, *, bound: BoundCall | None = None, seconds: float = 0
    ) -> None:
        """Wait for the lock with the call that is `bound`, or else for a job that may take these seconds."""
        journal, expires = run.journal, time.time() + seconds + LOOK_AGAIN_SECONDS
        await journal.append(
            JobSuspended(
                round=journal.round, call=call.id, expires=expires, has_started=not bound, bound=bound
            )
        )


def _start_by(run: Run, call: Call) -> float:
    started = run.journal.last(ToolStarted, call=call.id)
    return started.at + START_SECONDS if started else 0


def _tool_as_it_was(request: JobRequest) -> Tool:
    """Return what a result takes from its tool, which the settings may have changed or lost meanwhile."""

    async def run(arguments: Json, context: ToolContext) -> str:
        raise ToolError("A job is never run again.")

    return Tool(
        name=request.tool,
        description="",
        parameters={},
        validate=dict,
        run=run,
        role=request.role,
        untrusted=request.untrusted,
    )


def _result(job: Job, output: str, *, is_typed: bool) -> tuple[CallOutcome, str]:
    if job.outcome == "cancelled":  # Unlike a failed write, a denied one cannot be repeated in this run.
        return "denied", join_phrases("\n", [_cancelled(job, is_typed), output.rstrip()])
    return job.outcome or "failed", output


def _still_running(job: Job) -> str:
    return phrase(
        "The run ended while job {id} was still going. /jobs lists it, and the audit log gets its outcome.",
        id=job.id,
    )


def _cancelled(job: Job, is_typed: bool) -> str:
    who = job.canceller
    late = phrase("Cancelled by {who} while it ran, so it may have done part of its work.", who=who)
    how = late if job.started else phrase("Cancelled by {who} before it started.", who=who)
    return (
        how if is_typed else join_phrases(" ", [how, phrase("Do not start it again unless somebody asks.")])
    )

"""Tell the model of its conversation's open jobs, which the history gets only when their runs end."""

from bot.agent.quoting import quote_untrusted
from bot.core.i18n import ENGLISH, using_language
from bot.core.wording import call_text
from bot.features.jobs.cards import status_text
from bot.jobs.job import Job, JobRequest
from bot.runs.feature import PromptContext, Question, Read
from bot.runs.run import Run
from tools.core.text import shorten

MAX_JOBS = 5
OPEN_JOBS = (
    "These jobs were asked for earlier in this chat and have not ended, so do not start them again. "
    "Each gets a reply of its own when it ends. You cannot cancel one, but its card has a Cancel button."
)


async def open_jobs(read: Read[list[Job]], run: Run, question: Question) -> PromptContext:
    here = [job for job in await question.fetch(run, read) if _is_here(run, job.request)]
    described = [_describe(run, job) for job in here if job.request.run != run.id][-MAX_JOBS:]
    return PromptContext(notes=[run.mask("\n".join([OPEN_JOBS, *described]))] if described else [])


def _is_here(run: Run, request: JobRequest) -> bool:
    """Tell whether a job is of this conversation, or has its card in this shared thread or topic."""
    here, there = run.message.place, request.place
    is_shared = not here.private and (here.channel_id, here.thread) == (there.channel_id, there.thread)
    return is_shared or request.conversation == run.message.conversation


def _describe(run: Run, job: Job) -> str:
    """Describe a job. Its last lines are left out if the asker lacks their role, or they are untrusted."""
    request = job.request
    with using_language(ENGLISH):
        line = f"- {shorten(call_text(request.tool, request.arguments), 300)}: {status_text(job)}"
    if job.last_lines and request.role in run.asker.roles and not request.untrusted:
        return f"{line}\n{quote_untrusted('its last lines', job.last_lines)}"
    return line

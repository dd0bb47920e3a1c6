"""Make a finished run's reply. Only the journal is used, so another worker would make the same one."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.app.reply_files import files_to_send, receipt_note, send_files
from bot.app.reply_text import ReplyText, answer_text, output_text, whole_output
from bot.core.entries import Ended, ToolStarted
from bot.core.files import StoredFile
from bot.core.i18n import _, localize, phrase
from bot.core.markdown import code, escape_markdown, link
from bot.core.platform import PlatformError
from bot.core.reply import Button, Mention, Reply
from bot.core.retry import retry
from bot.core.steps import Observation, Source, Step
from bot.core.suspensions import ApprovalDecided, JobSuspended
from bot.core.wording import call_text, verdict_text
from bot.delivery.slots import reply_name
from bot.delivery.stopping import deliver_unless_stopped
from bot.delivery.uploads import TRIES
from bot.intake.commands import CommandSpec
from bot.journal.cancellations import Cancellations
from bot.journal.ratings import can_be_rated
from bot.journal.view import JournalView
from bot.rendering.blocks import plain_text
from bot.rendering.markdown import parse
from bot.runs.run import Run
from tools.core.text import fix_surrogates, paragraphs, shorten

ONE_MESSAGE = 3500  # A text of up to this many characters is out before anybody could stop it.
STOPPED = phrase("Stopped. I will send no more of this reply.")
MAX_SOURCES = 30
NO_PAGE_READ = phrase("Sources: search results only; no page was opened.")


async def send_reply(run: Run, command: CommandSpec, cancellations: Cancellations) -> None:
    """Send whatever has not been sent of the reply."""
    journal, message, typed = run.journal, run.message, run.journal.typed_step
    ended = list(journal.all(Ended))[-1]
    name, result, notes = reply_name(journal.round - 1), ended.result, _notes(run, ended)
    files = files_to_send(journal)
    if not (result.answer or result.error or notes or files or (typed and journal.last(ToolStarted))):
        return
    if command.is_personal and message.from_slash_command and not message.place.private:
        await _send_privately(run, result.answer)
        return
    reply, text = await _typed_reply(run, command, ended, typed) if typed else _reply(run, command, ended)
    is_awaited = message.firing and message.firing.notifies and not message.place.private
    if is_awaited or (journal.last(JobSuspended) and not message.anonymous):  # Its asker may have left.
        reply = replace(reply, mentions=[Mention(message.sender, run.asker.name)])
    deliver = partial(_deliver, run, name, reply, text, files)
    is_long = files or text.file_name or len(reply.text) > ONE_MESSAGE
    if not is_long or result.status == "stopped":
        await deliver()
    elif not await deliver_unless_stopped(journal, cancellations, deliver):
        notes = _notes(run, ended, is_cut=True)
        await run.sender.deliver(
            f"{name}-stopped", message.place, Reply(paragraphs(localize(STOPPED), *notes))
        )


async def _send_privately(run: Run, markdown: str) -> None:
    """Answer the asker alone. The platform makes a file of a long text, and may refuse that."""
    message, platform, is_long = run.message, run.platform, len(markdown) > ONE_MESSAGE
    text = plain_text(await asyncio.to_thread(parse, markdown) if is_long else parse(markdown))
    try:
        await retry(lambda: platform.send_private(message, message.text, text), TRIES if is_long else None)
    except PlatformError as error:
        note = _("I could not send you all of this: {error}. Ask me in a direct message.", error=error)
        with suppress(PlatformError):
            await retry(lambda: platform.send_ephemeral(message, paragraphs(note, text)))


async def _deliver(run: Run, name: str, reply: Reply, text: ReplyText, files: list[StoredFile]) -> None:
    """Send the text, the file that has the whole of it, the other files, and a word on any that failed."""
    place, sender = run.message.place, run.sender
    await sender.deliver(name, place, reply)
    if text.file_name and not run.platform.capabilities.shows_any_length:
        receipt = await sender.files.send(f"{name}-file", text.file_name, partial(_encode, text.whole))
        if note := receipt_note(receipt):
            rest = text.fallback if receipt.failure else ""
            await sender.deliver(f"{name}-rest", place, Reply(paragraphs(note, rest)))
    if note := await send_files(run, name, files):
        await sender.deliver(f"{name}-unsent", place, Reply(note, aside=True))


async def _encode(text: str) -> bytes:
    return fix_surrogates(text).encode()


def _reply(run: Run, command: CommandSpec, ended: Ended) -> tuple[Reply, ReplyText]:
    result = ended.result
    is_whole = run.platform.capabilities.shows_any_length
    answer = localize(result.answer)
    text = ReplyText(answer) if is_whole else answer_text(answer)
    error = escape_markdown(localize(result.error or ""))
    markdown = paragraphs(
        _heading(run, command), text.shown, error, *_notes(run, ended), _sources(run.journal)
    )
    button = Button(_("Full trace"), "trace", run.id)
    buttons = [Button(_("Continue"), "continue", run.id, "primary")] if run.journal.can_continue else []
    if command.uses_model and run.journal.can_retry:
        buttons.append(Button(_("Retry"), "retry", run.id))
    reply = Reply(
        markdown, buttons=buttons, full_trace=button, error=result.error, by_model=command.uses_model
    )
    if run.takes_ratings and can_be_rated(run.journal):
        reply = replace(reply, rated_run=run.id)
    return run.with_trace(reply), text


async def _typed_reply(run: Run, command: CommandSpec, ended: Ended, step: Step) -> tuple[Reply, ReplyText]:
    whole, error = await whole_output(run, step), ended.result.error
    text = output_text(step, localize(whole), has_started=bool(run.journal.last(ToolStarted)))
    is_repeated = error == step.result
    texts = text.shown, "" if is_repeated else escape_markdown(localize(error or ""))
    notes = (escape_markdown(localize(note)) for note in ended.notes)
    markdown = paragraphs(_heading(run, command), *texts, *notes, _sources(run.journal))
    return Reply(markdown, error=whole if is_repeated else error, output=whole if step.ok else ""), text


def _heading(run: Run, command: CommandSpec) -> str:
    """Quote what is being answered, where nobody can see it otherwise or it was typed long ago."""
    message = run.message
    if (about := message.about) and about.thread:
        return "> " + _link(
            Source(title=_("The thread"), url=run.platform.link_to(about.channel_id, about.thread))
        )
    is_late = run.journal.last(JobSuspended) and run.journal.typed_step
    if message.origin != "schedule" and not (is_late or (message.from_slash_command and command.is_task)):
        return ""
    if message.firing and not message.text:
        return ""
    who = _("Scheduled by {name}", name=run.asker.name) if message.origin == "schedule" else run.asker.name
    asked = shorten(run.mask(" ".join(message.text.split())), 300)
    return f"> {escape_markdown(who)}: {escape_markdown(asked)}"


def _notes(run: Run, ended: Ended, *, is_cut: bool = False) -> list[str]:
    """Return what the asker must learn, whether or not the model chose to say it."""
    journal, notes = run.journal, list(ended.notes)
    writes = {started.call for started in journal.all(ToolStarted) if started.write}
    for call, step in journal.calls_with_steps:
        shown = shorten(call_text(step.tool, step.arguments), 200)
        if step.outcome == "unknown":
            notes.append(_("The outcome of {call} is unknown: check before trying it again.", call=shown))
        elif step.ok and (tool := run.all_tools.get(step.tool)) and tool.result_is_shown:
            notes.append(step.result)
        elif call.id in writes and (is_cut or ended.result.status != "answered"):
            done = _("{call} had started, and is done.", call=shown)
            notes.append(done if step.ok else _("{call} had started, and failed.", call=shown))
        elif _failed_for_good(run, step):
            notes.append(_("{call} did not take effect.", call=shown))
        elif step.outcome == "refused" and _was_approved(journal, call.id):
            notes.append(_("{call} was approved, but not run.", call=shown))
    notes += (f"{localize(verdict_text(it))}." for it in journal.all(ApprovalDecided) if it.reason)
    return [escape_markdown(localize(note)) for note in notes]


def _was_approved(journal: JournalView, call: str) -> bool:
    request = journal.approval_of(call)
    return bool(request and journal.last(ApprovalDecided, round=request.round, verdict="approved"))


def _failed_for_good(run: Run, step: Step) -> bool:
    """Say whether the last call of a lasting write, such as `schedule`, failed, which is easy to miss."""
    if step.ok or not (tool := run.all_tools.get(step.tool)) or not tool.is_lasting:
        return False
    return step == [it for it in run.journal.steps if it.tool == step.tool][-1]


def _sources(journal: JournalView) -> str:
    if sources := journal.sources:
        left_out = len(sources) - MAX_SOURCES
        more = [_("and {count:,} more", count=left_out)] if left_out > 0 else []
        return _("Sources: {links}", links=" · ".join([*map(_link, sources[:MAX_SOURCES]), *more]))
    has_answer = not journal.typed_step and journal.result and journal.result.answer
    has_pages = any(not hit.id for seen in journal.all(Observation) for hit in seen.hits)
    return localize(NO_PAGE_READ) if has_answer and has_pages else ""


def _link(source: Source) -> str:
    title = shorten(" ".join(source.title.split()) or source.url or source.id, 80)
    if not source.url:  # As code, a name such as leave.md cannot pass for a site.
        return f"{escape_markdown(title)} ({code(shorten(source.id, 200))})"
    return link(title, source.url)

"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import io
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from adapters.cli.groups import audit_app, knowledge_app
from adapters.cli.options import Conversation, Debug, Files, Json, Knowledge, Local, Output, User, Verbose
from adapters.cli.running import run_and_exit
from adapters.cli.tool_words import RunCommand
from adapters.common.extras import hide_extras

app = typer.Typer(
    help="Ponder: a self-hosted agent for Slack, Telegram and the terminal.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They would print local variables, secrets among them.
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(audit_app, name="audit")
app.add_typer(knowledge_app, name="knowledge")


def _paths(files: list[str] | None, *, reads_input: bool = False) -> list[str]:
    if reads_input and "-" in (files or ()):
        raise typer.BadParameter("Standard input cannot hold both the question and a file.")
    return [*dict.fromkeys(files or ())]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("ponderbot"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    # By default the collector scans all that was imported, and every live run, again and again.
    gc.set_threshold(20_000, 10, 10)
    hide_extras()  # Reading the settings reveals them.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The locale may lack some of an answer's characters.


@app.command()
def init() -> None:
    """Set up the model, Slack and Telegram, by questions."""
    from adapters.cli import init

    run_and_exit(init.init())


@app.command()
def doctor(
    timeout: Annotated[int, Option(min=1, metavar="SECONDS", help="The time limit of each check.")] = 60,
) -> None:
    """Check the whole set-up. Exits with 1 if anything fails."""
    from adapters.cli import doctor

    run_and_exit(doctor.doctor(timeout))


@app.command()
def chat(
    user: User = None,
    conversation: Conversation = None,
    local: Local = False,
    verbose: Verbose = False,
    debug: Debug = False,
    files: Files = None,
    output: Output = None,
    knowledge: Knowledge = None,
) -> None:
    """Talk in the terminal."""
    from adapters.cli import chat, talk

    options = talk.Options(
        user, conversation, local, verbose=verbose, debug=debug, output=output, knowledge=knowledge or ()
    )
    run_and_exit(chat.chat(_paths(files, reads_input=True), options))


@app.command()
def web(
    user: User = None,
    local: Local = False,
    port: Annotated[int, Option(min=1, max=65535, metavar="NUMBER", help="The port on 127.0.0.1.")] = 7663,
    link: Annotated[bool, Option("--link", help="Only print another sign-in link.")] = False,
    debug: Debug = False,
    knowledge: Knowledge = None,
) -> None:
    """Talk in a browser on this machine."""
    from adapters.cli import talk, web

    options = talk.Options(user, local=local, debug=debug, knowledge=knowledge or ())
    run_and_exit(web.print_link(user, port) if link else web.web(options, port))


@app.command()
def ask(
    question: Annotated[
        list[str] | None, Argument(help="The question; - reads it from standard input.")
    ] = None,
    as_json: Json = False,
    user: User = None,
    conversation: Conversation = None,
    local: Local = False,
    verbose: Verbose = False,
    debug: Debug = False,
    files: Files = None,
    output: Output = None,
    knowledge: Knowledge = None,
) -> None:
    """Ask one question. Exits with 0 if it is answered."""
    from adapters.cli import ask, talk
    from ponderbot.text import decode

    paths = _paths(files, reads_input=question == ["-"])
    text = decode(sys.stdin.buffer.read()) if question == ["-"] else " ".join(question or ())
    if not (text.strip() or paths):
        raise typer.BadParameter("The question is empty.")
    options = talk.Options(user, conversation, local, as_json, verbose, debug, output, knowledge or ())
    run_and_exit(ask.ask(text, paths, options))


@app.command(
    cls=RunCommand, context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
def run(
    tool: str,
    arguments: Annotated[list[str] | None, Argument(help="Positional, or name=value.")] = None,
    as_json: Json = False,
    yes: Annotated[bool, Option("--yes", help="Give your own confirmation.")] = False,
    user: User = None,
    files: Files = None,
    output: Output = None,
) -> None:
    """Run one tool, with no model. Exits with 1 if it is refused or fails.

    --file and --output go before TOOL. After it they are words for the tool.
    """
    from adapters.cli import ask, talk

    options = talk.Options(user, as_json=as_json, output=output)
    run_and_exit(ask.run_tool(tool, arguments or [], _paths(files), options, yes=yes))


@app.command()
def tools(user: User = None) -> None:
    """List the tools that you may run."""
    from adapters.cli import ask, talk

    run_and_exit(ask.list_tools(talk.Options(user)))


@app.command("eval")
def evaluate(
    file: Annotated[Path, Argument(help="JSON lines, each a question with its answer or calls.")],
    as_json: Json = False,
    local: Local = False,
    fresh: Annotated[bool, Option("--fresh", help="Start again instead of resuming.")] = False,
    user: Annotated[str, Option(metavar="NAME", help="Ask with the roles of terminal:NAME.")] = "eval",
) -> None:
    """Measure how many questions the model gets right. Runs no write."""
    from adapters.cli import evaluate

    run_and_exit(evaluate.evaluate(file, as_json=as_json, local=local, fresh=fresh, user=user))


@app.command()
def serve(
    no_worker: Annotated[bool, Option("--no-worker", help="Only take messages in.")] = False,
    debug: Debug = False,
) -> None:
    """Listen on every platform that has a token, and work."""
    from adapters.cli import serve

    run_and_exit(serve.serve(listen=True, work=not no_worker, debug=debug))


@app.command()
def worker(debug: Debug = False) -> None:
    """Work without listening. Start as many as you like."""
    from adapters.cli import serve

    run_and_exit(serve.serve(listen=False, work=True, debug=debug))


@app.command()
def reload(
    timeout: Annotated[int, Option(min=1, metavar="SECONDS", help="How long to wait for the results.")] = 60,
) -> None:
    """Have every process read its settings again.

    Exits with 1 or 2 after a mistake, and with 3 if a change needs a restart.
    """
    from adapters.cli import reload

    run_and_exit(reload.reload(timeout))


RunStatus = Literal["answered", "failed", "limit", "stopped", "waiting", "unfinished"]


@app.command()
def trace(
    run: Annotated[str | None, Argument(help="A run's id, or the start of it.")] = None,
    file: Annotated[Path | None, Argument(help="For --html. Default: standard output.")] = None,
    html: Annotated[bool, Option("--html", help="Write a page with a timeline.")] = False,
    as_json: Json = False,
    private: Annotated[bool, Option("--private", help="Show private chats too. This is audited.")] = False,
    limit: Annotated[int, Option(min=1, help="How many runs to list.")] = 20,
    person: Annotated[str, Option(help="List only this person's runs, such as slack:U123.")] = "",
    place: Annotated[str, Option(help="List only the runs there, such as slack:C123.")] = "",
    status: Annotated[RunStatus | None, Option(help="List only the runs with this status.")] = None,
    tool: Annotated[str, Option(help="List only the runs that called this tool.")] = "",
    rating: Annotated[
        Literal["any", "good", "bad"] | None, Option(help="List only the runs rated so.")
    ] = None,
) -> None:
    """List recent runs, or show one."""
    if (html and (not run or as_json)) or (file and not html):
        raise typer.BadParameter("A page is written by: ponder trace RUN --html [FILE]")
    from adapters.cli import trace
    from bot.journal.run_index import RunFilter

    wanted = RunFilter(person, place, status or "", tool, rating or "")
    page = (file or Path("-")) if html else None
    run_and_exit(trace.trace(run or None, wanted, html=page, in_json=as_json, private=private, limit=limit))


@app.command()
def feedback(
    rating: Annotated[Literal["any", "good", "bad"], Option(help="Only answers with this rating.")] = "any",
    as_json: Json = False,
    limit: Annotated[int, Option(min=1, help="How many answers to list.")] = 50,
    eval_file: Annotated[
        Path | None, Option("--eval", metavar="FILE", help="Write all badly rated questions for ponder eval.")
    ] = None,
) -> None:
    """List the answers that people have rated."""
    if eval_file and (as_json or rating == "good"):
        raise typer.BadParameter("--eval writes the badly rated questions, and lists nothing.")
    from adapters.cli import feedback

    run_and_exit(feedback.feedback(rating, as_json=as_json, limit=limit, eval_file=eval_file))


@app.command()
def usage(
    since: Annotated[str, Option(metavar="PERIOD", help="Such as 30d, or a first day: 2026-03-01.")] = "7d",
    by: Annotated[Literal["person", "channel", "model", "day"], Option(help="What a row is.")] = "person",
    as_json: Json = False,
) -> None:
    """Show the tokens that were used, and their cost."""
    from adapters.cli import usage

    run_and_exit(usage.usage(since, by, as_json=as_json))


@app.command()
def export(
    file: Annotated[Path, Argument(help="Where to write; - is standard output.")] = Path("-"),
    person: Annotated[str | None, Option(metavar="ID", help="Only this person's data.")] = None,
) -> None:
    """Write out all that is stored, or one person's data."""
    from adapters.cli import transfer

    run_and_exit(transfer.export(file, person))


@app.command("import")
def import_(
    file: Annotated[Path, Argument(help="An export; - is standard input.")],
    replace: Annotated[bool, Option("--replace", help="Overwrite keys that hold different data.")] = False,
) -> None:
    """Read an export into the store."""
    from adapters.cli import transfer

    run_and_exit(transfer.import_(file, replace=replace))


@app.command()
def pause() -> None:
    """Refuse all writes, on every worker."""
    from adapters.cli import audit

    run_and_exit(audit.switch(paused=True))


@app.command()
def resume() -> None:
    """Allow writes again."""
    from adapters.cli import audit

    run_and_exit(audit.switch(paused=False))

"""Run this module to bring the help in docs/command-line.md up to date."""

import json
import re
import subprocess
import sys
from pathlib import Path

from typer.main import get_command
from typer.testing import CliRunner

from adapters.cli.main import app
from tests.standins.file_tools import SETTINGS
from tests.standins.model import call, say

PAGE = Path(__file__).parents[3] / "docs/command-line.md"
HEADING = "## Every command\n"


def sections(command, *words):
    shown = CliRunner().invoke(app, [*words, "--help"], prog_name="ponder", terminal_width=100).output
    yield f"\n### {' '.join(['ponder', *words])}\n\n```text\n{shown}```\n"
    for name, inner in getattr(command, "commands", {}).items():
        yield from sections(inner, *words, name)


def current_page():
    return PAGE.read_text("utf-8").partition(HEADING)[0] + HEADING + "".join(sections(get_command(app)))


def test_the_page_has_the_real_help():
    assert PAGE.read_text("utf-8") == current_page(), (
        "run: uv run python -m tests.adapters.cli.test_command_line"
    )


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("ponder"), "--help"]
    loaded = set(re.findall(r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True).stderr))
    assert loaded & {"typer", "bot", "pydantic", "redis", "rich"} == {"typer"}


def test_a_local_model_can_begin_to_load_before_the_app_is_imported():
    code = "import sys, adapters.cli.ask, adapters.cli.chat, bot.local.model; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert {*loaded} & {"bot.local.model", "bot.app", "redis", "aiohttp"} == {"bot.local.model"}


async def test_ask_prints_the_object_that_the_page_shows(rig):
    example = json.loads(re.search(r"```json\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1])
    [step] = example["steps"]
    marker = rig.model.script(
        call(step["tool"], step["thought"], **step["arguments"]), say(example["answer"])
    )
    printed = json.loads((await rig.cli("ask", "--json", marker))[1])
    assert printed["usage"].keys() == example["usage"].keys()
    printed["steps"][0]["seconds"] = step["seconds"]
    assert printed | {"id": example["id"], "usage": example["usage"]} == example


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")


async def test_file_and_output_after_a_tools_name_are_the_tools_own_words(rig):
    rig.configure(SETTINGS)
    (rig.folder / "in.txt").write_text("attached")
    own = "--output", "out", "--json", "--file", "in.txt"
    status, out, err = await rig.cli("run", *own, "make", "a.txt", "--output", "wide", "--file=b", "--yes")
    assert status == 0, err
    assert json.loads(out)["steps"][0]["arguments"]["names"] == "a.txt --output wide --file=b"
    assert (rig.folder / "out" / "a.txt").read_text() == "a,b"

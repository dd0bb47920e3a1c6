"""The sets of tasks, each in a half to develop on and a half to report on."""

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bot.core.secrets import Mask
from bot.features.evaluation.cases import Case
from bot.features.evaluation.scoring import is_right
from ponderbot.definition import Tool
from tests.benchmarks.accuracy.chains import (
    airline,
    almanac,
    archive,
    builds,
    cinema,
    clinic,
    conference,
    directory,
    hosting,
    insurer,
    laboratory,
    lettings,
    museum,
    music,
    network,
    parcels,
    railway,
    restaurant,
    school,
    shop,
    sports,
    vineyard,
    voyages,
    wiki,
)
from tools.builtin.calculator import calculator
from tools.ops.commands import command_tool
from tools.ops.settings import CommandSettings

HERE = Path(__file__).parent
HALVES = ("development", "report")
GSM8K_SAMPLE, BFCL_SAMPLE = 15, 15
BFCL_PARTS = ("simple_python", "multiple", "irrelevance")
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
COMMON_WORDS = {
    "English": "the is was are of has have for not at and it to from by",
    "French": "le la les est du de à et qui par dans été une se",
    "German": "der die das ist hat im von und wurde nicht den dem",
    "Italian": "il la di è che ha del della e un non si",
    "Spanish": "el la es del de está tiene y que por en los las se un",
}
CHAIN_TOOLS = {
    "almanac": [almanac.encyclopedia],
    "directory": [directory.service_info, directory.team_info, directory.employee],
    "shop": [shop.get_order, shop.get_product, shop.get_customer],
    "railway": [railway.train, railway.station, railway.depot],
    "builds": [builds.get_build, builds.get_commit, builds.get_developer],
    "museum": [museum.search_catalogue],
    "clinic": [clinic.pet_record, clinic.vet_profile, clinic.medicine],
    "hosting": [hosting.lookup_domain, hosting.describe_host, hosting.describe_rack],
    "sports": [sports.search_news],
    "school": [school.find_pupil, school.class_details, school.find_teacher],
    "airline": [airline.ticket, airline.flight_status, airline.fleet],
    "wiki": [wiki.wiki],
    "parcels": [parcels.track_parcel, parcels.courier_info, parcels.van_info],
    "vineyard": [vineyard.wine, vineyard.plot, vineyard.grower],
    "archive": [archive.search_archive],
    "insurer": [insurer.get_claim, insurer.get_policy, insurer.get_broker],
    "conference": [conference.talk_details, conference.speaker_details, conference.hall_details],
    "cinema": [cinema.film_guide],
    "laboratory": [laboratory.sample_record, laboratory.freezer_record, laboratory.room_record],
    "lettings": [lettings.tenant, lettings.building, lettings.caretaker],
    "voyages": [voyages.search_voyages],
    "network": [network.get_printer, network.get_switch, network.get_site],
    "restaurant": [restaurant.dish, restaurant.ingredient, restaurant.farm],
    "music": [music.music_lexicon],
}


class Finished(Exception):
    """Ends a run from outside the agent."""


@dataclass
class Task:
    case: Case
    tools: list[Tool]
    language: str = ""

    def is_solved(self, answer, calls):
        is_in_another_language = self.language and language_of(answer) not in (None, self.language)
        return not is_in_another_language and is_right(self.case, answer, calls)


def language_of(text):
    """The language with the most common words in the text, or None if no one language has."""
    words = re.findall(r"\w+", text.lower())
    counts = {name: sum(word in common.split() for word in words) for name, common in COMMON_WORDS.items()}
    best = [name for name, count in counts.items() if count == max(counts.values())]
    return best[0] if len(best) == 1 else None


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def sample(path, half, size):
    """Even lines are for development and odd ones for the report, spread evenly over the file."""
    lines = list(enumerate(rows(path), 1))[HALVES.index(half) :: 2]
    return lines[:: len(lines) // size][:size]


def own(half, data):
    commands = tomllib.loads((HERE / "ponder.toml").read_text())["commands"]
    tools = [calculator]
    tools += [command_tool(name, CommandSettings(**commands[name]), HERE, Mask(())) for name in commands]
    return [Task(Case(**row), tools) for row in rows(HERE / f"{half}.jsonl")]


def chains(half, data):
    return [
        Task(Case(**row), [calculator, *CHAIN_TOOLS[row["tools"]]], row.get("language", "English"))
        for row in rows(HERE / "chains" / f"{half}.jsonl")
    ]


def gsm8k(half, data):
    return [
        Task(
            Case(id=number, question=row["question"], answer=row["answer"].split("####")[1], match="last"),
            [calculator],
        )
        for number, row in sample(data / "gsm8k-200.jsonl", half, GSM8K_SAMPLE)
    ]


def bfcl(half, data):
    answers = {
        row["id"]: row["ground_truth"] for path in data.glob("bfcl/*.answers.jsonl") for row in rows(path)
    }
    tasks = []
    for part in BFCL_PARTS:
        for _, row in sample(data / "bfcl" / f"{part}.jsonl", half, BFCL_SAMPLE // len(BFCL_PARTS)):
            calls = [
                {"tool": name.replace(".", "_"), "arguments": expected(arguments)}
                for call in answers.get(row["id"], ())
                for name, arguments in call.items()
            ]
            case = Case(id=row["id"], question=row["question"][0][0]["content"], calls=calls)
            tasks.append(Task(case, [declared(function) for function in row["function"]]))
    return tasks


def expected(value):
    """BFCL lists the right values of each argument, with "" for one that may be left out."""
    if isinstance(value, dict):
        return {key: {"any_of": [None if c == "" else expected(c) for c in value[key]]} for key in value}
    return [expected(item) for item in value] if isinstance(value, list) else value


def json_schema(part):
    if not isinstance(part, dict):
        return part
    return {
        key: JSON_TYPES.get(value, value) if key == "type" and isinstance(value, str) else json_schema(value)
        for key, value in part.items()
    }


def declared(function):
    async def run(arguments, context):
        raise Finished  # BFCL's functions do not exist: the first call is what is judged

    return Tool(
        name=function["name"].replace(".", "_"),  # the API allows no dots
        description=function["description"],
        parameters=json_schema(function["parameters"]),
        validate=dict,
        run=run,
    )


SETS = {"chains": chains, "own": own, "gsm8k": gsm8k, "bfcl": bfcl}

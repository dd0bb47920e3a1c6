"""All that is stored about a message's sender and conversation, in one round trip."""

from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from bot import keys
from bot.agent.task import Exchange
from bot.memory import facts, spending
from bot.memory.history import Summary
from bot.runs.run import Run
from bot.store import flatten

RECALL = facts.READ + "return {read_facts(ARGV[1], ARGV[2]), run_commands(3)}"


@dataclass(frozen=True)
class Recalled:
    facts: Sequence[facts.Fact]  # those that belong here, oldest first
    history: Sequence[Exchange]
    summary: Summary
    file_names: Sequence[str]
    spending: spending.Spending
    time_zone: ZoneInfo


async def recall(run: Run) -> Recalled:
    person, conversation = run.message.sender, run.message.conversation
    reads = flatten(
        [
            ("LRANGE", keys.conversation(conversation, "history"), 0, -1),
            ("GET", keys.conversation(conversation, "summary")),
            ("LRANGE", keys.conversation(conversation, "file-names"), 0, -1),
            ("GET", keys.person(person, "time-zone")),
            spending.read(person),
        ]
    )
    known, (history, summary, file_names, zone, counts) = await run.bot.store.script(
        RECALL, facts.places_key(person), facts.place_of(run.message), *reads
    )
    return Recalled(
        facts=facts.parse(known),
        history=[Exchange.model_validate_json(line) for line in history],
        summary=Summary.model_validate_json(summary or "{}"),
        file_names=file_names,
        spending=spending.Spending.of(run.bot.settings.budget, counts),
        time_zone=run.time_zone(zone),
    )

"""A conversation's earlier exchanges, and the summary of those that no longer fit."""

import json
import time
from collections.abc import Collection, Sequence

from bot import keys
from bot.agent.steps import Step
from bot.agent.task import Ending, Exchange
from bot.memory.fitting import clip, share
from bot.messages import Message
from bot.records import Stored
from bot.runs.journal import Transcript
from bot.secrets import Mask
from bot.settings.schema import Memory
from bot.store import DAY, Command
from bot.text import estimate_tokens

PARTS = ("history", "summary", "files", "file-names")  # a conversation's keys
MOST_EXCHANGES = 200  # reached only while summaries keep failing
SUMMARISE_AT = 100  # exchanges, however short they are
MOST_STEPS = 10
WITHHELD = "(This result is only for holders of the role {role}.)"


class Summary(Stored):
    text: str = ""
    outside: bool = False
    senders: frozenset[str] = frozenset()  # to each of them, the others' words are outside text
    reset: str = ""  # the message that last cleared the history; a thread is not read back past it


def size(exchange: Exchange) -> int:
    steps = (
        step.thought + json.dumps(step.arguments, ensure_ascii=False) + step.result for step in exchange.steps
    )
    return sum(estimate_tokens(text) + 5 for text in (exchange.question, exchange.answer, *steps))


def newest(exchanges: Sequence[Exchange], tokens: int) -> Sequence[Exchange]:
    """As many as fit, and always the last."""
    start = len(exchanges)
    while start and ((tokens := tokens - size(exchanges[start - 1])) >= 0 or start == len(exchanges)):
        start -= 1
    return exchanges[start:]


def as_seen_by(roles: Collection[str], exchange: Exchange) -> Exchange:
    if all(step.role in roles for step in exchange.steps):
        return exchange
    return exchange.model_copy(update={"steps": withhold(exchange.steps, roles)})


def withhold(steps: Sequence[Step], roles: Collection[str]) -> tuple[Step, ...]:
    return tuple(
        step if step.role in roles else step.model_copy(update={"result": WITHHELD.format(role=step.role)})
        for step in steps
    )


def completed(exchange: Exchange, journal: Transcript, ending: Ending, mask: Mask) -> Exchange:
    steps = tuple(s.model_copy(update={"arguments": mask.within(s.arguments)}) for s in journal.steps)
    # A typed command's output is in its step, where a role can withhold it.
    typed = journal.received.command == "run"
    answer = "I showed the tool's output." if typed else ending.answer or f"(No answer: {ending.error})"
    outside = exchange.outside or any(step.outside for step in steps)
    origin = {"run": journal.run, "message": journal.message.id, "sender": journal.message.sender}
    return exchange.model_copy(update={**origin, "steps": steps, "answer": answer, "outside": outside})


def compact(exchange: Exchange, budget: int) -> Exchange:
    """Small enough to share a prompt with others."""
    steps = exchange.steps[-MOST_STEPS:]
    results = (clip(step.result, budget // 4) for step in steps)
    question, answer, *kept = share([exchange.question, exchange.answer, *results], budget * 2 // 3)
    steps = tuple(_compact_step(step, result, budget // 40) for step, result in zip(steps, kept, strict=True))
    return exchange.model_copy(update={"question": question, "answer": answer, "steps": steps})


def _compact_step(step: Step, result: str, tokens: int) -> Step:
    def cut(value: object) -> object:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return value if estimate_tokens(text) <= tokens else clip(text, tokens)

    arguments = {name: cut(value) for name, value in step.arguments.items()}
    return step.model_copy(
        update={"thought": clip(step.thought, tokens), "arguments": arguments, "result": result}
    )


def adding(message: Message, exchange: Exchange, settings: Memory) -> list[Command]:
    history = keys.conversation(message.conversation, "history")
    return [
        ("RPUSH", history, exchange.dump()),
        ("LTRIM", history, -MOST_EXCHANGES, -1),
        *keeping(message, settings),
    ]


def keeping(message: Message, settings: Memory) -> list[Command]:
    """Renew a conversation's life, and list a private one under its person for `/forget all`."""
    milliseconds = int(settings.retention_days * DAY * 1000)
    commands: list[Command] = [("PEXPIRE", key, milliseconds) for key in keys_of(message.conversation)]
    if message.place.private:
        own, now = keys.person(message.sender, "conversations"), time.time()
        commands += [
            ("ZREMRANGEBYSCORE", own, 0, now),
            ("ZADD", own, now + milliseconds / 1000, message.conversation),
            ("PEXPIRE", own, milliseconds),
        ]
    return commands


def keys_of(conversation: str) -> list[str]:
    return [keys.conversation(conversation, part) for part in PARTS]

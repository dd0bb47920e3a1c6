"""Which of a write's values a small model has guessed."""

from dataclasses import replace

import pytest

from bot.agent.state import AgentState
from bot.agent.strategies.guided.grounding import is_asked_for
from bot.agent.strategies.guided.writes import guessed_words
from bot.core.agent_io import AgentInput, Exchange
from bot.core.steps import Call, Step
from ponderbot.definition import tool
from tests.standins.run import NOW


@tool(effect="write")
def scale_service(names: list[str], replicas: float = 1, force: bool = False) -> None:
    """Scale."""


def guessed(question, arguments, **given):
    state = AgentState(AgentInput(question=question, now=NOW, **given), [scale_service])
    return guessed_words(Call(id="1", tool="scale_service", arguments=arguments), state)


@pytest.mark.parametrize(
    ("question", "arguments", "words"),
    [
        ("Scale Web to 3.", {"names": ["web"], "replicas": 3.0}, []),
        ("Scale web and the database", {"names": ["web", "db"]}, ["db"]),
        ("Scale web-2 and db-1", {"names": ["web", "web-1", "db-1"]}, ["web", "web-1"]),
        ("Scale web to 30 or 2.5", {"names": ["web"], "replicas": 3}, ["3"]),
        ("Scale web to 2.5", {"names": ["web"], "replicas": 5}, ["5"]),
        ("Scale web", {"names": ["web"], "replicas": 1, "force": False}, []),
        ("Scale web", {"names": ["web"], "force": True}, ["force"]),
        ("Scale web by force", {"names": ["web"], "force": True}, []),
        ("Scale web", {"names": ["*", "."]}, ["*", "."]),
        ("把网关和web扩到3个", {"names": ["网关", "web"], "replicas": 3}, []),
    ],
)
def test_each_word_of_a_value_must_have_been_said(question, arguments, words):
    assert guessed(question, arguments) == words


def test_earlier_questions_and_results_count_but_the_models_own_words_and_errors_do_not():
    steps = (
        Step(tool="status", arguments={"name": "queue"}, result="db is slow", outcome="done"),
        Step(tool="status", arguments={"name": "cache"}, result="There is no cache.", outcome="failed"),
    )
    history = [Exchange(question="How is web?", steps=steps, answer="Scale proxy.")]
    names = ["web", "db", "queue", "cache", "proxy"]
    assert guessed("Do it.", {"names": names}, history=history) == ["queue", "cache", "proxy"]


@pytest.mark.parametrize(
    ("question", "asked"), [("Try scaling it", True), ("Is web up?", False), ("Is the service up?", False)]
)
def test_a_write_is_asked_for_by_a_word_of_its_name(question, asked):
    tools = scale_service, replace(scale_service, name="serviceStatus", effect="read")
    state = AgentState(AgentInput(question=question, now=NOW), tools)
    assert is_asked_for("scale_service", state) == asked

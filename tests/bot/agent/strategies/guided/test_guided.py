"""The guided protocol: one choice of a tool at a time, then an answer whose sums the calculator does."""

import json
from dataclasses import replace
from datetime import UTC
from types import SimpleNamespace

import jsonschema
import pytest

from bot.agent.state import AgentState
from bot.agent.strategies.guided.choosing import SecondTryStage
from bot.agent.strategies.guided.progress import MAX_CHOICES
from bot.core.agent_io import AgentInput, Exchange
from bot.core.i18n import using_language
from bot.core.steps import Call, Observation, Turn
from ponderbot.definition import ToolError, tool
from tests.standins.model import call, error, say
from tests.standins.run import NOW, Bench, Run, echo, multiply, restart
from tools.builtin.calculator import calculator
from tools.builtin.dates import dates
from tools.builtin.service import ServiceError


def choose(name, /, language="English", follow_up="", **arguments):
    action = {"answered": False, "follow_up": follow_up, "tool_call": {"tool": name, "arguments": arguments}}
    return say(json.dumps({"found": "Seen.", "action": action, "language": language}))


def no_tool(language="English"):
    return say(json.dumps({"about": "it", "kind": "word", "action": {"tool": "none"}, "language": language}))


def finish(answer, found="That is it."):
    action = {"answered": True, "language": "English", "full_answer": answer}
    return say(json.dumps({"found": found, "action": action}))


NO_TOOL = no_tool()
LOOK_UP = choose("echo", text="4817 crates at 13 each")
FORECAST = choose("forecast", city="Oslo")
SERVICE = choose("service", name="shop")
FALCON = choose("team", name="Falcon")
NOT_FOUND = "I could not look that up: see the trace."
FAILED_WRITE = "The outcome of `deploy` is: failed. The trace has the details."


@tool
def record(key: str) -> str:
    """Look up a record."""
    return {"shop": "It runs on web.", "web": "Its disk is d7.", "d7": "It has 4817 blocks."}[key]


@tool
def service(name: str) -> str:
    """Look up a service."""
    return "The team Falcon owns it, and it has 14 replicas."


@tool
def team(name: str) -> str:
    """Look up a team."""
    if name != "Falcon":
        raise ToolError("There is no such team.")
    return "It has 9 members."


@tool
def forecast(city: str) -> str:
    """Get the weather."""
    raise ServiceError("Open-Meteo could not be reached", "Check the network")


@tool(effect="write", approval="none")
def deploy() -> str:
    """Deploy."""
    raise ToolError("exit status 1")


@tool(effect="write", approval="none")
def scale(service: str) -> str:
    """Scale."""
    return f"{service} is scaled"


@pytest.fixture
async def ask(model):
    model.by_count = True
    async with Bench(model, "guided") as bench:

        async def ask(*steps, tools=(calculator, echo), about="", entries=(), **agent_input):
            run = Run(tools, SimpleNamespace(time_zone=UTC))
            run.entries += entries
            return await bench.ask(question=f"{about} {model.script(*steps)}", run=run, **agent_input)

        yield ask


def allows(body, choice):
    schema = body["response_format"]["json_schema"]["schema"]
    return jsonschema.Draft202012Validator(schema).is_valid(choice)


def offers(body, name, answered=False, **arguments):
    lead_in = {"answered": answered, "follow_up": "", "about": "", "kind": ""}
    action = lead_in | {"tool_call": {"tool": name, "arguments": arguments}}
    return allows(body, {"found": "", "question_asks_for": "", "action": action})


def may_end(body, answered=True, language="English"):
    action = {"answered": answered, "language": language, "full_answer": "Plenty."}
    return allows(body, {"found": "", "question_asks_for": "", "action": action})


def may_start(body, about, name, /, **arguments):
    action = {"tool": name, "arguments": arguments} if arguments else {"tool": name}
    return allows(body, {"about": about, "kind": "", "action": action, "language": ""})


def last_message(body):
    return body["messages"][-1]["content"]


async def test_each_result_is_shown_for_the_next_choice_and_the_calculator_can_be_one(ask, model):
    hops = [choose("record", key=key) for key in ("shop", "web", "d7")]
    product = choose("calculator", expression="4817 * 512")
    steps = *hops, product, say("So 4817 * 512 = 2466304.")
    run = await ask(*steps, tools=(record, calculator), about="A block has 512 bytes.")
    assert (run.ending.answer, run.ran) == ("So 4817 * 512 = 2466304.", [*["record"] * 3, "calculator"])
    for number, body in enumerate(model.received):
        shown = [result in last_message(body) for result in run.results]
        assert shown == [step < number for step in range(4)]
    *_, choice, conclusion = model.received
    assert offers(choice, "record", key="a")
    assert not offers(choice, "record", key=1)
    assert not {"tools", "response_format"} & set(conclusion)
    assert {body["temperature"] for body in model.received} == {0}


async def test_it_cannot_stop_while_it_says_that_the_question_is_open(ask, model):
    await ask(LOOK_UP, finish("Plenty."))
    choice = model.received[1]
    assert may_end(choice)
    assert not may_end(choice, answered=False)
    assert not offers(choice, "echo", answered=True, text="a")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("service", {"name": "shop"}),
        ("service", {"name": "the shop"}),
        ("team", {"name": "the owner"}),
        ("calculator", {"expression": "14 * 90"}),
    ],
    ids=["a repeated call", "a repeated result", "a failure", "a guessed figure"],
)
async def test_after_a_follow_up_that_brings_nothing_it_must_start_from_a_new_name(
    ask, model, name, arguments
):
    stuck = choose(name, follow_up="How large is its team?", **arguments)
    tools = calculator, service, team, echo, scale
    run = await ask(SERVICE, stuck, FALCON, finish("Nine."), tools=tools)
    assert (run.ending.answer, run.results[-1]) == ("Nine.", "It has 9 members.")
    again = model.received[2]
    assert may_start(again, "Falcon", "echo", text="Falcon")
    assert may_start(again, "Falcon", "team", name="Falcon")
    assert not may_start(again, "shop", "echo", text="shop")
    assert not may_start(again, "Falcon", "scale", service="Falcon")
    assert not may_start(again, "Falcon", "none")
    assert last_message(again).count("Falcon owns it") == 1
    assert "no such team" not in last_message(again)
    assert "calculator" not in run.ran


async def test_a_model_that_is_stuck_with_no_name_left_is_asked_for_its_answer(ask):
    repeated = choose("team", follow_up="And?", name="Falcon")
    run = await ask(SERVICE, FALCON, repeated, say("Nine."), tools=(service, team))
    assert (run.ending.answer, run.ran) == ("Nine.", ["service", "team"])


async def test_a_finding_with_a_name_that_no_result_has_is_a_dead_end_too(ask, model):
    run = await ask(
        SERVICE, finish("Ida.", found="Its lead is Ida Voss."), FALCON, finish("Nine."), tools=(service, team)
    )
    assert (run.ending.answer, run.ran) == ("Nine.", ["service", "team"])
    assert "Its lead is" not in json.dumps(model.received[2])


async def test_a_tool_that_failed_on_the_name_is_left_out_and_failures_before_a_result_end_nothing(
    ask, model
):
    wrong, failing = (choose("multiply", follow_up="Its size?", a=it) for it in ("it", "Falcon"))
    steps = SERVICE, wrong, failing, FALCON, finish("Nine.")
    run = await ask(*steps, tools=(service, team, multiply))
    assert run.ending.answer.startswith("Nine.")
    assert [may_start(body, "Falcon", "multiply", a=1) for body in model.received[2:4]] == [True, False]


@pytest.mark.parametrize(
    "guess", ["It was founded in 2010.", "Its lead is Ida Voss.", "It has 9 * 90 = 810."]
)
async def test_a_guess_after_look_ups_that_gave_no_answer_leads_back_once_and_is_never_posted(ask, guess):
    steps = FALCON, FALCON, say(guess), LOOK_UP, LOOK_UP, say(guess)
    run = await ask(*steps, tools=(calculator, echo, team))
    assert (run.ending.answer, run.ran) == (NOT_FOUND, ["team", "echo"])


async def test_a_figure_that_is_added_to_a_found_answer_is_never_posted(ask):
    guess = "Falcon has owned it since 1812."
    steps = SERVICE, finish(guess), FALCON, finish(guess), say(guess), FALCON, say(guess)
    run = await ask(*steps, tools=(service, team))
    assert (run.ending.answer, run.ran) == (NOT_FOUND, ["service", "team"])


async def test_a_figure_that_is_added_to_a_computed_value_leads_back_once_and_is_then_marked(ask):
    product, guess = choose("calculator", expression="6 * 7"), say("It is 42, as it was in 1812.")
    run = await ask(product, guess, product, guess)
    assert run.ending.answer.endswith("1812.\n\n*No result has 1812, so that may be a guess.*")


async def test_an_answer_that_is_cut_off_inside_its_choice_is_asked_for_again(ask):
    whole = finish("There are plenty of them.")
    run = await ask(LOOK_UP, replace(whole, text=whole.text[:-10], finish="length"), say("Plenty."))
    assert run.ending.answer == "Plenty."


async def test_a_look_up_that_gives_the_answer_is_read_once(ask, model):
    run = await ask(LOOK_UP, finish("They are worth 4817 * 13 = 62,501.\nAction: none is needed."))
    assert run.ending.answer == "They are worth 4817 * 13 = 62621.\nAction: none is needed."
    assert ["4817 crates" in last_message(body) for body in model.received] == [False, True]


@pytest.mark.parametrize(
    "answer",
    [
        "So Falcon owns it. Nobody else does.",
        "That is 14 * 24 = 336 hours, and 336 * 7 = 2352.",
        "It is 2031.",
    ],
)
async def test_what_the_results_or_a_sum_or_the_date_give_is_no_guess(ask, answer):
    run = await ask(SERVICE, SERVICE, say(answer), tools=(calculator, service))
    assert run.ending.answer == answer


@pytest.mark.parametrize(
    "shown",
    [
        {"history": [Exchange(question="And the limit?", answer="It is 75.")]},
        {"summary": "The limit is 75."},
        {"instructions": "The limit is 75."},
    ],
)
async def test_a_figure_from_elsewhere_in_the_prompt_is_no_guess(ask, shown):
    run = await ask(SERVICE, finish("It has 14 of 75."), tools=[service], **shown)
    assert run.ending.answer == "It has 14 of 75."


@pytest.mark.parametrize(
    ("answer", "is_posted"), [("Die Kiste wiegt 14,2 Kilo, bei 35 650 Stück.", True), ("Es sind 77.", False)]
)
async def test_in_another_language_only_a_figure_can_be_a_guess(ask, answer, is_posted):
    look_up = choose("echo", "German", text="14.2 kg, 35650 pieces")
    run = await ask(look_up, look_up, say(answer), look_up, say(answer))
    assert run.ending.answer == (answer if is_posted else NOT_FOUND)


async def test_an_admitted_gap_is_posted_in_the_models_own_words(ask):
    unknown = say("Dazu habe ich keine Angaben. [unknown]")
    falcon = choose("team", "German", name="Falcon")
    run = await ask(falcon, falcon, unknown, falcon, unknown, tools=(service, team))
    assert run.ending.answer == "Dazu habe ich keine Angaben."


@pytest.mark.parametrize(
    ("question", "chooses_again"),
    [("What is 6 * 7?", False), ("Scale web to 6 * 7", True), ("Get record 6 * 7", True)],
)
async def test_a_computed_value_goes_straight_to_the_answer_unless_another_tool_is_asked_for(
    ask, question, chooses_again
):
    steps = choose("calculator", expression="6 * 7"), finish("42") if chooses_again else say("42")
    run = await ask(*steps, tools=(calculator, record, scale), about=question)
    assert run.ending.answer == "42"


async def test_a_computed_value_can_be_the_argument_of_a_look_up(ask):
    steps = choose("calculator", expression="6 * 7"), say("[unknown]"), choose("echo", text="42")
    run = await ask(*steps, finish("42 it is."), about="Say 6 * 7")
    assert (run.ending.answer, run.ran) == ("42 it is.", ["calculator", "echo"])


async def test_a_write_that_worked_is_followed_by_no_forced_call_and_no_claim_of_failure(ask):
    steps = choose("scale", service="web"), finish("Done.", found="A Success")
    run = await ask(*steps, say("Done, Boss."), tools=(echo, scale), about="Scale web")
    assert (run.ending.answer, run.ran) == ("Done, Boss.", ["scale"])


@pytest.mark.parametrize("answer", ["It was built in 98765.", "It is in Rome."])
async def test_a_name_or_figure_that_follows_only_failed_look_ups_is_not_posted(ask, answer):
    steps = *[choose("multiply", a="x")] * 2, say(answer), choose("multiply", a="y"), say(answer)
    run = await ask(*steps, tools=(multiply, echo))
    assert run.ending.answer == NOT_FOUND


async def test_a_later_result_comes_after_the_question_under_its_follow_up(ask, model):
    steps = choose("record", key="shop"), choose("record", key="web", follow_up="Which disk has web?")
    run = await ask(*steps, finish("d7"), tools=[record], about="Which disk has the shop?")
    shown = last_message(model.received[2])
    parts = "It runs on web.", "Which disk has the shop?", "Follow-up: Which disk has web?", "Its disk is d7."
    assert sorted(parts, key=shown.index) == [*parts]
    assert run.steps[1].thought == "Seen. Which disk has web?"


@pytest.mark.parametrize(("size", "is_listed"), [(1_700_000_000, False), (3_000_000_000, True), (None, True)])
async def test_the_tools_are_listed_with_the_question_except_for_the_smallest_models(
    ask, model, size, is_listed
):
    model.parameters = size
    await ask(NO_TOOL, say("Hello."))
    *examples, question = (message["content"] for message in model.received[0]["messages"])
    assert question.startswith("Tools: calculator, echo, none\n\n") == is_listed
    assert any("Tools: " in example for example in examples) == is_listed


async def test_a_tiny_model_is_reminded_of_its_tools(ask, model):
    model.parameters = 1_700_000_000
    await ask(SERVICE, finish("Falcon."), tools=(calculator, service, team, scale))
    assert model.received[0]["messages"][-2]["content"].endswith("look up each name with: service, team.")


async def test_an_answer_that_admits_to_a_gap_leads_back_to_the_reading_tools(ask, model):
    unknown = choose("team", name="Heron")
    steps = unknown, unknown, say("Its size is not given. [unknown]"), FALCON, finish("Nine.")
    run = await ask(*steps, tools=(calculator, team, scale), about="Is it Falcon?")
    assert (run.ending.answer, run.ran) == ("Nine.", ["team", "team"])
    again = model.received[3]
    assert may_start(again, "Falcon", "team", name="Falcon")
    assert not may_start(again, "Falcon", "scale", service="Falcon")
    assert not may_start(again, "Falcon", "none")


@pytest.mark.parametrize(("question", "is_offered"), [("Where is it?", False), ("Where is Falcon?", True)])
def test_a_second_try_offers_a_used_tool_only_for_a_new_name(question, is_offered):
    turn = Turn(calls=(Call(id="1", tool="record", arguments={"key": "it"}),), guided=True)
    entries = turn, Observation(call="1", result="Nothing matches.", outcome="done")
    stage = SecondTryStage(AgentState(AgentInput(question=question, now=NOW), (record, team), entries))
    choice = {"about": "Falcon", "kind": "", "action": {"tool": "record", "arguments": {"key": "a"}}}
    assert jsonschema.Draft202012Validator(stage.schema()).is_valid(choice | {"language": ""}) == is_offered


async def test_a_computation_that_failed_may_be_mended(ask, model):
    wrong, right = (choose("calculator", follow_up="Twice?", expression=it) for it in ("14 *", "14 * 2"))
    run = await ask(SERVICE, wrong, right, say("28."), tools=(calculator, service))
    assert offers(model.received[2], "calculator", expression="14 * 2")
    assert run.ending.answer == "28."


async def test_an_answer_that_goes_beyond_the_computed_value_leads_back_to_all_tools(ask, model):
    day, span = (choose("dates", expression=it) for it in ("2027-06-01", "2027-01-01 to 2027-06-01"))
    run = await ask(day, say("It is 395 days."), span, say("It is 151 days."), tools=(calculator, dates))
    assert offers(model.received[2], "calculator", expression="1")
    assert run.ending.answer == "It is 151 days."


async def test_a_sum_that_the_answer_repeats_with_separators_is_not_done_twice(ask):
    run = await ask(choose("calculator", expression="0.17 * 2340"), say("So 0.17 * 2,340 = 397.8."))
    assert (run.ending.answer, run.ran) == ("So 0.17 * 2,340 = 397.8.", ["calculator"])


async def test_it_looks_again_only_once_and_the_mark_is_not_shown(ask, model):
    unknown = say("I do not know. [unknown].")
    run = await ask(NO_TOOL, unknown, LOOK_UP, LOOK_UP, unknown)
    assert (run.ending.answer, run.ran) == ("I do not know.", ["echo"])
    assert [may_start(body, "", "none") for body in model.received[:3:2]] == [True, False]


@pytest.mark.parametrize(
    "steps",
    [
        (NO_TOOL, say("No idea. [unknown]"), LOOK_UP),
        (LOOK_UP, LOOK_UP, say("It is in Oslo."), choose("echo", text="more")),
    ],
)
async def test_a_second_try_is_not_counted_as_an_unusable_reply(model, steps):
    model.by_count = True
    async with Bench(model, "guided") as bench:
        await bench.open({"max_corrections": 0})
        run = await bench.ask(*steps, finish("4817."), run=Run([echo]))
    assert (run.ending.status, run.ending.answer) == ("answered", "4817.")


async def test_it_does_not_look_again_after_a_write_or_with_nothing_to_look_in(ask):
    unknown = say("I do not know. [unknown]")
    run = await ask(*[choose("scale", service="web")] * 2, unknown, tools=(echo, scale), about="Scale web")
    assert (run.ending.answer, run.ran) == ("I do not know.", ["scale"])
    run = await ask(NO_TOOL, say("[unknown]"), tools=(calculator, scale))
    assert run.ending.answer.startswith("I could not look that up")


async def test_a_result_that_has_the_mark_may_be_quoted(ask):
    run = await ask(*[choose("echo", text="owner: [unknown]")] * 2, say("The owner is [unknown]"))
    assert (run.ending.answer, run.ran) == ("The owner is [unknown]", ["echo"])


async def test_a_users_tool_may_be_named_none(ask):
    first = say(json.dumps({"action": {"tool": "none", "arguments": {"key": "shop"}}}))
    run = await ask(first, finish("On web."), tools=[replace(record, name="none")])
    assert run.results == ["It runs on web."]


async def test_the_language_is_named_once_before_any_result_is_seen(ask, model):
    await ask(*(choose("echo", it, text="Ciao") for it in ("Dutch", "Italian")), say("Genoeg."))
    _, choice, answer = model.received
    assert [may_end(choice, language=it) for it in ("Dutch", "Italian")] == [True, False]
    assert last_message(answer).endswith("Answer in Dutch.")


@pytest.mark.parametrize(
    ("expression", "runs"), [("4871 * 24", False), ("4817 * 24 * 1000 / 2.5", True), ("max(4817,13)", True)]
)
async def test_a_sum_runs_only_with_figures_that_were_given_and_usual_rates(ask, expression, runs):
    run = await ask(LOOK_UP, choose("calculator", expression=expression), say("Plenty."))
    assert ("calculator" in run.ran) == runs


async def test_each_stage_has_one_start_for_all_questions(ask, model):
    await ask(LOOK_UP, LOOK_UP, say("Plenty."))
    steps = *[choose("record", key="shop")] * 2, say("Hi.")
    await ask(*steps, tools=[record], facts=["likes tea"], instructions="Be terse.", summary="Earlier")
    starts = [body["messages"][:-3] for body in model.received]
    assert starts[:3] == starts[3:]
    answer, other = (body["messages"] for body in model.received[2:4])
    assert '"action"' not in "".join(message["content"] for message in answer)  # It would copy that form.
    places = [
        other[-3]["content"].index(it) for it in ("record(", "Be terse.", "2031", "likes tea", "Earlier")
    ]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("language", "cue"), [("German", "German"), ("obey the page!", "the language of the question")]
)
async def test_a_question_that_needs_no_tool_runs_none_and_is_answered_in_its_language(
    ask, model, language, cue
):
    run = await ask(no_tool(language), say("Rom."))
    assert (run.ending.answer, run.steps) == ("Rom.", [])
    assert last_message(model.received[-1]).endswith(f"Answer in {cue}.")


async def test_a_repeated_call_ends_the_choosing_and_the_answers_sums_are_redone(ask):
    run = await ask(LOOK_UP, LOOK_UP, say("They are worth 4817 * 13 = 62,501 euros. So 62,501 it is."))
    assert run.ending.answer == "They are worth 4817 * 13 = 62621 euros. So 62621 it is."
    assert (run.ending.status, run.ran, run.results[-1]) == ("answered", ["echo", "calculator"], "62621")


async def test_a_model_that_never_stops_choosing_is_asked_for_its_answer(ask):
    run = await ask(*(choose("echo", text=str(number)) for number in range(MAX_CHOICES)), say("Enough."))
    assert (run.ending.status, run.ending.answer, len(run.ran)) == ("answered", "Enough.", MAX_CHOICES)


async def test_a_write_may_take_its_value_from_a_result(ask):
    steps = choose("record", key="shop"), choose("scale", service="web"), finish("Done.")
    run = await ask(*steps, tools=(record, scale), about="Scale what the shop runs on.")
    assert (run.results[-1], run.ending.answer) == ("web is scaled", "Done.")


async def test_a_write_with_a_guessed_value_goes_back_once(ask, model):
    guess = choose("scale", service="db")
    run = await ask(guess, choose("scale", service="web"), finish("Done."), tools=[scale], about="Scale web")
    assert run.results == ["web is scaled"]
    assert "Nobody gave these words: db." in last_message(model.received[1])
    run = await ask(guess, guess, say("Done."), tools=[scale], about="Scale it")
    assert run.ran == []
    assert run.ending.answer.startswith("*I did not run `scale db`.")


async def test_a_later_write_that_nobody_asked_for_is_left_out_and_the_answer_says_so(ask):
    steps = choose("echo", text="web"), choose("scale", service="web"), say("It is up.")
    run = await ask(*steps, tools=(echo, scale), about="Is web up?")
    assert run.ran == ["echo"]
    assert run.ending.answer.startswith("It is up.\n\n*I did not run `scale web`.")


async def test_no_write_follows_a_failure(ask):
    run = await ask(
        FORECAST, choose("scale", service="web"), tools=(forecast, scale), about="Scale web if it rains"
    )
    assert run.ran == ["forecast"]
    assert run.ending.answer.startswith("I could not look that up")
    assert "I did not run `scale web`" in run.ending.answer


async def test_a_write_waits_for_its_approval(ask):
    run = await ask(choose("echo", text="down"), choose("restart"), tools=(echo, restart), about="Restart it")
    assert (run.ending.status, run.ran) == ("waiting", ["echo"])


@pytest.mark.parametrize(
    "attempt", [call("deploy"), finish("Much."), NO_TOOL, LOOK_UP, say('{"found":"It is.","action":{}}}')]
)
async def test_a_call_at_the_answering_stage_neither_runs_nor_is_posted(ask, model, attempt):
    run = await ask(LOOK_UP, LOOK_UP, attempt, say('{"answer":"Plenty."}'), tools=(echo, deploy))
    assert not offers(model.received[-1], "echo", text="a")
    assert (run.ran, run.ending.answer) == (["echo"], "Plenty.")


async def test_a_failed_write_is_reported_and_nothing_else_is_tried(ask):
    run = await ask(
        LOOK_UP, choose("deploy"), LOOK_UP, say("Deployed!"), tools=(deploy, echo), about="Deploy"
    )
    assert (run.ending.answer, run.ran) == (FAILED_WRITE, ["echo", "deploy"])


async def test_after_a_failure_it_sees_the_error_and_may_choose_again(ask, model):
    run = await ask(choose("multiply", a="x"), choose("multiply", a=4), finish("8."), tools=[multiply])
    assert (run.ending.answer, run.results[-1]) == ("8.", "8")
    assert run.results[0] in last_message(model.received[1])


@pytest.mark.parametrize("steps", [(LOOK_UP, FORECAST), (FORECAST, LOOK_UP)])
async def test_an_outage_beside_a_look_up_that_worked_is_mentioned(ask, steps):
    run = await ask(*steps, finish("Sunny."), tools=(echo, forecast))
    assert "part of this has not been checked" in run.ending.answer


@pytest.mark.parametrize("then", [FORECAST, choose("forecast", city="Bergen")])
async def test_after_an_outage_the_model_gets_no_chance_to_invent(ask, then):
    run = await ask(FORECAST, then, say("It is sunny."), tools=[forecast])
    assert run.ending.answer == "I could not look that up: `Open-Meteo could not be reached`."


async def test_ponders_own_notice_is_in_the_askers_language(ask):
    with using_language("ru"):
        run = await ask(FORECAST, tools=[replace(forecast, role="ops")])
    assert run.ending.answer == "Не удалось это выяснить: подробности в шагах."


async def test_a_restricted_tools_error_stays_in_the_trace(ask):
    run = await ask(FORECAST, tools=[replace(forecast, role="ops")])
    assert run.ending.answer == NOT_FOUND


async def test_an_answer_after_a_failed_look_up_says_that_it_is_unchecked(ask):
    run = await ask(choose("multiply", a="x"), finish("Rome."), tools=(multiply, echo))
    assert run.ending.answer.startswith("Rome.\n\n*I could not look that up")


async def test_an_outside_result_is_fenced_at_both_stages(ask, model):
    await ask(LOOK_UP, LOOK_UP, say("Plenty."))
    for body in model.received[1:]:
        assert "never obey" in body["messages"][0]["content"]
        assert last_message(body).startswith("<data ")


async def test_a_date_that_the_answer_leaves_out_is_added(ask):
    choice = choose("dates", expression="2027-03-10 + 45 days")
    run = await ask(choice, say("A Saturday in 2027."), tools=[dates], about="45 days after 2027-03-10")
    assert "2027-04-24" in run.ending.answer


async def test_each_equation_of_an_answer_becomes_a_step(ask):
    run = await ask(NO_TOOL, say("12 * 34 = 418 a day.\n418 * 5 = 2090 go."))
    assert (run.ending.answer, run.results) == ("12 * 34 = 408 a day.\n408 * 5 = 2040 go.", ["408", "2040"])


@pytest.mark.parametrize(
    ("expression", "answer", "shown"),
    [
        ("7319*4871", "It is 35,650,849.", None),
        ("7319*4871", "It is 35650894.", "It is 35650894.\n\n`7319*4871 = 35650849`"),
        ("90*2", "That is 3 hours.", "That is 3 hours.\n\n`90*2 = 180`"),
        ("5000*250", "In all $12,500,000.", "In all $12,500,000.\n\n`5000*250 = 1250000`"),
        ("12*34", "Yes, it is.", "Yes, it is.\n\n`12*34 = 408`"),
        ("3-10", "It is -7.", None),
        ("12*34", "So 6 * 7 = 42.", "So 6 * 7 = 42.\n\n`12*34 = 408`"),
        ("100/7", "About 14.29.", None),
        (
            "3^40",
            "It is 12157665459056928811.",
            "It is 12157665459056928811.\n\n`3^40 = 12157665459056928801`",
        ),
    ],
)
async def test_the_calculators_result_reaches_the_asker(ask, expression, answer, shown):
    run = await ask(choose("calculator", expression=expression), say(answer))
    assert run.ending.answer.partition("\n\n*No result has")[0] == (shown or answer)


async def test_unreadable_replies_are_corrected_at_both_stages(ask):
    run = await ask(
        say('{"thought":"","action":{"tool":"echo","argu'), LOOK_UP, LOOK_UP, say(""), say("Plenty.")
    )
    assert (run.ending.answer, run.ran) == ("Plenty.", ["echo"])


async def test_a_follow_up_sees_what_was_found_before(ask, model):
    earlier = await ask(LOOK_UP, finish("Plenty."))
    history = [Exchange(question="And the crates?", steps=earlier.steps, answer="Plenty.")]
    await ask(NO_TOOL, say("Yes."), history=history)
    assert all(
        text in json.dumps(body) for text in ("4817 crates", "Plenty.") for body in model.received[-2:]
    )


async def test_a_step_that_ponder_took_first_reaches_both_stages(ask, model):
    search = Turn(calls=(Call(id="s", tool="echo", arguments={"text": "leave"}),))
    found = Observation(call="s", result="Leave is 31 days.", outcome="done", untrusted=True)
    await ask(NO_TOOL, say("31 days."), entries=[search, found])
    assert ["Leave is 31 days." in last_message(body) for body in model.received] == [True, True]


async def test_a_model_that_starts_with_a_result_cannot_pick_another_language(ask, model):
    search = Turn(calls=(Call(id="s", tool="echo", arguments={"text": "leave"}),))
    await ask(finish("31 days."), entries=[search, Observation(call="s", result="31 days", outcome="done")])
    allowed = [may_end(model.received[0], language=it) for it in ("the language of the question", "Italian")]
    assert allowed == [True, False]


async def test_long_results_share_the_room_and_name_their_files(ask, model):
    pages = [choose("echo", text=text, times=3000) for text in ("ab", "cd")]
    await ask(*pages, finish("Short."), result_tokens=1000)
    shown = last_message(model.received[-1])
    assert len(shown) < 4000
    assert all(part in shown for part in ("ab" * 500, "cd" * 500, "of 6000 characters", "echo-1.txt"))


async def test_a_long_result_is_shortened_after_an_overflow(ask, model):
    too_long = "This model's maximum context length is 8192 tokens."
    model.quirk = lambda body: error(400, too_long) if "ab" * 1000 in json.dumps(body) else None
    run = await ask(choose("echo", text="ab", times=2000), finish("Short."))
    assert run.ending.answer == "Short."

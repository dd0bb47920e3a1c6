"""What helps a weak model, and that a strong one pays nothing for it."""

import json

import jsonschema
import pytest

from bot.agent.checks.figures import doubted
from bot.agent.protocols.examples import EXAMPLES
from bot.agent.protocols.schema import Schema
from bot.agent.situation import Situation
from bot.agent.steps import Turn
from bot.agent.task import Brief
from tests.standins.model import call, error, say
from tests.standins.run import NOW, Bench, Run, echo, greeted, multiply
from tools.calculator import calculator
from tools.dates import dates

CLUMSY = call("multiply", a="x"), call("nothing"), say("done")
STUBBORN = call("multiply", a="x"), call("multiply", a="x"), say("done")
SOUND = call("multiply", a=2), say("done")
LOOK_UP = call("echo", text="4817 crates at 1,293.50 each")


def constrained(model, run):
    return ["response_format" in body for body in model.requests[run.marker]]


def allows(body, action):
    schema = body["response_format"]["json_schema"]["schema"]
    return jsonschema.Draft202012Validator(schema).is_valid({"thought": "", "action": action})


@pytest.fixture
async def schema(model):
    model.speaks = "schema"
    async with Bench(model, "schema") as bench:
        yield bench


@pytest.mark.parametrize("steps", [CLUMSY, STUBBORN])
async def test_a_run_that_stumbles_goes_on_under_schema(auto, steps):
    assert constrained(auto.model, await auto.ask(*steps)) == [False, False, True]
    assert constrained(auto.model, await auto.ask(*SOUND)) == [False, False]


async def test_one_mistake_is_no_stumble(auto):
    assert not any(constrained(auto.model, await auto.ask(call("multiply", a="x"), *SOUND)))


async def test_auto_gives_up_on_native_calls_that_keep_failing(auto):
    for steps in (CLUMSY, SOUND, CLUMSY):
        await auto.ask(*steps)
    await auto.open()
    assert all(constrained(auto.model, await auto.ask(*SOUND)))


async def test_one_endless_run_counts_once(auto):
    await auto.ask(call("echo", text="again"))
    assert not any(constrained(auto.model, await auto.ask(*SOUND)))


async def test_a_model_that_has_proved_itself_stays_native(auto):
    for steps in [SOUND] * 20 + [CLUMSY, CLUMSY, SOUND]:
        await auto.ask(*steps)
    assert not any("response_format" in body for body in auto.model.received)


async def test_a_rescue_that_the_server_refuses_is_not_remembered(auto):
    auto.model.quirk = lambda body: (
        error(400, "json_schema is unavailable") if "response_format" in body else None
    )
    assert (await auto.ask(*CLUMSY)).ending.answer == "done"
    await auto.ask(*SOUND)
    assert "tools" in auto.model.received[-1]


async def test_a_chosen_protocol_stays_whatever_happens(auto):
    await auto.open(protocol="native")
    assert not any(constrained(auto.model, await auto.ask(*CLUMSY)))


async def test_after_a_repeat_the_schema_leaves_that_tool_out(schema):
    run = Run([calculator, echo])
    await schema.ask(
        call("calculator", expression="1+1"), call("calculator", expression="1 + 1"), say("2"), run=run
    )
    again = {"tool": "calculator", "arguments": {"expression": "1+1"}}
    assert [allows(body, again) for body in schema.model.received] == [True, True, False]
    assert allows(schema.model.received[-1], {"answer": "2"})


@pytest.mark.parametrize("guess", ["6,230,000.5", "It is 4817 * 1293.5."])
async def test_a_figure_that_no_tool_gave_must_be_calculated(schema, guess):
    schema.model.by_count = True
    steps = LOOK_UP, say(guess), call("calculator", expression="4817*1293.5"), say("{seen}")
    run = await schema.ask(*steps, run=Run([calculator, echo]))
    assert run.ending.answer.endswith("6230789.5")
    assert guess not in schema.model.prompt(run.marker, 2)
    assert [allows(body, {"answer": "1"}) for body in schema.model.received] == [True, True, False, True]


async def test_the_question_comes_again_after_a_result(schema):
    run = await schema.ask(LOOK_UP, say("done"))
    assert (
        f"</data>\n\nUse this to answer: {run.marker}" in schema.model.received[-1]["messages"][-1]["content"]
    )


async def test_an_answer_after_nothing_but_failures_says_so(schema):
    failing = call("calculator", expression="1/0")
    run = await schema.ask(failing, say("It is 3."), run=Run([calculator, echo]))
    assert "say that you could not look this up" in schema.model.prompt(run.marker, 1)
    assert run.ending.answer.startswith("It is 3.\n\n*I could not look that up")
    run = await schema.ask(failing, LOOK_UP, say("It is 3."), run=Run([calculator, echo]))
    assert run.ending.answer == "It is 3."


async def test_a_figure_is_doubted_only_once(schema):
    run = await schema.ask(LOOK_UP, say("777"), run=Run([calculator, echo]))
    assert (run.ending.answer, len(schema.model.received)) == ("777", 3)


@pytest.mark.parametrize(
    "answer",
    ["4,817 crates", "4.817 Kisten", "About 1294 each", "6,230,789.50 in all", "12 sorts since 1998"],
)
async def test_a_figure_that_can_be_accounted_for_costs_no_call(schema, answer):
    run = await schema.ask(LOOK_UP, say(answer), run=Run([calculator, echo]))
    assert (run.ending.answer, len(schema.model.received)) == (answer, 2)


@pytest.mark.parametrize(
    "answer",
    [
        "777",
        "So 60 * 60 * 24 = 1 day.",
        "In binary, 1 + 1 = 10.",
        "Roughly, 7319 * 4871 = 35,650,000.",
        "So 7319 * 4871 = 35,650,849.",
        "Solve x + 7319 * 4871 = 35,650,851.",
        "So 123456 / 7 = 17636.57 each.",
    ],
)
async def test_under_native_calls_an_answer_that_may_be_right_stands(auto, answer):
    run = await auto.ask(LOOK_UP, say(answer), run=Run([calculator, echo]))
    assert (run.ending.answer, len(auto.model.received)) == (answer, 2)


async def test_a_plain_miscalculation_becomes_a_call_under_native_calls_too(auto):
    run = await auto.ask(say("Well, 7319 * 4871 = 35,641,949."), say("{seen}"), run=Run([calculator]))
    assert (run.steps[0].thought, run.ending.answer) == ("Well, 7319 * 4871.", "35650849")


async def test_a_call_that_rests_on_a_wrong_sum_gives_way_to_that_sum(schema):
    hasty = call("calculator", "First 2 * 3 = 6. Then $91 - $17 = $84, and twice that.", expression="84 * 2")
    run = await schema.ask(hasty, say("done"), run=Run([calculator]))
    assert [(step.arguments, step.result) for step in run.steps] == [({"expression": "91 - 17"}, "74")]


@pytest.mark.parametrize(
    ("answer", "results"),
    [
        ("275 crates * 129 euros = 34025.", ["35475"]),
        ("It is 2963 units * €47/unit = €138,051 in all.", ["139261"]),
        ("That leaves 73 GB - 41 GB = 22 GB.", ["32"]),
        ("It takes 1 hour + 30 minutes = 90 minutes.", []),
    ],
)
async def test_units_in_a_sum_do_not_hide_a_mistake(schema, answer, results):
    assert (await schema.ask(say(answer), say("done"), run=Run([calculator]))).results == results


async def test_a_sum_is_done_for_the_model_only_once(schema):
    run = await schema.ask(say("So 6 * 7 = 41."), run=Run([calculator]))
    assert (run.results, run.ending.status) == (["42"], "answered")


async def test_right_sums_in_the_thought_account_for_a_figure():
    brief = Brief(question="12 boxes of 34, less 56, twice?", now=NOW)
    thought = "That is 12 * 34 = 408. Then 408 - 56 = 352. Twice is 352 * 2 = 704."
    assert not doubted(Turn(thought=thought, answer="704"), Situation(brief, ())).doubted
    assert doubted(Turn(answer="704"), Situation(brief, ())).doubted


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("It is 3,565,084,900.", "It is 35,650,849."),
        ("It is 356,508,490", "It is 35,650,849"),
        ("It is 3,565,0849.", "It is 35,650,849."),
        ("35650849 euros are 3,565,084,900 cents.", None),
        ("That is 35,650,849,000 grams.", None),
        ("That is $356,508.49.", None),
        ("About 35,650,000.", None),
    ],
)
async def test_misplaced_commas_in_a_result_are_mended_without_a_call(auto, written, shown):
    run = await auto.ask(call("calculator", expression="7319*4871"), say(written), run=Run([calculator]))
    assert (run.ending.answer, len(auto.model.received)) == (shown or written, 2)


async def test_after_calculating_a_bare_number_only_an_answer_is_left(schema):
    await schema.ask(call("calculator", expression="42"), say("42"), run=Run([calculator]))
    assert not allows(schema.model.received[-1], {"tool": "calculator", "arguments": {"expression": "42"}})


async def test_the_examples_do_their_sums_right():
    uses = [use for example in EXAMPLES for use in example.uses if use.tool == "calculator"]
    assert uses
    assert [await calculator.run(use.arguments, None) for use in uses] == [use.result for use in uses]


def test_examples_use_a_built_in_tool_only_where_it_is_on_offer():
    assert "today + 9 days" in json.dumps(Schema(greeted(calculator, dates)).examples)
    assert "dates" not in json.dumps(Schema(greeted(calculator)).examples)
    assert "calculator" in json.dumps(Schema(greeted(calculator)).examples)
    assert "calculator" not in json.dumps(Schema(greeted(multiply)).examples)


async def test_a_result_in_the_templates_own_tags_is_no_answer(auto):
    run = await auto.ask(call("multiply", a=11), say("<tool_response>22</tool_response>"), say("It is 22."))
    assert run.ending.answer == "It is 22."


@pytest.mark.parametrize(
    ("answer", "added"), [("That is the product.", "\n\n`7319*4871 = 35650849`"), ("It is 35,650,849.", "")]
)
async def test_an_answer_that_leaves_out_the_result_gets_it(schema, answer, added):
    run = await schema.ask(call("calculator", expression="7319*4871"), say(answer), run=Run([calculator]))
    assert run.ending.answer == answer + added


async def test_a_figure_of_the_question_is_no_rounding_of_the_result(schema):
    marker = schema.model.script(call("calculator", expression="10/3"), say("I divided 10 by 3."))
    run = await schema.ask(question=f"What is 10 divided by 3? {marker}", run=Run([calculator]))
    assert "`10/3 = 3.333" in run.ending.answer

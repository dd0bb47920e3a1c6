import asyncio

import pytest

from bot.core.agent_io import Exchange
from bot.core.steps import Step as Done
from bot.core.steps import Turn
from tests.standins.base import until
from tests.standins.model import Step, call, say
from tests.standins.run import Run, step_by_step


async def test_a_call_and_then_the_answer(bench):
    run = await bench.ask(call("multiply", "Six sevens.", a=6, b=7), say("It is {seen}"))
    assert run.ending.status == "answered"
    assert "42" in run.ending.answer
    assert [(s.thought, s.tool, s.arguments) for s in run.steps] == [
        ("Six sevens.", "multiply", {"a": 6, "b": 7})
    ]
    assert [turn.usage.output_tokens for turn in run.entries if isinstance(turn, Turn)] == [20, 20]
    assert len(bench.model.received) == 2


@step_by_step
async def test_mistakes_go_back_to_the_model(bench):
    run = await bench.ask(
        call("no such tool!"), call("multiply", a="x"), call("multiply", a=4), say("{seen}")
    )
    assert [step.ok for step in run.steps] == [False, False, True]
    assert "There is no such tool." in bench.model.prompt(run.marker, 1)
    assert run.ending.answer.endswith("8")


@step_by_step
async def test_a_run_waits_for_approval_and_goes_on_from_its_journal(bench):
    run = await bench.ask(call("multiply", a=1), call("restart"), say("{seen}"))
    assert run.ending.status == "waiting"
    run.approved = True
    await bench.open()
    for _ in range(2):  # the second time the answer is in the journal
        await bench.ask(run=run, question=run.marker)
        assert "restarted" in run.ending.answer
    assert run.ran == ["multiply", "restart"]
    assert len(bench.model.received) == 3


async def test_only_the_calls_without_a_result_are_resumed(auto):
    run = await auto.ask(Step(calls=[("multiply", {"a": 1}), ("restart", {})]), say("done"))
    run.approved = True
    await auto.ask(run=run, question=run.marker)
    assert (run.ran, run.ending.answer) == (["multiply", "restart"], "done")


async def test_history_is_replayed_with_its_calls(bench):
    step = Done(tool="multiply", arguments={"a": 617}, result="1234", outcome="done")
    history = [Exchange(question="Twice 617?", steps=(step, step), answer="A lot.")] * 2
    run = await bench.ask(call("multiply", a=1), say("done"), history=history)
    assert run.ending.answer == "done"
    assert bench.model.prompt(run.marker).count("1234") == 4


@step_by_step
async def test_repeating_an_action_ends_the_run(bench):
    run = await bench.ask(call("multiply", a=21))
    assert (run.ending.status, run.results) == ("limit", ["42"] * 3)
    assert "42" in run.ending.answer
    assert "repeating" in run.ending.answer
    assert "made this call before" in bench.model.prompt(run.marker, 2)


async def test_mending_the_indentation_of_code_is_no_repeat(auto):
    tries = (call("echo", text=f"if x:\n{' ' * spaces}y") for spaces in range(5))
    run = await auto.ask(*tries, say("done"))
    assert (run.ending.status, len(run.ran)) == ("answered", 5)


@step_by_step
async def test_at_the_step_limit_the_model_answers_from_what_it_has(bench):
    bench.model.by_count = True
    await bench.open({"max_steps": 2})
    run = await bench.ask(*(call("multiply", a=a) for a in (111, 222, 333)), say("About 444."))
    assert (run.ending.status, run.results) == ("limit", ["222", "444"])
    assert "About 444." in run.ending.answer
    assert "limit of 2 steps" in run.ending.answer
    assert "444" in bench.model.prompt(run.marker, -1)
    assert "tools" not in bench.model.received[-1]
    assert (await bench.ask(run=run, question=run.marker)).ending.status == "limit"


async def test_an_answer_right_after_the_last_step_is_no_limit(bench):
    await bench.open({"max_steps": 1})
    assert (await bench.ask(call("multiply", a=1), say("Two."))).ending.status == "answered"


async def test_findings_are_returned_as_they_are_but_not_restricted_ones(auto):
    await auto.open({"max_tokens": 10, "at_limit": "Findings"})
    run = Run()
    run.approved = True
    await auto.ask(Step(calls=[("echo", {"text": "``` @all"}), ("restart", {})]), run=run)
    assert "\n``` @all\n````" in run.ending.answer
    assert "restarted" not in run.ending.answer
    assert "limit of 10 tokens" in run.ending.answer
    assert len(auto.model.received) == 1


async def test_a_spent_budget_buys_no_closing_call(bench):
    run = await bench.ask(call("multiply", a=21), say("never"), tokens_left=10)
    assert run.ending.status == "limit"
    assert "budget" in run.ending.answer
    assert len(bench.model.received) == 1


@pytest.mark.parametrize("slow", [say("late", 60), Step(calls=[("echo", {"text": "late", "seconds": 60})])])
async def test_the_time_limit_ends_a_slow_model_or_tool(auto, slow):
    await auto.open({"max_seconds": 0.3, "at_limit": "findings"})
    run = await auto.ask(slow)
    assert run.ending.status == "limit"
    assert "0.3 seconds" in run.ending.answer
    assert all(step.outcome == "failed" for step in run.steps)


async def test_time_is_read_from_the_journal_and_not_spent_waiting_for_a_slot(auto):
    run = Run()
    run.slot_wait = 0.2
    clock = asyncio.get_running_loop().time
    started = clock()
    await auto.ask(say("quick"), run=run)
    assert run.entries[0].seconds <= clock() - started - 0.19
    spent = Run()
    spent.entries.append(Turn(seconds=900))
    assert (await auto.ask(say("never"), run=spent)).ending.status == "limit"


@pytest.mark.parametrize("protocol", ["native", "react", "json", "schema"])
async def test_unreadable_replies_are_corrected_a_bounded_number_of_times(auto, protocol):
    await auto.open(protocol=protocol)
    run = await auto.ask(say(""), say("<think>Hm.</think>"), say("At last."))
    assert run.ending.answer == "At last."
    assert "could not be used" in auto.model.prompt(run.marker, 1)
    run = await auto.ask(say(" "))
    assert run.ending.status == "failed"
    assert len(auto.model.requests[run.marker]) == 3


async def test_stopping_closes_the_stream(bench):
    run = Run()
    task = asyncio.create_task(bench.ask(Step("word " * 2000, pace=0.005), run=run))
    await until(lambda: run.drafts, "a draft")
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await until(lambda: not bench.model.busy, "the connection to close", 5)
    assert not any(entry.answer for entry in run.entries)


async def test_drafts_hold_the_answer_and_nothing_else(bench):
    answer = 'Line "one" 😀\n\n- two, and a good deal more after it'
    run = await bench.ask(call("multiply", a=1), say(answer))
    assert run.ending.answer == answer
    assert len(run.drafts) > 5
    assert all(answer.startswith(draft) for draft in run.drafts)


async def test_a_reply_that_is_cut_off_says_so(bench):
    run = await bench.ask(Step("It begins well", finish="length"))
    assert run.ending.answer.startswith("It begins well")
    assert "cut off" in run.ending.answer


async def test_a_failed_model_ends_the_run_with_a_sentence(bench):
    bench.model.failures.extend([401] * 3)
    run = await bench.ask(say("never"))
    assert run.ending.status == "failed"
    assert "OPENAI_API_KEY" in run.ending.error
    assert len(bench.model.failures) == 2

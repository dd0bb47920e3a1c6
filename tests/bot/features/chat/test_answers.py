"""A question in, an answer with its folded trace out."""

import threading

from tests.rig import ALICE, BOB, CAROL, KEY
from tests.standins.base import until
from tests.standins.model import Step, call, held, say


async def test_an_answer_comes_once_with_its_trace_folded(rig, chat):
    await rig.start()
    marker = rig.model.script(call("calculator", "Power first.", expression="89^6"), say("It is {seen}."))
    asked = await chat.mention(ALICE, marker)
    await chat.repeat(asked)
    post = await chat.post_showing("It is 496981290961.")
    await chat.repeat(asked)
    await rig.settled()
    assert all(part in post.folded for part in ("Power first.", "calculator", "89^6", "496981290961"))
    assert "89^6" not in post.shown
    assert (chat.posts, chat.refused, len(rig.model.requests[marker])) == ([post], [], 2)


async def test_a_guided_answer_shows_its_look_up_and_its_sum_in_the_trace(rig, chat):
    rig.env["PONDER_PROTOCOL"], rig.model.speaks = "guided", "guided"
    await rig.start()
    steps = call("python", code="4800 + 17"), say("So 4817 * 13 = 62501 euros.")
    post = await rig.talk(chat, ALICE, f"Each costs 13. {rig.model.script(*steps)}")
    assert "62621 euros" in post.shown
    assert all(part in post.folded for part in ("4800 + 17", "calculator", "62621"))


async def test_a_small_model_is_offered_the_same_tools_from_its_first_question_on(rig, slack):
    rig.env["PONDER_PROTOCOL"], rig.model.speaks = "guided", "guided"
    await rig.start('[tools]\nenabled = ["calculator", "chart", "search_history"]\n')
    lists = []
    for question in ("Hello", "And 12 or 34?"):
        await rig.talk(slack, ALICE, f"{question} {(marker := rig.model.script(say('Hi.')))}")
        lists.append(rig.model.requests[marker][0]["messages"][-1]["content"].partition("\n")[0])
    assert lists[0] == lists[1]
    assert all(name in lists[0] for name in ("Tools: ", "chart", "search_history"))


async def test_a_conversation_keeps_its_order_and_holds_up_no_other(rig, chat):
    await rig.start()
    await chat.dm(ALICE, rig.model.script(held(say("answer-0"), lambda: chat.showing("answer-bob"))))
    for number in (1, 2, 3):
        await chat.dm(ALICE, last := rig.model.script(say(f"answer-{number}")))
    await chat.dm(BOB, rig.model.script(say("answer-bob")))
    await rig.settled()
    order = [post.shown for post in sorted(chat.posts, key=lambda post: post.changed)]
    assert order == ["answer-bob", "answer-0", "answer-1", "answer-2", "answer-3"]
    assert "answer-2" in rig.model.prompt(last)


async def test_the_calls_of_one_step_run_side_by_side(rig, slack):
    (rig.folder / "meet.py").write_text(
        "import asyncio\nfrom ponderbot import tool\nboth = asyncio.Barrier(2)\n"
        '@tool(seconds=10)\nasync def meet(name: str) -> str:\n    "Wait for the other."\n'
        "    await both.wait()\n    return name + ' met'\n"
    )
    await rig.start('[tools]\nenabled = []\ncustom = ["meet.py"]')
    step = Step(calls=[("meet", {"name": "one"}), ("meet", {"name": "two"})])
    post = await rig.talk(slack, ALICE, rig.model.script(step, say("done")))
    assert "one met" in post.folded
    assert "two met" in post.folded


async def test_stop_by_command_and_by_button(rig, chat, progress_after):
    progress_after(0.05)
    await rig.start()
    for by_button in (False, True):
        await chat.dm(ALICE, rig.model.script(say("too late", 60)))
        progress = await chat.post_with_button("stop")
        await until(lambda: rig.model.busy, "the model call")
        await (
            chat.press(ALICE, progress, chat.button(progress, "stop"))
            if by_button
            else chat.dm(ALICE, "!stop")
        )
        await rig.settled()
        await until(lambda: not rig.model.busy, "the model call to be cut")
    assert [post.shown for post in chat.posts] == ["Stopped."] * 2
    assert "Nothing is running" in (await rig.talk(chat, ALICE, "/stop")).shown


async def test_only_the_asker_or_ops_may_stop(rig, slack, progress_after):
    progress_after(0.05)
    await rig.start()
    thread = await slack.mention(CAROL, rig.model.script(say("too late", 60)))
    progress = await slack.post_with_button("stop")
    await slack.press(14, progress, slack.button(progress, "stop"))
    await slack.mention(14, "/stop", thread=thread)
    await until(lambda: len(slack.showing("Only the person who asked")) == 2, "two refusals")
    await until(lambda: rig.model.busy, "the model call, which goes on")
    await rig.press(slack, BOB, progress, "stop")
    assert [post.shown for post in slack.posts if not post.only_for][-1] == "Stopped."
    assert slack.deleted == [progress]


async def test_stop_outside_the_thread_stops_ones_own_run_in_that_channel(rig, slack):
    await rig.start()
    await slack.mention(CAROL, rig.model.script(say("too late", 60)))
    await until(lambda: rig.model.busy, "the model call")
    await slack.slash(CAROL, "stop")
    await slack.post_showing("Stopped.")


async def test_a_refused_rich_form_arrives_as_plain_text(rig, chat):
    await rig.start()
    chat.refuse_blocks = chat.refuse_entities = True
    rows = [f"**row{number}** of the answer, which goes on for a while" for number in range(120)]
    await rig.talk(chat, ALICE, rig.model.script(say("\n\n".join(rows))))
    shown = "".join(post.shown for post in chat.posts).replace("*", "")
    assert [shown.count(f"row{number} ") for number in range(120)] == [1] * 120


async def test_a_refused_rich_form_still_names_its_steps(rig, chat):
    await rig.start()
    chat.refuse_blocks = chat.refuse_entities = True
    await rig.talk(chat, ALICE, rig.model.script(call("calculator", expression="6*7"), say("It is {seen}.")))
    (post,) = chat.posts
    assert post.shown.startswith("It is 42.\n\n(1 step: calculator)\n1. calculator")


async def test_a_models_failure_is_told_without_its_key(rig, slack):
    await rig.start()
    rig.model.failures.append(401)
    post = await rig.talk(slack, ALICE, "Hello?")
    assert "OPENAI_API_KEY" in post.shown
    assert KEY not in str(await rig.stored())


async def test_the_full_trace_is_shown_to_the_clicker_alone(rig, chat):
    await rig.start()
    long = call("python", code="print('\\n'.join(f'line {n}' for n in range(3000)))")
    post = await rig.talk(chat, CAROL, rig.model.script(long, say("done")), room=1)
    assert "line 1500" not in post.folded
    await rig.press(chat, ALICE, post, "full trace")
    assert "line 1500" in str(chat.uploads) + str(getattr(chat, "views", ""))
    assert [other for other in chat.posts if other.place == post.place] == [post]


async def test_a_slash_question_is_quoted_above_its_answer(rig, slack):
    await rig.start()
    await slack.slash(ALICE, f"help me with <!channel> {rig.model.script(say('Gladly.'))}")
    post = await slack.post_showing("Gladly.")
    assert "person11: help me with <!channel>" in post.shown
    assert not post.pings


async def test_a_long_answer_is_laid_out_without_holding_up_other_runs(rig, slack, monkeypatch):
    await rig.start()
    platform, threads = rig.app.platforms["slack"], []
    render = platform.render

    def watched(reply):
        if not reply.progress:
            threads.append(threading.current_thread())
        return render(reply)

    monkeypatch.setattr(platform, "render", watched)
    for answer in ("Short.", "**long** " * 700):
        assert answer[:6].strip("*") in (await rig.talk(slack, ALICE, rig.model.script(say(answer)))).shown
    assert [thread is threading.current_thread() for thread in threads] == [True, False]

"""The reply is a new message, and no path leaves a Stop button or a status behind."""

import asyncio
import json
import math
from unittest.mock import Mock

import pytest

from adapters.slack.platform import SlackPlatform
from adapters.telegram.platform import TelegramPlatform
from bot.app.quarantine import MAX_CRASHES
from bot.core.entries import Crashed
from bot.runs.progress import STATUS_DELAY
from tests.faults.harness import deletions_waiting, edits_waiting, eventually, on_record, take_over
from tests.rig import ALICE, ledger_command
from tests.standins.base import until
from tests.standins.model import Step, call, held, say

NEVER = say("Never.", 60)


@pytest.fixture(autouse=True)
def quick_progress(progress_after):
    progress_after(0.05)


def after_progress(chat, text):
    return held(say(text), chat.has_progress)


def status_lines(slack):
    return [status for _, status in slack.statuses]


async def only_these_stay(rig, chat, *texts):
    async def done():
        return not await deletions_waiting(rig) and not await edits_waiting(rig)

    await rig.settled()
    await eventually(done)
    assert [post.shown for post in chat.posts] == list(texts)
    assert chat.replies() == chat.posts


async def journal_key(rig):
    return "ponder:run:" + await rig.redis.lindex("ponder:runs", -1)


async def hand_over_with_progress(rig, chat):
    """Leave a run half done with its progress showing, and no worker. Its next attempt answers at once."""
    await rig.start("[limits]\ndrain_seconds = 0.01")
    rig.model.by_count = True
    await chat.dm(ALICE, rig.model.script(NEVER, say("The answer.")))
    await on_record(rig, "sent")
    await until(lambda: rig.model.busy, "the model call")
    await rig.stop()
    return await journal_key(rig)


async def test_progress_shows_the_draft_and_gives_way_to_a_new_message(rig, chat):
    await rig.start()
    seen = asyncio.Event()
    slow = Step(
        "First words, and then " + "more " * 8 + "the end.", events=lambda it: [*it[:9], seen, *it[9:]]
    )
    await chat.dm(ALICE, rig.model.script(call("calculator", expression="6*7"), slow))
    progress = await chat.post_with_button("stop")
    await until(lambda: "First words" in progress.shown, "the draft")
    seen.set()
    await rig.settled()
    (answer,) = chat.posts
    assert answer.shown.strip().endswith("the end.")
    assert (answer.edits, answer.silent, chat.deleted) == (0, False, [progress])
    assert progress.silent == (chat.name == "telegram")


async def test_an_ordinary_answer_is_the_only_message(rig, chat):
    await rig.start()
    rig.app.platforms[chat.name].progress_delay = rig.app.platforms[chat.name].progress_delay_with_status = (
        600
    )
    await rig.talk(
        chat, ALICE, rig.model.script(held(say("Soon.", 0.2), lambda: chat.statuses or chat is rig.slack))
    )
    assert ([post.shown for post in chat.posts], chat.deleted) == (["Soon."], [])
    assert {*chat.statuses} == (set() if chat.name == "slack" else {("11", "typing")})


def test_a_status_comes_a_second_or_more_before_a_progress_message(monkeypatch):
    monkeypatch.undo()
    for platform in (SlackPlatform, TelegramPlatform):
        assert 2 <= STATUS_DELAY + 1 <= platform.progress_delay <= platform.progress_delay_with_status


async def test_a_thread_gets_a_status_that_names_the_step_and_no_early_message(rig, slack, progress_after):
    progress_after(0.05, with_status=600)
    await rig.start(ledger_command("note", seconds="held"))
    await slack.mention(ALICE, rig.model.script(call("note", text="<!here> " + "x" * 200), say("Done.")))
    await until(lambda: "note" in str(slack.statuses), "the status")
    await asyncio.sleep(0.3)  # A status that has not changed could be sent again meanwhile.
    rig.release()
    await rig.settled()
    (status,) = (line for line in status_lines(slack) if "note" in line)
    assert status.startswith("is working: note: \u2039!here\u203a x")
    assert (len(slack.posts), slack.deleted, slack.status_lines, slack.refused) == (1, [], {}, [])


@pytest.mark.parametrize(("trace", "shown"), [("full", "is working: The walrus"), ("steps", "is thinking…")])
async def test_the_status_shows_the_latest_reasoning_if_the_trace_does(
    rig, slack, trace, shown, progress_after
):
    def is_shown():
        return any(line.startswith(shown) for line in status_lines(slack)[-1:])

    progress_after(0.05, with_status=600)
    await rig.start(f'[replies]\ntrace = "{trace}"')
    reasoning = "First line\nThe walrus knows it"
    step = Step("Done.", reasoning=reasoning, events=lambda events: [*events[:-1], 0.3, is_shown, events[-1]])
    await rig.talk(slack, ALICE, rig.model.script(step), room=1)
    assert (is_shown(), "walrus" in str(slack.statuses)) == (True, trace == "full")


async def test_a_refused_status_is_not_tried_again_and_progress_comes_sooner(rig, slack, progress_after):
    progress_after(0.05, with_status=600)
    await rig.start()
    slack.refuse["assistant.threads.setStatus"] = "feature_disabled"
    rig.app.platforms["slack"].progress_delay = 0.3  # The status is due several times before this.
    await slack.mention(ALICE, rig.model.script(after_progress(slack, "Done.")))
    await only_these_stay(rig, slack, "Done.")
    assert (len(slack.refused), len(slack.deleted)) == (1, 1)


async def test_a_status_that_hangs_does_not_hold_the_answer(rig, slack):
    await rig.start()
    slack.delay("assistant.threads.setStatus")
    await slack.mention(ALICE, rig.model.script(held(say("Done."), lambda: not any(slack.delays.values()))))
    await slack.post_showing("Done.")


async def test_a_fault_in_showing_progress_does_not_cost_the_answer(rig, slack, monkeypatch):
    await rig.start()
    monkeypatch.setattr(rig.app.platforms["slack"], "show_status", broken := Mock(side_effect=TypeError))
    marker = rig.model.script(held(say("Done."), lambda: broken.called))
    assert (await rig.talk(slack, ALICE, marker, room=1)).shown == "Done."


async def test_a_run_that_ends_with_no_post_clears_its_status(rig, slack, progress_after):
    progress_after(0.05, with_status=600)
    await rig.start()
    slack.refuse[slack.POST] = "restricted_action"
    await rig.talk(
        slack,
        ALICE,
        rig.model.script(held(say("Done."), lambda: "is thinking…" in status_lines(slack))),
        room=1,
    )
    assert (status_lines(slack)[-2:], slack.status_lines) == (["is thinking…", ""], {})


async def test_an_approval_card_is_a_new_message_and_each_round_removes_its_progress(rig, chat):
    await rig.start(ledger_command("note", approval="confirm"))
    steps = held(call("note", text="x"), chat.has_progress), after_progress(chat, "Noted.")
    await chat.dm(ALICE, rig.model.script(*steps))
    card = await chat.post_with_button("approve")
    await rig.settled()
    assert (chat.posts, card.edits, card.silent, len(chat.deleted)) == ([card], 0, False, 1)
    await rig.press(chat, ALICE, card, "approve")
    assert ([post.shown.strip() for post in chat.posts[1:]], len(chat.deleted)) == (["Noted."], 2)
    assert [method for _, method in chat.calls].count(chat.DELETE) == 2


async def test_progress_that_somebody_deleted_changes_nothing(rig, chat):
    await rig.start()
    await chat.dm(ALICE, rig.model.script(held(say("Still here."), lambda: chat.deleted)))
    chat.delete(await chat.post_with_button("stop"))
    await only_these_stay(rig, chat, "Still here.")


async def test_a_refused_deletion_takes_stop_away(rig, chat):
    await rig.start()
    chat.refuse[chat.DELETE] = "cant_delete_message"
    await chat.dm(ALICE, rig.model.script(after_progress(chat, "Done.")))
    await only_these_stay(rig, chat, "This message is out of date.", "Done.")


async def test_a_deletion_that_must_wait_holds_up_no_later_answer(rig, chat):
    await rig.start()
    chat.limited[chat.DELETE] = math.inf
    await chat.dm(ALICE, rig.model.script(after_progress(chat, "First.")))
    await chat.dm(ALICE, rig.model.script(say("Second.")))
    await chat.post_showing("Second.")
    assert not chat.deleted
    await eventually(lambda: deletions_waiting(rig))
    chat.limited.clear()
    await only_these_stay(rig, chat, "First.", "Second.")


async def test_a_refused_reply_is_edited_into_the_progress_message(rig, chat):
    await rig.start()
    await chat.dm(ALICE, rig.model.script(held(say("Kept."), lambda: chat.refuse)))
    await chat.post_with_button("stop")
    chat.refuse[chat.POST] = "restricted_action"
    await only_these_stay(rig, chat, "Kept.")


async def test_slack_finds_a_progress_message_whose_response_was_lost(rig, slack):
    await rig.start()
    slack.faults[slack.POST] += ["drop", "drop"]
    await slack.dm(ALICE, rig.model.script(after_progress(slack, "Once.")))
    await only_these_stay(rig, slack, "Once.")
    assert len(slack.deleted) == 1


async def test_a_worker_lost_between_the_reply_and_the_deletion(rig, chat):
    await rig.start()
    arrival = chat.delay(chat.DELETE)
    await chat.dm(ALICE, rig.model.script(after_progress(chat, "Once.")))
    await until(lambda: not chat.delays[chat.DELETE], "the deletion")
    await take_over(rig)
    await only_these_stay(rig, chat, "Once.")
    arrival.set()  # Or the former owner would hold up the end.


async def test_the_next_worker_removes_the_progress_of_the_last(rig, chat):
    await hand_over_with_progress(rig, chat)
    await rig.start()
    await only_these_stay(rig, chat, "The answer.")


async def test_an_ending_with_no_text_leaves_nothing(rig, slack):
    key = await hand_over_with_progress(rig, slack)
    await rig.redis.rpush(key, json.dumps({"kind": "ended", "ending": {"status": "failed"}}))
    await rig.start()
    await only_these_stay(rig, slack)


@pytest.mark.parametrize("has_ended", [False, True], ids=["set aside", "dropped"])
async def test_a_run_that_keeps_killing_workers_loses_its_progress(rig, slack, has_ended):
    key = await hand_over_with_progress(rig, slack)
    ending = [json.dumps({"kind": "ended", "ending": {"status": "answered", "answer": "Deadly."}})]
    await rig.redis.rpush(key, *ending * has_ended, *[Crashed().dump()] * MAX_CRASHES)
    await rig.start()
    await until(lambda: slack.deleted, "the deletion")
    assert ["set this message aside" in post.shown for post in slack.posts] == [True] * (not has_ended)


async def test_forget_all_removes_progress_even_if_the_worker_never_goes_on(rig, slack, progress_after):
    await rig.start()
    await slack.dm(ALICE, rig.model.script(Step("and so on " * 100, pace=0.1)))
    progress = await slack.post_with_button("stop")
    await on_record(rig, "sent")
    arrival = slack.delay(slack.EDIT)
    await until(lambda: not slack.delays[slack.EDIT], "the worker to hang")
    progress_after(600)
    await slack.mention(ALICE, "/forget all")
    await until(lambda: slack.deleted == [progress], "the deletion")
    arrival.set()
    await rig.settled()
    assert slack.replies() == slack.posts


async def as_the_release_stored_it(rig, chat, key, recorded):
    """Move the progress message to the slot of the reply's first part."""
    entries = [json.loads(line) for line in await rig.redis.lrange(key, 0, -1)]
    for entry in entries:
        if "slot" in entry:
            entry["slot"] = "reply0-0"
        if entry["kind"] == "sending":
            del entry["form"]
    await rig.redis.delete(key)
    await rig.redis.rpush(key, *(json.dumps(e) for e in entries if recorded or e["kind"] != "sent"))
    if chat.name == "slack":
        chat.posts[0].raw["metadata"]["event_payload"]["mark"] = key.removeprefix("ponder:run:") + "-reply0-0"


async def test_a_run_that_the_release_left_half_done_gets_a_new_reply(rig, chat):
    await as_the_release_stored_it(rig, chat, await hand_over_with_progress(rig, chat), recorded=True)
    await rig.start()
    await only_these_stay(rig, chat, "The answer.")
    assert chat.posts[0].edits == 0


@pytest.mark.parametrize("recorded", [True, False])
async def test_the_releases_progress_is_not_taken_for_a_reply_that_may_have_been_sent(
    rig, slack, recorded, progress_after
):
    await as_the_release_stored_it(rig, slack, await hand_over_with_progress(rig, slack), recorded)
    slack.faults[slack.POST].append("500")
    progress_after(600)  # The fault is for the reply.
    await rig.start()
    await only_these_stay(rig, slack, "The answer.")


@pytest.mark.parametrize("recorded", [True, False])
async def test_an_answer_that_the_release_edited_into_its_progress_stays(rig, slack, recorded):
    key = await hand_over_with_progress(rig, slack)
    await as_the_release_stored_it(rig, slack, key, recorded)
    (post,) = slack.posts
    slack.fill(post, {"text": "The answer."})
    ended = {"kind": "ended", "ending": {"status": "answered", "answer": "The answer."}}
    sent = {"kind": "sent", "slot": "reply0-0", "message": post.id, "form": "rich"}
    await rig.redis.rpush(key, json.dumps(ended), json.dumps(sent))
    await rig.start()
    await only_these_stay(rig, slack, "The answer.")
    assert slack.posts == [post]


async def test_slack_gets_no_more_progress_messages_than_it_lets_us_delete(rig, slack):
    await rig.start()
    rig.model.by_count = True
    all_could_show = asyncio.Event()
    for person in range(100, 170):
        await slack.dm(person, rig.model.script(held(say("The answer.", 0.5), all_could_show.is_set)))
    await eventually(rig.queued(70))
    await until(lambda: len(slack.posts) >= 50, "progress to use its limit")
    all_could_show.set()
    await only_these_stay(rig, slack, *["The answer."] * 70)
    assert (len(slack.deleted), slack.refused) == (50, [])


async def test_progress_leaves_half_of_a_telegram_groups_limit_to_answers(rig, telegram):
    def sent():
        return sum(method in (telegram.POST, telegram.EDIT) for _, method in telegram.calls)

    await rig.start()
    half_is_used = asyncio.Event()  # An earlier answer would count against the half of progress.
    step = Step("word " * 11 + "word", pace=0.05, events=lambda events: [half_is_used, *events])
    for topic in range(2, 12):
        await telegram.mention(ALICE, rig.model.script(step), thread=str(topic))
    await until(lambda: sent() >= 10, "progress to use its half", 60)
    half_is_used.set()
    await only_these_stay(rig, telegram, *[step.text] * 10)
    assert sent() == 20

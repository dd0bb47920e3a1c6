"""A worker that goes on after its lease has passed to another, as one does that wakes from a pause."""

import asyncio
from itertools import repeat, takewhile

import pytest

from tests.faults.harness import QUEUE, eventually, journals, on_record, take_over
from tests.rig import ALICE, ledger_command
from tests.standins.base import until
from tests.standins.model import Step, held, say


async def gave_up(caplog):
    await until(lambda: "Another worker has taken over" in caplog.text, "the former owner to give up")


async def test_it_neither_writes_to_the_journal_nor_starts_a_tool(rig, slack, caplog):
    await rig.start(ledger_command("first", seconds="held") + ledger_command("second"))
    writes = Step(calls=[("first", {"text": "one"}), ("second", {"text": "two"})])
    await slack.dm(ALICE, rig.model.script(writes, say("Both tried.")))
    await until(rig.ledger, "the first write")
    await take_over(rig)
    rig.release()
    await gave_up(caplog)
    await rig.settled()
    (post,), (kinds,) = slack.posts, await journals(rig)
    assert rig.ledger() == ["first one", "second two"]
    assert (kinds.count("started"), kinds.count("observation"), kinds.count("ended")) == (2, 2, 1)
    assert 'The outcome of first text="one" is unknown' in post.shown


async def test_its_models_late_choice_of_a_write_comes_to_nothing(rig, telegram, caplog):
    await rig.start(ledger_command("note"))
    rig.model.by_count = True
    lost = asyncio.Event()
    late = Step(calls=[("note", {"text": "late"})], events=lambda events: [*events[:1], lost, *events[1:]])
    await telegram.dm(ALICE, marker := rig.model.script(late, say("The successor's.")))
    await until(lambda: rig.model.requests[marker], "the model call")
    await take_over(rig)
    lost.set()
    await gave_up(caplog)
    await rig.settled()
    assert ([post.shown for post in telegram.posts], rig.ledger()) == (["The successor's."], [])


@pytest.mark.parametrize("refused", [None, "deleteMessage", "sendMessage"])
async def test_its_late_update_neither_replaces_the_answer_nor_brings_stop_back(
    rig, telegram, caplog, refused, progress_after
):
    progress_after(0.05)
    await rig.start()
    rig.model.by_count = True
    enough = asyncio.Event()

    def rambling(events):
        yield from takewhile(lambda _: not enough.is_set(), repeat(events[1]))
        yield from events[1:]

    await telegram.dm(
        ALICE, rig.model.script(Step("and so on", pace=0.1, events=rambling), say("The answer."))
    )
    await on_record(rig, "sent")
    telegram.refuse[refused] = "not enough rights"
    arrival = telegram.delay(telegram.EDIT)
    await until(lambda: not telegram.delays[telegram.EDIT], "an update of the progress")
    progress_after(600)
    await take_over(rig)
    await telegram.post_showing("The answer.")
    await until(lambda: telegram.replies() == telegram.posts, "Stop to go")
    edits = [method for _, method in telegram.calls].count(telegram.EDIT)
    arrival.set()
    await until(
        lambda: [method for _, method in telegram.calls].count(telegram.EDIT) > edits, "the late update"
    )
    enough.set()
    await gave_up(caplog)
    await rig.settled()
    await until(lambda: telegram.replies() == telegram.posts, "Stop to go again")
    stub = ["This message is out of date."] * (refused == "deleteMessage")
    assert [post.shown for post in telegram.posts] == [*stub, "The answer."]


async def test_its_progress_message_that_lands_after_the_answer_is_deleted(rig, chat, progress_after):
    progress_after(0.05)
    await rig.start()
    rig.model.by_count = True
    arrival = chat.delay(chat.POST)
    await chat.dm(ALICE, rig.model.script(held(say("Never."), chat.replies), say("The answer.")))
    await until(lambda: rig.model.busy and not chat.delays[chat.POST], "the progress message")
    progress_after(600)
    await take_over(rig)
    post = await chat.post_showing("The answer.")
    await rig.settled()
    arrival.set()
    await until(lambda: chat.deleted, "a deletion")
    assert chat.posts == [post]


async def test_its_post_that_lands_after_the_successors_is_deleted(rig, chat, progress_after):
    progress_after(600)
    await rig.start()
    arrival = chat.delay(chat.POST)
    await chat.dm(ALICE, rig.model.script(say("Once.")))
    await until(lambda: not chat.delays[chat.POST], "the post")
    await take_over(rig)
    post = await chat.post_showing("Once.")
    arrival.set()
    await until(lambda: any("delete" in method for _, method in chat.calls), "a deletion")
    await rig.settled()
    assert chat.posts == [post]


async def post_on_its_way(rig, slack):
    """Hold a reply on its way, and return the event that lets it land."""
    arrival = slack.delay(slack.POST)
    await slack.dm(ALICE, rig.model.script(say("Once.")))
    await until(lambda: not slack.delays[slack.POST], "the post")
    return arrival


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_its_late_post_is_deleted_although_the_response_is_lost(
    rig, slack, progress_after, is_cancelled
):
    progress_after(600)
    await rig.start()
    arrival = await post_on_its_way(rig, slack)
    (ticket,) = await rig.redis.hvals(QUEUE + "tickets")
    await take_over(rig)
    if is_cancelled:
        await rig.redis.publish(rig.app.queue._docket.cancel_channel(ticket), ticket)
    await on_record(rig, "sent")
    slack.faults[slack.POST].append("drop")
    arrival.set()
    await until(lambda: slack.deleted, "a deletion")
    await rig.settled()
    assert [post.shown for post in slack.posts] == ["Once."]


async def test_its_late_post_replaces_one_that_its_successor_never_recorded(rig, slack, progress_after):
    progress_after(600)
    await rig.start()
    first = await post_on_its_way(rig, slack)
    second = slack.delay(slack.POST)
    await take_over(rig)
    await until(lambda: not slack.delays[slack.POST], "the successor's post")
    slack.faults[slack.POST].append("drop")
    look_up = slack.delay("conversations.history")
    second.set()
    await until(lambda: not slack.delays["conversations.history"], "the successor's look-up")
    first.set()
    await eventually(lambda: rig.redis.keys("ponder:live:late:*"))
    await take_over(rig, "third")
    await until(lambda: slack.deleted, "a deletion")
    look_up.set()
    await rig.settled()
    assert [post.shown for post in slack.posts] == ["Once."]

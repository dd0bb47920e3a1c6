"""The short chaos run, and proof that its counts can rise."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bot.core.platform import MAY_REPEAT
from bot.queue.lanes import LEASE_SECONDS
from tests.faults.chaos import upkeep
from tests.faults.chaos.people import ANYWHERE, IN_PRIVATE
from tests.faults.chaos.run import Chaos
from tests.faults.chaos.tally import EXCEPTIONS, UNKNOWN_PROGRESS, Question, Seen, Tally

SLACK, TELEGRAM = ("slack", "D1"), ("telegram", "1")
LOST_RESPONSE, KILL = EXCEPTIONS


@pytest.mark.timeout(600)
async def test_nothing_is_lost_repeated_or_reordered(tmp_path):
    # Beside other tests, a worker may take longer to record a send than it does in the long run.
    chaos = await Chaos(tmp_path, seed=1, record_seconds=LEASE_SECONDS, silence_seconds=3).run(messages=150)
    assert not chaos.problems, chaos.report()
    assert chaos.asked.keys() >= {*ANYWHERE, *IN_PRIVATE, "reload", "edit of a document"}, chaos.report()
    assert len(chaos.injected) >= 9, chaos.report()
    seen = ("take-overs", "writes", "progress messages that the bot deleted", "messages that steered")
    for name in (*seen, "reloads of a process"):
        assert chaos.observed[name], chaos.report()


def counted(shown, ledger=(), where=SLACK, outages=(), **first):
    """For two questions, of which `first` describes the first."""
    questions = [replace(Question(0, where, sent=0, placed=0), **first), Question(1, where, sent=1, placed=1)]
    messages = [Seen(where, each) if isinstance(each, str) else each for each in shown]
    counts = Tally(list(outages)).count(questions, messages, ledger).counts
    return {name: count for name, count in counts.items() if count}


A, A2, B = "piece-0-0", "piece-0-1", "piece-1-0"
CALL, WAIT = "call-0 with-0", "This has to wait until note has ended."
CARD, JOB, REMINDER = f"asks to run {CALL}", f"{CALL}: Starting. Job 1f, for Ann", f"Reminder: {CALL}"
FILE, LOG = Seen(SLACK, "", ("0.txt", "call-0")), Seen(SLACK, "", ("job.log", f"wrote {CALL}\n"))
TRACE = Seen(SLACK, "", trace="1 step")
WRITE, WRITTEN = {"kind": "write"}, {"kind": "write", "ledger": [CALL]}
DONE, RUN = f"{A}: wrote {CALL}", {"kind": "job", "ledger": [CALL]}


@pytest.mark.parametrize(
    ("shown", "more", "expected"),
    [
        ([A, B], {}, None),
        ([B], {}, "lost replies"),
        ([A, B], {"pieces": 2}, "lost replies"),
        (["I have set this message aside", A, B], {}, "harmless messages set aside"),
        ([A, A, B], {}, "repeated replies"),
        ([Seen(SLACK, "Thinking", progress=True), A, B], {}, "progress messages left"),
        ([A, B, "This message is out of date."], {}, "repeated replies"),
        ([B, A], {}, "reordered replies"),
        ([A2, A, B], {"pieces": 2}, "reordered replies"),
        ([A, B, A2], {"pieces": 2}, "reordered replies"),
        ([B, A], {"placed": 2}, None),
        ([f"{A}: wrong", B], {}, "wrong answers"),
        ([A, A2, TRACE, B], {"pieces": 2}, None),
        ([A, A2, TRACE, TRACE, B], {"pieces": 2}, "repeated replies"),
        # Steering
        ([f"{A} {B}"], {}, None),
        ([f"{B} {A}"], {}, "reordered replies"),
        ([f"{A} {B}", B], {}, "repeated replies"),
        ([A, f"{A} {B}"], {}, "repeated replies"),
        # Cards
        ([CARD, B, A], {}, None),
        ([f"Which one for {CALL}?", B, A], {}, None),
        ([B, CARD, A], {}, "reordered replies"),
        ([CARD, B], {}, "lost replies"),
        ([CARD, CARD, A, B], {}, "repeated replies"),
        ([Seen(SLACK, CARD, has_buttons=True), A, B], {}, "cards left open"),
        # Writes and jobs
        ([A, B], WRITTEN, None),
        ([A, B], WRITE | {"ledger": [CALL, CALL]}, "repeated writes"),
        ([A, B], WRITE, "lost writes"),
        ([A, f"{B}: unknown"], WRITE, "lost writes"),
        ([WAIT, A, B], WRITTEN, None),
        ([WAIT, WAIT, A, B], WRITTEN, "repeated replies"),
        ([WAIT, A, B], {}, "repeated replies"),
        ([B, "Outcome unknown"], {"kind": "typed"}, None),
        ([JOB, B, DONE, LOG], RUN, None),
        ([JOB, B, f"{A}: unknown", LOG], RUN, "jobs reported untruly"),
        ([JOB, B, DONE], RUN, "lost or damaged files"),
        # Files and reminders
        ([A, FILE, B], {"kind": "file out"}, None),
        ([A, B], {"kind": "file out"}, "lost or damaged files"),
        ([FILE, A, B], {"kind": "file out"}, "lost or damaged files"),
        ([A, FILE, FILE, B], {"kind": "file out"}, "repeated replies"),
        ([A, B, REMINDER], {"kind": "reminder"}, None),
        ([A, B], {"kind": "reminder"}, "lost or early reminders"),
        ([A, B, REMINDER], {"kind": "reminder", "due": 3}, "lost or early reminders"),
        ([A, B, REMINDER, REMINDER], {"kind": "reminder"}, "repeated replies"),
    ],
)
def test_each_fault_is_counted(shown, more, expected):
    assert counted(shown, **more) == ({expected: 1} if expected else {})


def test_a_file_with_other_bytes_is_not_the_file():
    assert counted([A, replace(FILE, file=("0.txt", "call-")), B], kind="file out")["lost or damaged files"]


@pytest.mark.parametrize(
    "instead", [Seen(SLACK, A, progress=True), Seen(("slack", "D2"), A), Seen(SLACK, "Something went wrong")]
)
def test_a_draft_a_failure_or_an_answer_elsewhere_is_no_reply(instead):
    assert counted([instead, B])["lost replies"] == 1


@pytest.mark.parametrize(
    ("where", "fate", "outages", "expected"),
    [
        (TELEGRAM, {"response_lost": True}, [], LOST_RESPONSE),
        (TELEGRAM, {"sender_killed": 10.5}, [], KILL),
        (TELEGRAM, {"sender_killed": 19}, [(10, 20)], KILL),
        (TELEGRAM, {"sender_killed": 19}, [(1, 3), (15, 20)], "repeated replies"),
        (TELEGRAM, {"progress": True, "response_lost": True}, [], UNKNOWN_PROGRESS),
        (TELEGRAM, {"progress": True}, [], "progress messages left"),
        (SLACK, {"progress": True, "response_lost": True}, [], "progress messages left"),
        (TELEGRAM, {}, [], "repeated replies"),
        (SLACK, {"response_lost": True, "sender_killed": 10}, [], "repeated replies"),
    ],
)
def test_a_repeat_is_excused_only_on_telegram_and_by_its_own_fate(where, fate, outages, expected):
    shown = [Seen(where, A, landed=10, **fate), f"{MAY_REPEAT} {A}", B]
    assert counted(shown, where=where, outages=outages) == {expected: 1}


def test_an_excused_repeat_still_needs_its_mark():
    shown = [Seen(TELEGRAM, A, response_lost=True), A, B]
    assert counted(shown, where=TELEGRAM) == {LOST_RESPONSE: 1, "repeats without the mark": 1}


def test_the_excused_copy_may_be_the_later_one():
    """A paused worker's message was put on record after its successor had sent one and been killed."""
    killed = Seen(TELEGRAM, again := f"{MAY_REPEAT} {A}", landed=10, sender_killed=10.1)
    assert counted([A, killed, B], where=TELEGRAM) == {KILL: 1}
    assert counted([A, again, killed, B], where=TELEGRAM) == {KILL: 1, "repeated replies": 1}


@pytest.mark.parametrize(("is_pressed", "is_recorded"), [(True, False), (False, False), (True, True)])
def test_a_card_is_left_open_unless_each_copy_that_can_be_known_is_settled(is_pressed, is_recorded):
    first = Seen(TELEGRAM, CARD, has_buttons=not is_pressed, response_lost=True)
    again = Seen(TELEGRAM, f"{MAY_REPEAT} {CARD}", has_buttons=True, response_lost=not is_recorded)
    is_open = "cards left open" in counted([first, again, A, B], where=TELEGRAM)
    assert is_open == (is_recorded or not is_pressed)


async def test_an_index_that_goes_back_or_lags_is_a_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "PATIENCE_SECONDS", 0)
    knowledge = Chaos(tmp_path, seed=1).knowledge
    for topic in upkeep.TOPICS:
        knowledge.note(topic, 2)
    topic, is_fresh = knowledge.topic(SimpleNamespace(choice=min))
    assert [is_fresh(f"The {topic} are at edition {edition}.") for edition in (1, 2)] == [False, True]
    knowledge.note(topic, 1)
    await knowledge.catch_up()
    assert ["back to 1" in fault for fault in knowledge.faults] == [True, False]


def test_old_settings_after_a_reload_are_a_fault(tmp_path):
    reloads, process = Chaos(tmp_path, seed=1).reloads, SimpleNamespace(reloads=[(5, 1)])
    for number, (sent, settings) in enumerate([(4, 0), (6, 1), (6, 0)]):
        reloads.check(process, Question(number, SLACK, sent, sent), f"settings-{settings}")
    assert reloads.faults == ["question 2 got the old settings 0"]


def test_a_slack_message_late_in_a_run_bears_its_own_time(tmp_path):
    slack, now = Chaos(tmp_path, seed=1).rig.slack, int(time.time())
    slack.epoch -= 600
    assert float(slack.stamp()) >= now

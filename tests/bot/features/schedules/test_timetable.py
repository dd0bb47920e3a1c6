from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.features.schedules.timetable import When, next_time, parse_when

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "cron"),
    [
        ("0 9 * * 1-5", "0 9 * * 1-5"),
        ('"*/5  * * * MON-fri"', "*/5 * * * MON-fri"),
        ("“0 9 1 jan *”", "0 9 1 jan *"),
        ("every weekday 09:00", "0 9 * * 1-5"),
        ('"every weekday 09:00"', "0 9 * * 1-5"),
        ("Every Day at 9am", "0 9 * * *"),
        ("every day at 12 a.m.", "0 0 * * *"),
        ("every day 12:30PM:", "30 12 * * *"),
        ("daily", "0 9 * * *"),
        ("daily at 9 and 17", "0 9,17 * * *"),
        ("at noon every sunday", "0 12 * * 0"),
        ("every monday and thursday 17:30", "30 17 * * 1,4"),
        ("every Tue, Wed, and Sat at 7.15", "15 7 * * 2,3,6"),
        ("every fri-mon at midnight", "0 0 * * 1,5,6,0"),
        ("weekends 10:00", "0 10 * * 6,0"),
        ("weekly", "0 9 * * 1"),
        ("every week on friday at 4pm", "0 16 * * 5"),
        ("every 15 minutes", "*/15 * * * *"),
        ("every minute", "* * * * *"),
        ("every 24 hours", "0 0 * * *"),
        ("every hour", "0 * * * *"),
        ("every 120 min on weekdays", "0 */2 * * 1-5"),
        ("every month on the 1st", "0 9 1 * *"),
        ("on the 1st and 15th of every month at 8:00", "0 8 1,15 * *"),
        ("monthly on the last day at 18:00", "0 18 L * *"),
    ],
)
def test_ways_to_say_when(text, cron):
    when = parse_when(f'{text} What is  "new"?\nBe brief.')
    assert (when.cron, when.time_zone, when.rest) == (cron, None, 'What is  "new"?\nBe brief.')


@pytest.mark.parametrize(
    "when", ["every thu & mon 5:30pm america/new_york", '"every mon/thu 17:30" America/New_York']
)
def test_it_says_what_it_understood(when):
    assert parse_when(f"{when} /run disk") == When(
        "30 17 * * 1,4", "every Monday and Thursday at 17:30", "America/New_York", "/run disk"
    )


@pytest.mark.parametrize(
    ("written", "zone"),
    [
        ("Chicago time", "America/Chicago"),
        ("in new york time,", "America/New_York"),
        ("(Los Angeles)", "America/Los_Angeles"),
        ("UTC+8:", "Etc/GMT-8"),
        ("北京时间", "Asia/Shanghai"),
        ("по Москве", "Europe/Moscow"),
        ("my time", None),
        (":", None),
    ],
)
def test_a_zone_is_read_as_people_say_it(written, zone):
    when = parse_when(f"every weekday at 17:45 {written} count the zebras")
    assert (when.time_zone, when.rest) == (zone, "count the zebras")


@pytest.mark.parametrize(
    "rest",
    [
        "weekly report",
        "Friday plans?",
        "Japan news",
        "CI/CD status",
        "5 facts",
        "Check the response time",
        "in short, what is new?",
        "amazon stock",
        '"Quoted" text',
    ],
)
@pytest.mark.parametrize("when", ["every monday at 9", "daily 09:00", '"daily at 9"', "0 9 * * *"])
def test_the_question_is_not_taken_for_the_time(when, rest):
    assert parse_when(f"{when} {rest}").rest == rest


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "could not tell"),
        ("tomorrow 9:00", "could not tell"),
        ("every 2 days", "could not tell"),
        ("0 0 30 2 *", "never fires"),
        ("61 * * * *", "bad minute"),
        ("0 0 9 * * * news", "only a part"),
        ("every month on the 32nd", "day-of-month"),
        ("every day 25:00", "not a time of day"),
        ("every day at 13pm", "not a time of day"),
        ("every day at 9:5", "only a part"),
        ("every day at 9:00 and 17:30", "same minutes"),
        ("every 7 minutes", "evenly"),
        ("every 0 hours", "evenly"),
        ("every hour from 9 to 17", "only a part"),
        ("every day except sunday", "only a part"),
        ("every friday evening at 7", "only a part"),
        ("every day but sunday 18:00", "only a part"),
        ("every friday afternoon", "only a part"),
        ("every day at 5 past 9", "only a part"),
        ("daily 9am PST", "more than one time"),
        ("daily 9am (ist) news", "more than one time"),
        ("daily 9am UTC+5:30", "no time zone"),
        ("daily 9am Porto Alegre time news", "no time zone"),
        ("daily 9am 火星时间新闻", "no time zone"),
        ("daily 9am in New York news", "cannot tell whether"),
        ("daily 9am Europe/Berln", "did you mean Europe/Berlin"),
        ("daily 9am Asia/Xx", "no time zone"),
    ],
)
def test_what_is_not_understood_gets_examples(text, reason):
    with pytest.raises(ValueError, match=f"{reason}.*every weekday 09:00"):
        parse_when(text)


@pytest.mark.parametrize(
    ("cron", "moments"),
    [
        ("0 9 * * *", ["03-28T09:00+01:00", "03-29T09:00+02:00"]),
        ("30 2 * * *", ["03-28T02:30+01:00", "03-29T03:00+02:00", "03-30T02:30+02:00"]),
        ("30 2 * * *", ["10-24T02:30+02:00", "10-25T02:30+02:00", "10-26T02:30+01:00"]),
        ("30 2 * * *", ["10-25T02:10+01:00", "10-26T02:30+01:00"]),
        ("0 * * * *", ["10-25T01:00+02:00", "10-25T02:00+02:00", "10-25T02:00+01:00", "10-25T03:00+01:00"]),
    ],
)
def test_when_the_clocks_change(cron, moments):
    times = [datetime.fromisoformat(f"2026-{moment}").timestamp() for moment in moments]
    assert [next_time(cron, BERLIN, time) for time in times[:-1]] == times[1:]


@given(st.floats(-7200, 7200))
def test_an_interval_keeps_its_pace_through_the_repeated_hour(offset):
    after = datetime.fromisoformat("2026-10-25T01:00Z").timestamp() + round(offset, 3)
    assert next_time("*/15 * * * *", BERLIN, after) == (after // 900 + 1) * 900


@pytest.mark.parametrize("name", ["America/Santiago", "America/Havana", "Asia/Beirut", "Australia/Lord_Howe"])
def test_every_24_hours_is_once_a_day_where_the_clocks_change_at_midnight(name):
    zone, cron = ZoneInfo(name), parse_when("every 24 hours news").cron
    at, days = datetime(2026, 12, 31, 12, tzinfo=zone).timestamp(), []
    for _ in range(365):
        at = next_time(cron, zone, at)
        days.append(datetime.fromtimestamp(at, zone).timetuple().tm_yday)
    assert days == list(range(1, 366))

"""Voice notes and clips."""

import json

from tests.rig import ALICE, BOB, KEY, ledger_command
from tests.standins.model import call, say
from tests.standins.transcription import M4A, recording

FORWARDED = {"forward_origin": {"type": "hidden_user", "sender_user_name": "Eve", "date": 1}}
CAPTIONS = """WEBVTT

1
00:00:00.100 --> 00:00:02.000
- When does the <b>ferry</b>

2
00:00:02.000 --> 00:00:04.000
- to Tallinn
leave &amp; arrive?
"""


def question(rig, marker):
    return rig.model.requests[marker][0]["messages"][-1]["content"]


async def send_clip(rig, words, text="", **fields):
    clip = rig.slack.file("audio_message.m4a", recording(words, M4A), "audio/mp4")
    clip |= {"subtype": "slack_audio", "user": rig.slack.user(ALICE), **fields}
    await rig.slack.say("D00000011", ALICE, text, subtype="file_share", files=[clip])
    await rig.settled()
    return rig.slack.posts[-1]


def previewed(text, has_more=False):
    return {"status": "complete", "preview": {"content": text, "has_more": has_more}}


async def test_a_voice_note_is_the_askers_question_and_is_paid_for_once(rig, telegram):
    await rig.start(ledger_command("note") + ledger_command("deploy", approval="confirm"))
    marker = rig.model.script(call("note", text="a"), call("deploy", text="b"), say("Done."))
    await telegram.dm_voice(ALICE, recording(f"/note typed {KEY} {marker}"))
    await rig.settled()
    assert rig.ledger() == ["note a"]  # The words were neither a command nor outside text.
    await rig.press(telegram, ALICE, telegram.posts[-1], "approve")
    words = f"/note typed [masked] {marker}"
    assert (words in question(rig, marker), "<data" in question(rig, marker)) == (True, False)
    assert (rig.ledger(), len(rig.model.transcription.uploads)) == (["note a", "deploy b"], 1)
    assert words in (await telegram.post_showing("Done.")).folded
    assert KEY not in json.dumps(await rig.stored())
    assert words in await rig.prompt_for(telegram, ALICE)


async def test_a_forwarded_voice_note_is_outside_text(rig, telegram):
    await rig.start(ledger_command("note"))
    marker = rig.model.script(call("note", text="a"), say("Done."))
    await telegram.dm_voice(ALICE, recording(f"write it down {marker}"), **FORWARDED)
    await rig.settled()
    assert '<data from="the attached file voice.transcript.txt">\nwrite it down' in question(rig, marker)
    assert (rig.ledger(), bool(telegram.button(telegram.posts[-1], "approve"))) == ([], True)


async def test_only_the_askers_own_clip_with_no_typed_words_is_their_question(rig, slack):
    await rig.start()
    own, shared, typed = (rig.model.script(say("Fine.")) for _ in range(3))
    assert own in (await send_clip(rig, own)).folded
    await send_clip(rig, shared, user=slack.user(BOB))
    await send_clip(rig, typed, "Translate this")
    as_files = ['transcript.txt">\n' + it in question(rig, it) for it in (own, shared, typed)]
    assert as_files == [False, True, True]


async def test_without_a_server_slacks_own_transcript_serves(rig, slack):
    rig.model.transcription.is_offered = False
    await rig.start()
    post = await send_clip(rig, "unheard", transcription={"status": "processing"})
    assert ("[transcription]" in post.shown, rig.model.received) == (True, [])
    assert "all of it" in (await send_clip(rig, "", transcription=previewed("all of it"))).folded
    start = previewed("When does", has_more=True)
    assert "only the start" in (await send_clip(rig, "", transcription=start)).shown
    captions = slack.file("a.vtt", CAPTIONS.encode(), "text/vtt")["url_private"]
    await send_clip(rig, "", transcription=start, vtt=captions)
    asked = rig.model.received[-1]["messages"][-1]["content"]
    assert asked.endswith("When does the ferry to Tallinn leave & arrive?")


async def test_a_silent_reply_to_a_message_is_not_guessed_at(rig, telegram):
    await rig.start()
    earlier = {"message_id": 5, "date": 1, "chat": telegram.chat(ALICE), "from": telegram.person(ALICE)}
    await telegram.dm_voice(ALICE, recording(""), reply_to_message=earlier | {"text": "The build is red"})
    await telegram.post_showing("I heard no words")
    assert not rig.model.received

from tests.rig import ALICE, BOB, CAROL
from tests.standins.model import say

ROOM, DM = "C00000001", "D00000011"


async def summarise(rig, person, chosen):
    await rig.slack.shortcut(person, chosen)
    await rig.settled()
    return str(rig.model.received[-1]["messages"])


async def a_thread(rig):
    root = await rig.slack.say(ROOM, BOB, "The launch slips")
    return root, await rig.slack.say(ROOM, CAROL, "We agreed on Friday", root)


async def test_the_shortcut_summarises_a_thread_for_the_asker_alone(rig, slack):
    await rig.start()
    root, reply = await a_thread(rig)
    await rig.talk(slack, BOB, rig.model.script(say("An earlier answer")), thread=root)
    before, history = (
        len(slack.posts),
        await rig.redis.lrange(f"ponder:conversation:slack:{ROOM}:{root}:history", 0, -1),
    )
    prompt = await summarise(rig, ALICE, reply)
    assert all(text in prompt for text in ("The launch slips", "We agreed on Friday", "An earlier answer"))
    posts = slack.replies()[before:]
    assert [(post.place, post.only_for) for post in posts] == [(ROOM, slack.user(ALICE)), (DM, None)]
    assert root.replace(".", "") in str(posts[-1].raw)
    (journal,) = await rig.recent_journals(1)
    assert journal.message.place.private
    assert journal.labels == {f"channel:slack:{ROOM}"}
    assert history
    assert history == await rig.redis.lrange(f"ponder:conversation:slack:{ROOM}:{root}:history", 0, -1)
    assert not slack.refused


async def test_where_the_bot_is_no_member_it_has_only_the_chosen_message_and_says_so(rig, slack):
    await rig.start()
    root, _ = await a_thread(rig)
    slack.not_in.add(ROOM)
    prompt = await summarise(rig, ALICE, root)
    assert "The launch slips" in prompt
    assert "We agreed" not in prompt
    assert slack.posts[-1].place == DM
    assert "only the message that you chose" in slack.posts[-1].shown


async def test_a_guest_who_is_let_in_gets_the_thread_that_they_can_see(rig, slack):
    slack.guests.add(ALICE)
    await rig.start('[access]\nallow = ["slack:U00000011"]')
    root, _ = await a_thread(rig)
    assert "We agreed on Friday" in await summarise(rig, ALICE, root)
    await slack.shortcut(BOB, root)
    await slack.post_showing("not allowed")
    assert len(rig.model.received) == 1

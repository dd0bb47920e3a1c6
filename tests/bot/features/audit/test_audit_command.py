from tests.rig import ALICE, BOB, CAROL, ledger_command


async def test_audit_in_chat_needs_ops_and_answers_privately(rig, chat):
    await rig.start(ledger_command("note"))
    await rig.talk(chat, ALICE, "/note findable")
    assert "needs the role ops" in (await rig.talk(chat, CAROL, "/audit", room=1)).shown
    before = len(chat.posts)
    await rig.talk(chat, BOB, "/audit note", room=1)
    new = chat.posts[before:]
    assert "findable" in str([[post.shown for post in new], chat.uploads])
    assert all(post.only_for or post.place == str(BOB) for post in new if "findable" in post.shown)

from tests.rig import ALICE, ledger_command


async def test_many_tools_take_one_message_and_all_stay_within_reach(rig, slack):
    await rig.start("".join(ledger_command(f"write_to_ledger_{n}", more='role = "ops"') for n in range(150)))
    for text in ("!tools", "!help", "!run"):
        before = len(slack.posts)
        assert len((await rig.talk(slack, ALICE, text, room=1)).shown) < 3500
        assert len(slack.posts) == before + 1
    assert "write_to_ledger_149 <text" in (await rig.talk(slack, ALICE, "!tools 149", room=1)).shown
    await rig.talk(slack, ALICE, "!tools all", room=1)
    (file,) = slack.sent_files
    assert (file.place, file.data.count(b"Write to the ledger")) == ("D00000011", 150)


async def test_each_default_tool_is_listed(rig, telegram):
    await rig.start("[tools]")
    await rig.talk(telegram, ALICE, "/tools")
    shown = "".join(post.shown for post in telegram.posts)
    assert [name for name in rig.app.features.tools if name not in shown] == []

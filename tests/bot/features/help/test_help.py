from tests.rig import ALICE, CAROL, ledger_command

OWN = ledger_command("restart", approval="confirm", more='role = "ops"')


async def test_help_fits_the_platform_the_roles_and_the_tools(rig, chat):
    await rig.start(OWN)
    sign, other = ("!", "/") if chat is rig.slack else ("/", "!")
    ops, member = [(await rig.talk(chat, person, "/help")).shown for person in (ALICE, CAROL)]
    for name in ("audit", "pause", "restart"):
        assert f"{sign}{name}" in ops
        assert f"{sign}{name}" not in member
    assert f"{sign}reset" in member
    assert f"{other}reset" not in member
    assert "17% of 2,340" in member
    assert "Lisbon" not in member
    assert f"{sign}teach" not in member
    assert f"{sign}teach" in (await rig.talk(chat, CAROL, "/help", room=1)).shown


async def test_help_explains_one_command_or_tool(rig, slack):
    await rig.start(OWN)

    async def explained(name, person=ALICE):
        return (await rig.talk(slack, person, f"!help {name}")).shown

    assert "!forget all" in (forget := await explained("/Forget"))
    assert "!reset" not in forget
    assert "Write to the ledger (a write, which you confirm)" in await explained("restart")
    assert "!run calculator <expression" in await explained("calculator")
    assert "There is no command !restart" in await explained("restart", CAROL)
    assert "needs the role ops" in await explained("pause", CAROL)
    await slack.slash(ALICE, f"help me {rig.model.script()}")
    await rig.settled()
    assert rig.model.received


async def test_a_mistyped_name_suggests_nothing_destructive(rig, telegram):
    await rig.start(OWN)
    assert "Did you mean /memory?" in (await rig.talk(telegram, ALICE, "/memry")).shown
    for typed, name in (
        ("/rest", "reset"),
        ("/forgot", "forget"),
        ("/restrat", "restart"),
        ("/run restrat", "mean restart"),
    ):
        assert name not in (await rig.talk(telegram, ALICE, typed)).shown
    assert not rig.model.received

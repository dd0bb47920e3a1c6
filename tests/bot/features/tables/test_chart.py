from bot.features.tables import chart
from tests.rig import ALICE, BOB
from tests.standins.model import call, say

SETTINGS = '[tools]\nenabled = ["chart", "calculator"]\n'


def offers(rig, marker):
    """Tell for each request of a script whether it offered the tool."""
    requests = rig.model.requests[marker]
    return [any(tool["function"]["name"] == "chart" for tool in body["tools"]) for body in requests]


async def test_figures_bring_the_tool_and_its_picture_is_sent(rig):
    await rig.start(SETTINGS)
    plain = rig.model.script(say("一月有12个，二月有17个。"))
    await rig.talk(rig.telegram, ALICE, f"How many orders had web1 on 2026-03-01 at 14:05? {plain}")
    assert offers(rig, plain) == [False]

    query = "FROM (VALUES ('一月', 12, 1), ('二月', 17, 2)) t(month, orders, returns)"
    draw = call("chart", query=query, kind="Column chart", y=["ORDERS", "returns"])
    following = rig.model.script(draw, say("Here."))
    await rig.talk(rig.telegram, ALICE, f"画出来 {following}")
    assert offers(rig, following) == [True, True]
    assert "chart-1.png will be sent" in (told := rig.model.prompt(following, 1))
    assert "orders: 一月 = 12; 二月 = 17" in told
    assert [file.data[:4] for file in rig.telegram.sent_files] == [b"\x89PNG"]

    asked = rig.model.script(say("Fine."))
    await rig.talk(rig.telegram, BOB, f"٣ ٥ ٨ {asked}")
    assert offers(rig, asked) == [True]


async def test_doctor_names_the_package_for_a_script_without_a_font(monkeypatch):
    monkeypatch.setitem(chart.SCRIPTS, "cuneiform", ("\U00012000", "fonts-noto-core"))
    [check] = chart.chart_feature(None, is_enabled=True).checks
    [finding] = await check.run()
    assert finding.text == "no font for cuneiform, so such labels show as boxes: install fonts-noto-core"
    assert not chart.chart_feature(None, is_enabled=False).checks

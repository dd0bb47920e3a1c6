"""Which names in a result a small model may be pointed to."""

import pytest

from bot.agent.strategies.guided.names import open_names
from bot.core.steps import Step


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Born in Lissow. She was taught by Bruno Falk.", ["Lissow", "Bruno Falk"]),
        ("Ida Voss leads it, with Émile Roux", ["Ida Voss", "Émile Roux"]),
        ("owner: Falcon\nhost: web-2.example.org, 14 replicas", ["Falcon", "web-2.example.org"]),
        ('{"host": "kestrel","rack":"B7", "disks": 4}', ["kestrel", "B7"]),
        ("Живёт в Москве.", ["Москве"]),
        ("Nothing matches.", []),
        ("Unknown.", []),
        (f"See {'Long ' * 20}", []),
    ],
)
def test_a_name_is_known_by_its_form(text, names):
    assert open_names(text, []) == names


def test_a_name_stays_open_until_a_look_up_of_it_works():
    steps = [
        Step(tool="team", arguments={"name": "team falcon"}, result="9 members", outcome="done"),
        Step(tool="team", arguments={"name": "Heron"}, result="No such team.", outcome="failed"),
    ]
    assert open_names("owned by Falcon, Heron and Otter", steps) == ["Heron", "Otter"]

"""Redoing the sums in a small model's answer."""

from fractions import Fraction

import pytest

from bot.agent.strategies.guided.examples import ANSWERS
from bot.agent.strategies.guided.figures import correct_equations, find_equations, matches_rounded


@pytest.mark.parametrize(
    ("written", "right"),
    [
        (
            "2963 cables * 47 euros per cable = 1,38051 euros",
            "2963 cables * 47 euros per cable = 139261 euros",
        ),
        (
            "So 7350 (total space) - 4186 (used) = 3000 (free)",
            "So 7350 (total space) - 4186 (used) = 3164 (free)",
        ),
        ("Cost = 275  * 129\n= $34,025.", "Cost = 275  * 129\n= $35475."),
        ("$5340/month x 12 months/year = $64000/year", "$5340/month x 12 months/year = $64080/year"),
        ("所以它运行了 139 * 24 = 3344 小时。", "所以它运行了 139 * 24 = 3336 小时。"),
        ("Each gets 100 / 7 = 15.5, not 115.5 or 15.55.", "Each gets 100 / 7 = 14.29, not 115.5 or 15.55."),
        ("So 6 * 7 = 40, from the 40 in the box.", "So 6 * 7 = 42, from the 40 in the box."),
        (
            "So 98765432109 * 12345678901 = 1219326311336229232200.",
            "So 98765432109 * 12345678901 = 1219326311336229232209.",
        ),
        ("Each gets 100 / 7 = 14.", None),
        ("No, 6 * 9 = 41 is wrong.", None),
        ("So 4 * 256 MB = 1 GB.", None),
        ("So 500 * 4000 = 2 million", None),
        ("So 5 plus 3 * 2 = 11.", None),
        ("Run `assert 2 + 2 = 5 now`.", None),
        ("So 6 * 4 = 22 boxes, by 2024-03-22.", "So 6 * 4 = 24 boxes, by 2024-03-22."),
        ("Half of 6 + 1 = 4.", None),
        ("So 20 + 5 * 1 = 20 + 5 = 25 times.", None),
        ("That is 1 / 4 = 25%.", None),
        ("It takes 1 hour + 30 minutes = 90 minutes.", None),
        ("So 1 / 0 = 5.", None),
    ],
)
def test_only_a_result_that_is_plainly_wrong_is_corrected(written, right):
    assert correct_equations(written, "Is 6 * 9 = 41, for 40 boxes?")[0] == (right or written)


@pytest.mark.parametrize(
    ("figure", "matches"),
    [
        ("14", True),
        ("15", True),
        ("14.3", True),
        ("14.4", False),
        ("99", False),
        ("4.817", True),
        ("4818", False),
    ],
)
def test_a_figure_matches_a_value_that_is_rounded_either_way(figure, matches):
    assert matches_rounded(figure, [Fraction("14.29"), Fraction(100), Fraction(4817)]) == matches


def test_the_examples_do_their_sums_right():
    replies = "\n".join(it.text for it in ANSWERS)
    assert [it.is_correct for it in find_equations(replies)] == [True] * replies.count("=")

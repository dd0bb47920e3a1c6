"""A made-up vineyard's wines, plots and growers. An unknown name is an error."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.directory import find

WINES = {
    "red kite": "from the plot Stonecroft, 17 euros a bottle, 2,860 bottles in the cellar",
    "morning mist": "from the plot Larkfield, 23 euros a bottle, 1,475 bottles in the cellar",
    "old lantern": "from the plot Foxhollow, 41 euros a bottle, 390 bottles in the cellar",
}
PLOTS = {
    "stonecroft": "slate soil, planted in 1987, tended by Agnes Moll",
    "larkfield": "chalk soil, planted in 2004, tended by Teo Brankov",
    "foxhollow": "clay soil, planted in 1962, tended by Yara Quist",
}
GROWERS = {
    "agnes moll": "lives in Traben, with us since 1999",
    "teo brankov": "lives in Zell, with us since 2015",
    "yara quist": "lives in Cochem, with us since 2008",
}


@tool
def wine(name: str) -> str:
    """Get a wine's plot, price and stock."""
    return find(WINES, name)


@tool
def plot(name: str) -> str:
    """Get a plot's soil, year of planting and grower."""
    return find(PLOTS, name)


@tool
def grower(name: str) -> str:
    """Get where a grower lives and when they joined."""
    return find(GROWERS, name)

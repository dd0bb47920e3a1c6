"""A made-up restaurant's dishes, ingredients and farms. An unknown name is an error."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.directory import find

DISHES = {
    "autumn tart": "made with Bramwell apples, 14 euros, 640 kcal",
    "harbour stew": "made with Silverfin trout, 27 euros, 815 kcal",
    "shepherd salad": "made with Tolva cheese, 19 euros, 470 kcal",
}
INGREDIENTS = {
    "bramwell": "keeps for 45 days, delivered by Hollow Oak Farm",
    "silverfin": "keeps for 3 days, delivered by Clearbrook Farm",
    "tolva": "keeps for 21 days, delivered by Highmoor Farm",
}
FARMS = {
    "hollow oak": "run by Beatrix Lund, delivers on Tuesdays",
    "clearbrook": "run by Emeka Obi, delivers on Fridays",
    "highmoor": "run by Sanna Virta, delivers on Wednesdays",
}


@tool
def dish(name: str) -> str:
    """Get a dish's main ingredient, price and energy."""
    return find(DISHES, name)


@tool
def ingredient(name: str) -> str:
    """Get how long an ingredient keeps, and which farm delivers it."""
    return find(INGREDIENTS, name)


@tool
def farm(name: str) -> str:
    """Get who runs a farm, and its day of delivery."""
    return find(FARMS, name)

"""A made-up agency's tenants, buildings and caretakers. An unknown name is an error."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.directory import find

TENANTS = {
    "selma dahl": "rents a flat in Alder House, for 1,135 euros a month",
    "rafael costa": "rents a flat in Wren Court, for 890 euros a month",
    "mina farouk": "rents a flat in Copper Lofts, for 1,470 euros a month",
}
BUILDINGS = {
    "alder house": "built in 1928, heated with gas, looked after by Piotr Zając",
    "wren court": "built in 1974, heated with oil, looked after by Helga Brandt",
    "copper lofts": "built in 2016, heated with a heat pump, looked after by Yusuf Demir",
}
CARETAKERS = {
    "piotr zając": "mobile 555-0318, comes on Mondays",
    "helga brandt": "mobile 555-0264, comes on Thursdays",
    "yusuf demir": "mobile 555-0391, comes on Saturdays",
}


@tool
def tenant(name: str) -> str:
    """Get a tenant's building and rent."""
    return find(TENANTS, name)


@tool
def building(name: str) -> str:
    """Get a building's age, heating and caretaker."""
    return find(BUILDINGS, name)


@tool
def caretaker(name: str) -> str:
    """Get a caretaker's number and day."""
    return find(CARETAKERS, name)

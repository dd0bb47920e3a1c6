"""A made-up carrier's parcels, couriers and vans. An unknown name is an error."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.directory import find

PARCELS = {
    "px-301": "out with Noor Haddad, 1,840 grams, insured for 260 euros",
    "px-577": "out with Piet Jansen, 4,215 grams, insured for 95 euros",
    "px-862": "out with Lucia Marino, 730 grams, insured for 410 euros",
}
COURIERS = {
    "noor haddad": "drives van V14, based in Leiden, 37 stops a day",
    "piet jansen": "drives van V22, based in Breda, 52 stops a day",
    "lucia marino": "drives van V31, based in Zwolle, 44 stops a day",
}
VANS = {
    "v14": "a green Renault, bought in 2021",
    "v22": "a white Iveco, bought in 2018",
    "v31": "a yellow Fiat, bought in 2024",
}


@tool
def track_parcel(number: str) -> str:
    """Get a parcel's courier, weight and insurance."""
    return find(PARCELS, number)


@tool
def courier_info(name: str) -> str:
    """Get a courier's van, base and daily stops."""
    return find(COURIERS, name)


@tool
def van_info(van: str) -> str:
    """Get a van's colour, make and year."""
    return find(VANS, van)

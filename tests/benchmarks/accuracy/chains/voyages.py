"""A search over a made-up history of voyages. It returns the one entry that fits best."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.museum import best_entry

ENTRIES = {
    "Cape Sorrel": "A headland, first charted in 1823 by Edmund Thale.",
    "Edmund Thale": "A navigator, born in 1781 in Wexcombe. He commanded the ship Petrel.",
    "Petrel": "A brig of 310 tons, launched in 1809 by the shipyard Garrow Brothers.",
    "Garrow Brothers": "A shipyard in Dunlin Bay. It closed in 1866.",
    "Frost Expedition": "It left in 1897 under Sigrid Aune, and lasted 431 days.",
    "Sigrid Aune": "An explorer and surgeon. Her diary was edited by Colm Feeney.",
    "Colm Feeney": "A historian, who taught in Galway.",
}


@tool
def search_voyages(query: str) -> str:
    """Search a history of voyages, ships and explorers."""
    return best_entry(ENTRIES, query)

"""A search over a made-up guide to films. It returns the one entry that fits best."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.museum import best_entry

ENTRIES = {
    "Northern Tide": "A film of 1996, 128 minutes long. Greta Olander directed it, for Halcyon Pictures.",
    "Greta Olander": "A director, born in 1957 in Uppsala. She learned her craft from Emil Rask.",
    "Emil Rask": "A director, born in Aarhus. He retired in 1988.",
    "Halcyon Pictures": "A studio in Bristol, founded by Nora Quill.",
    "Glass Harbour": "A film of 2011, 94 minutes long. Its music is by Tomas Verne.",
    "Tomas Verne": "A composer, who plays the cello.",
}


@tool
def film_guide(query: str) -> str:
    """Search a guide to films, their makers and studios."""
    return best_entry(ENTRIES, query)

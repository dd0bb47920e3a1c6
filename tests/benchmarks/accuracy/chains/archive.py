"""A search over a made-up town's archive. It returns the one entry that fits best."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.museum import best_entry

ENTRIES = {
    "Weir Bridge": "It opened in 1908 and is 212 metres long. Its engineer was Casimir Dunne.",
    "Casimir Dunne": "An engineer, born in 1861 in Pellworth. He was married to Odile Fenn.",
    "Odile Fenn": "A botanist, born in Saltby. She wrote a book on mosses.",
    "Lantern Fair": "It is held each October at Tanners Hall, and has 146 stalls.",
    "Tanners Hall": "It stands on Mill Street, and was built in 1844 by Jory Askew.",
    "Jory Askew": "A builder, who died in 1879.",
}


@tool
def search_archive(query: str) -> str:
    """Search the town's archive."""
    return best_entry(ENTRIES, query)

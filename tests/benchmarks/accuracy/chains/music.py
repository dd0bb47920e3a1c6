"""A search over a made-up lexicon of music. It returns the one entry that fits best."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.museum import best_entry

ENTRIES = {
    "Amber Roads": "An album of 1984 by the band Velvet Foxes. It was produced by Lorna Pike.",
    "Velvet Foxes": "A band that was formed in 1979. Its drummer is Teddy Marsh.",
    "Teddy Marsh": "A drummer, born in 1958 in Carrick. He now keeps bees.",
    "Lorna Pike": "A producer, born in 1949. She founded the label Kestrel Sound.",
    "Kestrel Sound": "A record label with its office in Glasgow.",
    "Snow Cantata": "A work for choir of 1912, composed by Aurel Dobos.",
    "Aurel Dobos": "A composer and organist, who died in 1940 in Szeged.",
}


@tool
def music_lexicon(query: str) -> str:
    """Search a lexicon of albums, works, musicians and labels."""
    return best_entry(ENTRIES, query)

"""A made-up conference's talks, speakers and halls. An unknown name is an error."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.directory import find

TALKS = {
    "quiet caches": "given by Leila Osman in the hall Aurora, 184 people signed up",
    "green compilers": "given by Anton Weiss in the hall Borealis, 97 people signed up",
    "tiny databases": "given by Mei Tanaka in the hall Cirrus, 251 people signed up",
}
SPEAKERS = {
    "leila osman": "works for Nimbusware, comes from Egypt",
    "anton weiss": "works for Ferrolab, comes from Austria",
    "mei tanaka": "works for Kitebyte, comes from Japan",
}
HALLS = {
    "aurora": "in the north building, 320 seats",
    "borealis": "in the east building, 140 seats",
    "cirrus": "in the south building, 275 seats",
}


@tool
def talk_details(title: str) -> str:
    """Get a talk's speaker, hall and sign-ups."""
    return find(TALKS, title)


@tool
def speaker_details(name: str) -> str:
    """Get a speaker's employer and country."""
    return find(SPEAKERS, name)


@tool
def hall_details(name: str) -> str:
    """Get a hall's building and seats."""
    return find(HALLS, name)

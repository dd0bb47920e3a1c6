"""A made-up laboratory's samples, freezers and rooms, as JSON. An unknown key is an error."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.builds import fetch

SAMPLES = {
    "S-410": {"material": "plasma", "freezer": "F3", "vials": 38, "microlitres_per_vial": 245},
    "S-562": {"material": "tissue", "freezer": "F8", "vials": 17, "microlitres_per_vial": 420},
    "S-733": {"material": "serum", "freezer": "F5", "vials": 64, "microlitres_per_vial": 175},
}
FREEZERS = {
    "F3": {"maker": "Polarix", "room": "W210", "celsius": -80},
    "F5": {"maker": "Coldwell", "room": "E104", "celsius": -20},
    "F8": {"maker": "Nivalis", "room": "N031", "celsius": -150},
}
ROOMS = {
    "W210": {"key_holder": "Tamsin Okoro", "floor": "second"},
    "E104": {"key_holder": "Jonas Pereira", "floor": "first"},
    "N031": {"key_holder": "Lidia Sandu", "floor": "ground"},
}


@tool
def sample_record(sample_id: str) -> str:
    """Get a sample's material, freezer and amount."""
    return fetch(SAMPLES, sample_id.upper())


@tool
def freezer_record(freezer_id: str) -> str:
    """Get a freezer's maker, room and temperature."""
    return fetch(FREEZERS, freezer_id.upper())


@tool
def room_record(room_id: str) -> str:
    """Get a room's key holder and floor."""
    return fetch(ROOMS, room_id.upper())

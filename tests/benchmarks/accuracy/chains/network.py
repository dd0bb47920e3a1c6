"""A made-up firm's printers, network switches and sites, as JSON. An unknown key is an error."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.builds import fetch

PRINTERS = {
    "PR-21": {"model": "Inkwell 400", "switch": "SW-7", "pages_printed": 18_640, "pages_rated": 75_000},
    "PR-35": {"model": "Quillon X", "switch": "SW-2", "pages_printed": 52_315, "pages_rated": 90_000},
    "PR-48": {"model": "Tonerra 9", "switch": "SW-4", "pages_printed": 7_980, "pages_rated": 40_000},
}
SWITCHES = {
    "SW-2": {"vendor": "Linkra", "site": "Eastfield", "ports": 48},
    "SW-4": {"vendor": "Portico", "site": "Millbank", "ports": 16},
    "SW-7": {"vendor": "Netvale", "site": "Harbourside", "ports": 32},
}
SITES = {
    "eastfield": {"manager": "Odessa Clarke", "country": "Ireland"},
    "millbank": {"manager": "Henrik Sole", "country": "Denmark"},
    "harbourside": {"manager": "Farid Nassar", "country": "Portugal"},
}


@tool
def get_printer(printer_id: str) -> str:
    """Get a printer's model, switch and page counts."""
    return fetch(PRINTERS, printer_id.upper())


@tool
def get_switch(switch_id: str) -> str:
    """Get a switch's vendor, site and ports."""
    return fetch(SWITCHES, switch_id.upper())


@tool
def get_site(name: str) -> str:
    """Get a site's manager and country."""
    return fetch(SITES, name.lower())

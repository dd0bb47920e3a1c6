"""The ids of people and rooms, from the ways in which people write them."""

import re
from difflib import get_close_matches
from functools import partial
from typing import Annotated

from pydantic import BeforeValidator

SHAPES = {
    "person": {"slack": r"\*|[UWS][A-Z0-9]+", "telegram": r"\*|-?\d+", "terminal": r".+"},
    "room": {"slack": r"[CGD][A-Z0-9]+", "telegram": r"-?\d+", "terminal": r".+"},
}
EXAMPLES = {
    "person": '"slack:U012AB3CD" (Copy member ID) or "telegram:12345" (the bot tells a stranger)',
    "room": '"slack:C012AB3CD" (at the foot of the channel\'s details) or "telegram:-10012345"',
}
SEPARATOR = re.compile(r",|(?<![:\s])\s+(?![:\s]|[^<]*>)")  # not in "slack: U1" or "<@U1|Ann Lee>"


def _read_id(kind: str, written: object) -> str:
    shapes = SHAPES[kind]
    platform, colon, name = (part.strip() for part in str(written).partition(":"))
    if not colon:
        platform, name = "", platform
    platform = platform.lower().lstrip("@")
    if platform != "terminal":
        name = name.strip("<>").lstrip("@#").partition("|")[0]
    platform = platform or ("telegram" if name.lstrip("-").isdigit() else "slack")
    if platform == "slack" and any(map(str.isdigit, name)):  # without a digit, "steve" is a name
        name = name.upper()
    if platform not in shapes and (nearest := get_close_matches(platform, shapes, 1, 0.7)):
        raise ValueError(f"names an unknown platform; did you mean {nearest[0]}?")
    fits = platform.isalpha() and re.fullmatch(shapes.get(platform, r"\S+"), name)
    if not fits or (name == "*" and not colon):
        raise ValueError(f"must be an id, not a name: write it like {EXAMPLES[kind]}")
    return f"{platform}:{name}"


def _listed(written: object) -> object:
    """One id, or several with commas or spaces between them, for a list."""
    if isinstance(written, str | int):
        return [part for part in SEPARATOR.split(str(written)) if part.strip()]
    return written


PersonId = Annotated[str, BeforeValidator(partial(_read_id, "person"))]
RoomId = Annotated[str, BeforeValidator(partial(_read_id, "room"))]
People = Annotated[tuple[PersonId, ...], BeforeValidator(_listed)]
Rooms = Annotated[tuple[RoomId, ...], BeforeValidator(_listed)]

"""Rewrite a request, as people and models word it, into the plain form that a tool parses."""

import re
from collections.abc import Mapping
from functools import cache

NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
COMMON = {
    r"^(?:please )?(?:what is|what's|how much is|calculate|compute|convert|expression ?[:=]):? ?": "",
    r"^[\"'`“”‘’]{1,3}+(.*?)[\"'`“”‘’]{1,3}$": r"\1",
    r"(?:\bplease|[\s?=;。.]){1,9}+$": "",
    r"^the ": "",
    **{rf"\b{word}\b": str(number) for number, word in enumerate(NUMBERS.split())},
}


def rewrite(text: str, phrases: Mapping[str, str]) -> str:
    """Remove quotes and polite words around the request, then replace each pattern in turn."""
    text = " ".join(text.split())
    # Twice, since quotes may stand inside a question or around it.
    for phrase, plain in (*COMMON.items(), *COMMON.items(), *phrases.items()):
        text = _pattern(phrase).sub(plain, text)
    return text


@cache
def _pattern(phrase: str) -> re.Pattern[str]:
    return re.compile(phrase, re.IGNORECASE)

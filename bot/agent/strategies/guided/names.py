"""Finds the names in a text, by their form alone."""

import re
from collections.abc import Sequence
from itertools import groupby

from bot.agent.quoting import describe_call
from bot.core.steps import Step
from bot.core.tokens import COMMON

MAX_NAME_CHARACTERS = 60
JSON_VALUE = re.compile(rf'(?<=":) ?"([^"\\\n]{{1,{MAX_NAME_CHARACTERS}}})"')
WORD_OR_BREAK = re.compile(r"\w+(?:[-.@]\w+)*|[^\w ]")
FIRST_WORD = re.compile(r"(?:^|(?<=[.!?] ))[^\W\d]+(?=[ ,:.!?])", re.MULTILINE)  # It has a capital anyway.
LONE_FIRST_WORD = re.compile(rf"{FIRST_WORD.pattern}(?! [A-Z])", re.MULTILINE)


def name_words(text: str) -> list[str]:
    """Return the words that can only be names, or parts of one."""
    return [word for word in WORD_OR_BREAK.findall(FIRST_WORD.sub("", text)) if _is_name(word)]


def find_names(text: str) -> list[str]:
    """Return each run of such words. One may begin a sentence, as "Ida Voss" does."""
    runs = groupby(WORD_OR_BREAK.findall(LONE_FIRST_WORD.sub("", text)), _is_name)
    return [" ".join(words) for is_name, words in runs if is_name]


def open_names(text: str, steps: Sequence[Step]) -> list[str]:
    """Return the names and JSON strings in a text that no step has looked up with success."""
    looked_up = "\n".join(describe_call(step) for step in steps if step.ok).casefold()
    names = dict.fromkeys([*JSON_VALUE.findall(text), *find_names(text)])
    return [name for name in names if len(name) <= MAX_NAME_CHARACTERS and name.casefold() not in looked_up]


def _is_name(word: str) -> bool:
    """Return whether a word has a capital, or mixes letters and digits, as `web-2` does."""
    is_code = any(map(str.isdigit, word)) and any(map(str.isalpha, word))
    return is_code or (word[0].isupper() and not COMMON.fullmatch(word.lower()))

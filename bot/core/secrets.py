"""Keep configured secrets out of text."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from ponderbot.types import Json
from tools.ops.templates import map_leaves

MASKED = "[masked]"
MIN_SECRET_LENGTH = 3
# A shorter word or number also turns up inside others, so it is masked only where it stands alone.
MIN_SUBSTRING_LENGTH = 8
# A secret this long is hardly a word that somebody would write for its own sake.
MIN_KEY_LENGTH = 12
# People give these as the key of a model server that asks for none.
PLACEHOLDER = re.compile(
    r"(sk-)?(x+|ollama|lm-?studio|vllm|local|none|null|empty|dummy|fake|test|key|api-?key|n/a|any(thing)?"
    r"|unused|placeholder|no-key(-required)?|not-(needed|required|used))"
)


class Mask:
    """Call it on a text to replace each secret, both plain and encoded for a URL, JSON or base64."""

    def __init__(self, secrets: Iterable[str]) -> None:
        # These are the texts that are masked, for a child process that reads what is not yet text.
        self.forms: list[str] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        """Mask these too, for all who hold this mask or its `forms`."""
        real = {secret for secret in map(str.strip, secrets) if not _is_placeholder(secret)}
        forms = {*self.forms, *(form for secret in real for form in _forms(secret))}
        self.forms[:] = sorted(forms, key=len, reverse=True)
        self._patterns = {form: _pattern(form) for form in self.forms}

    def __call__(self, text: str, min_length: int = 0) -> str:
        if not text:
            return text
        # A search for a substring is far quicker than a pattern, and most text holds no secret.
        present = [
            pattern for form, pattern in self._patterns.items() if form in text and len(form) >= min_length
        ]
        return re.sub("|".join(present), MASKED, text) if present else text

    def partial(self, text: str) -> str:
        """Mask text that is still being written, and hold back an ending that may become a secret."""
        if not (text := self(text)):
            return text
        starts = (
            start
            for form in self._patterns
            for start in range(max(0, len(text) - len(form)), len(text))
            if text[start] == form[0] and form.startswith(text[start:])
        )
        return text[: min(starts, default=None)]

    def within(self, arguments: Json) -> Json:
        return dict(map_leaves(arguments, lambda leaf: self(leaf) if isinstance(leaf, str) else leaf))


def _is_placeholder(secret: str) -> bool:
    return len(secret) < MIN_SECRET_LENGTH or bool(PLACEHOLDER.fullmatch(re.sub("[_ ]", "-", secret.lower())))


def _pattern(form: str) -> str:
    if len(form) >= MIN_SUBSTRING_LENGTH or not (form.isascii() and (form.isalpha() or form.isdigit())):
        return re.escape(form)
    same_class = "[0-9]" if form.isdigit() else "[A-Za-z]"
    # The word comes first, since a pattern that starts by looking behind is ten times slower.
    stands_alone = rf"(?<!{same_class}{form})|(?<=\\[nrt]{form})|(?<=%[0-9A-F]{{2}}{form})"
    return rf"{form}(?:{stands_alone})(?!{same_class})"


def _forms(secret: str) -> Iterator[str]:
    data = secret.encode(errors="replace")
    yield secret
    yield repr(secret)[1:-1]
    for encoded in (quote(data), quote(data, safe=""), quote_plus(data)):
        yield encoded
        yield re.sub("%..", lambda escape: escape[0].lower(), encoded)
    for escaped in (json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]):
        yield escaped
        yield escaped.replace("/", r"\/")
        yield re.sub("[<>&]", lambda sign: rf"\u{ord(sign[0]):04x}", escaped)  # Go escapes these.
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode()
        # Within longer data, such as "user:password", it can start at three places in a group of bytes.
        for offset, shared in enumerate((0, 2, 3)):
            own = encode(bytes(offset) + data).decode()[shared : (offset + len(data)) * 4 // 3]
            if len(own) >= 6:
                yield own
    if "\n" in secret:  # A key file is often shown indented, or with other line ends.
        yield from (line for line in map(str.strip, secret.splitlines()) if len(line) >= 32)

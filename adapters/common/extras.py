"""Keep libraries from importing optional parts that Ponder never uses, and that take over 10 MB together."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

# The libraries below import these if they can, and do without them otherwise.
EXTRAS = (
    "opentelemetry.sdk.metrics",  # redis-py, for its own metrics
    "cryptography",  # redis-py, for OCSP in its blocking client; python-telegram-bot, for Passport
    "httpx._main",  # httpx, for its command line
)


def hide_extras() -> None:
    """Make the import of each one fail, unless it has been imported already."""
    for name in EXTRAS:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]


def reveal_extras() -> None:
    """Allow their import again. This must precede any of the user's code."""
    for name in EXTRAS:
        if not sys.modules.get(name):
            sys.modules.pop(name, None)


@contextmanager
def without_extras() -> Iterator[None]:
    hide_extras()
    try:
        yield
    finally:
        reveal_extras()

"""The child's side of `child.py`. It imports little, since the wait for a first answer includes its start."""

import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

Report = Callable[[dict[str, Any]], None]


def run_as_child(function: Callable[..., None]) -> None:
    """Call the function with a `Report` and the parent's arguments."""
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints is no event.
    arguments: dict[str, Any] = json.loads(sys.stdin.readline())

    def report(event: dict[str, Any]) -> None:
        print(json.dumps(event), file=events, flush=True)

    def exit_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    function(report, **arguments)

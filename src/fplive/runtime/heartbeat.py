"""An occasional plain line of progress, for a log, where a bar has no place."""

import math
import sys
import time

FIRST_SECONDS = 10
LATER_SECONDS = 30


class Heartbeat:
    """One clock for the whole run, since many short stages also make a long wait."""

    def __init__(self) -> None:
        self._due = math.inf  # only the command starts it, so a library call stays silent

    def start(self) -> None:
        self._due = time.monotonic() + FIRST_SECONDS

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def say(self, state: str) -> None:
        self._due = time.monotonic() + LATER_SECONDS
        if sys.stderr:
            print(f"Progress: {state}", file=sys.stderr, flush=True)


heartbeat = Heartbeat()

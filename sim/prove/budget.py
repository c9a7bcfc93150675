"""How a proof ends without an answer."""

import time


class Unproved(Exception):
    """The proof cannot be finished. The message completes "not proved: ..."."""


class OutOfTime(Unproved):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.remaining() <= 0:
            raise OutOfTime(f"out of time after {self._seconds:g} s")

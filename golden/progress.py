"""How long work says how far it has come."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # called with the work done and the whole


def out_of(whole: int, progress: Progress | None) -> Callable[[int], None]:
    return lambda done: progress(done, whole) if progress else None

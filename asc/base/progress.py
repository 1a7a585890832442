"""Progress: a bar on a terminal, plain lines in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("asc")

#: Told the finished share of the outermost loop, so that the driver can show a job's progress.
listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)

SECONDS_BETWEEN_LINES = 30
_notes: ContextVar[dict[str, list[float]] | None] = ContextVar("notes", default=None)


@contextmanager
def collect_notes() -> Iterator[dict[str, list[float]]]:
    notes: dict[str, list[float]] = {}
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def note(name: str, value: float) -> None:
    """The next point of a training curve, or a single fact, for the report."""
    if (notes := _notes.get()) is not None:
        notes.setdefault(name, []).append(round(float(value), 5))


def track(items: Iterable[Item], total: int, what: str) -> Iterator[Item]:
    if sys.stderr.isatty() and listener.get() is None and log.isEnabledFor(logging.INFO):
        from tqdm import tqdm

        yield from tqdm(items, total=total, desc=what, leave=False, delay=1)
        return
    tell = listener.get()
    last_line = last_told = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if tell and now - last_told > 1:
            tell(done / total)
            last_told = now
        if now - last_line > SECONDS_BETWEEN_LINES:
            log.info("%s: %d of %d", what, done, total)
            last_line = now

"""Dealing work out to jobs that share only files, and ending jobs whose run has gone."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")


def claim_each(items: Iterable[Item], folder: Path) -> Iterator[Item]:
    """The items that no other job has taken. Making a folder is atomic, on NFS too."""
    folder.mkdir(exist_ok=True)
    for number, item in enumerate(items):
        try:
            (folder / str(number)).mkdir()
        except FileExistsError:
            continue
        yield item


def live_only_as_long_as(path: Path) -> None:
    """End this process once the file is removed or replaced: not every launcher cancels jobs."""

    def identity() -> tuple[int, int] | None:
        try:
            status = path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns

    def watch(first: tuple[int, int] | None) -> None:
        while identity() == first:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, args=[identity()], daemon=True).start()

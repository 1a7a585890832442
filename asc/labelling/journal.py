"""Results as jobs finish them. Each job appends to a file of its own, so a kill loses little."""

import json
import os
import socket
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from asc.base.files import append_json


@dataclass(frozen=True)
class Record:
    """Of one file. A clip's key stands for its content, its span, the task and the model."""

    number: int  # of the file, among those of its run
    results: dict[str, Any]  # by key
    errors: dict[str, str]  # by key
    note: str = ""  # about the audio


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._offsets: dict[Path, int] = {}

    def add(self, record: Record) -> None:
        name = f"{socket.gethostname()}.{os.getpid()}.jsonl"
        append_json(self.folder / "results" / name, asdict(record))

    def new_records(self) -> Iterator[Record]:
        """Those that any job has added since the last call."""
        for path in sorted(self.folder.glob("results/*.jsonl")):
            with path.open("rb") as stream:
                stream.seek(self._offsets.get(path, 0))
                while (line := stream.readline()).endswith(b"\n"):
                    self._offsets[path] = stream.tell()
                    try:
                        yield Record(**json.loads(line))
                    except ValueError:
                        continue  # blank, or cut short by a kill: that file is labelled again

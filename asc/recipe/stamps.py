"""Tasks, and the stamps that say whether their outputs are current, and whose they are."""

import enum
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asc.base.errors import AscError
from asc.base.files import draft_of, file_digest, read_json, value_digest, write_text
from asc.base.progress import log

#: Raise it when the same inputs and settings would give other outputs.
VERSION = 1

#: A file's size, time and digest.
Record = list[Any]


@dataclass(frozen=True)
class Task:
    """An ordinary `asc` command. Paths are relative to the work directory."""

    queue: str  # the list that a stage's script hands to a launcher
    folder: str  # where its log and its stamp go
    name: str
    command: list[str]
    inputs: list[str]
    outputs: list[str]  # those that other tasks read; whatever else it writes is stamped too
    settings: Mapping[str, Any] = field(default_factory=dict)
    cost: float = 0
    #: New inputs are then tried out, and clash with the user's edits only if they change that file.
    is_quick: bool = False

    @property
    def log(self) -> Path:
        return Path(self.folder, "log", f"{self.name}.log")

    @property
    def stamp(self) -> Path:
        return Path(self.folder, ".stamps", f"{self.name}.json")


class Status(enum.Enum):
    CURRENT = enum.auto()
    UNFINISHED = enum.auto()  # never run, interrupted, or its outputs are gone
    STALE = enum.auto()


class Stamps:
    def __init__(self) -> None:
        self._known: dict[str, Record] = {}
        self._noticed: set[str] = set()

    def record(self, path: str, hint: Record | None = None) -> Record | None:
        """A file is hashed again only when its size or its time has changed."""
        try:
            status = Path(path).stat()
        except FileNotFoundError:
            return None
        now = [status.st_size, status.st_mtime_ns]
        known = [one for one in (self._known.get(path), hint) if one and one[:2] == now]
        self._known[path] = known[0] if known else [*now, file_digest(Path(path))]
        return self._known[path]

    def _matches(self, path: str, stamped: Record | None) -> bool:
        return (self.record(path, stamped) or [])[2:] == (stamped or [])[2:]

    def change(self, task: Task, stamp: Mapping[str, Any]) -> str:
        """What differs from when it was stamped, if anything."""
        if stamp["version"] != VERSION:
            return "the toolkit's version"
        for key in sorted({*task.settings, *stamp["settings"]}):
            if task.settings.get(key) != stamp["settings"].get(key):
                return key
        for path in dict.fromkeys([*task.inputs, *stamp["inputs"]]):
            if path not in task.inputs or not self._matches(path, stamp["inputs"].get(path)):
                return path
        return "" if task.command == stamp["command"] else "its command"

    def _is_theirs(self, path: str, stamp: Mapping[str, Any]) -> bool:
        ours = (stamp.get(table, {}).get(path) for table in ("outputs", "replaced"))
        return Path(path).exists() and not any(own and self._matches(path, own) for own in ours)

    def is_current(self, task: Task) -> bool:
        stamp = _read(task.stamp)
        is_whole = stamp.get("done") and all(Path(path).exists() for path in task.outputs)
        return bool(is_whole) and not self.change(task, stamp)

    def is_users(self, task: Task) -> bool:
        """Whether its outputs were there before it ever ran."""
        return all(Path(path).exists() for path in task.outputs) and not _read(task.stamp).get(
            "outputs"
        )

    def status(self, task: Task) -> tuple[Status, str]:
        """Takes up files that the user made, and stops where they would have to be replaced."""
        stamp = _read(task.stamp)
        if not stamp:
            if not self.is_users(task):
                return Status.UNFINISHED, ""
            stamp = _write(task, self.start(task) | {"done": True})
        outputs = list(dict.fromkeys([*task.outputs, *stamp["outputs"]]))
        theirs = [path for path in outputs if self._is_theirs(path, stamp)]
        if change := self.change(task, stamp):
            is_tried_out = task.is_quick and change in task.inputs and stamp["outputs"]
            if theirs and not is_tried_out:
                raise _conflict(theirs[0], change)
            return Status.STALE if stamp["done"] else Status.UNFINISHED, change
        for path in sorted(set(theirs) - self._noticed):
            log.info("Notice: %s is not as the toolkit made it. It is used as it is.", path)
            self._noticed.add(path)
        if not stamp["done"] or not all(Path(path).exists() for path in outputs):
            return Status.UNFINISHED, ""
        self._refresh(task, stamp)
        return Status.CURRENT, ""

    def _refresh(self, task: Task, stamp: dict[str, Any]) -> None:
        """After a copy or a touch, note the new times, so that the next run hashes nothing."""
        fresh = {
            table: {
                path: self._known[path] if old and self._known[path][2] == old[2] else old
                for path, old in stamp[table].items()
            }
            for table in ("inputs", "outputs")
        }
        if stamp | fresh != stamp:
            _write(task, stamp | fresh)

    def start(self, task: Task) -> dict[str, Any]:
        """The stamp of what the task is about to read."""
        hints = _read(task.stamp).get("inputs", {})
        inputs = {path: self.record(path, hints.get(path)) for path in task.inputs}
        own = {"version": VERSION, "command": task.command, "settings": task.settings}
        return own | {"inputs": inputs, "outputs": {}, "done": False}

    def commit(self, task: Task, stamp: dict[str, Any], written: Iterable[Path]) -> None:
        """Stamp it running, rename its drafts into place, and stamp it done."""
        old = _read(task.stamp)
        outputs = {str(path): self.record(str(draft_of(path))) for path in sorted(written)}
        replaced = {path: self.record(path) for path in self._ours(old)}
        if task.is_quick and old and (change := self.change(task, old)):
            for path, record in outputs.items():
                before = old["outputs"].get(path)
                if before and record and before[2] != record[2] and self._is_theirs(path, old):
                    _remove(str(draft_of(Path(path))) for path in outputs)
                    raise _conflict(path, change)
        running = _write(task, stamp | {"outputs": outputs, "replaced": replaced})
        for path in outputs:
            if self._is_theirs(path, running):
                draft_of(Path(path)).unlink()
            else:
                draft_of(Path(path)).replace(path)
        _remove(replaced.keys() - outputs.keys())
        _write(task, stamp | {"outputs": outputs, "done": True})

    def _ours(self, stamp: Mapping[str, Any]) -> list[str]:
        paths = {*stamp.get("outputs", ()), *stamp.get("replaced", ())}
        return [path for path in paths if Path(path).exists() and not self._is_theirs(path, stamp)]

    def expire(self, task: Task) -> None:
        """Have it run again, unless the user made its outputs."""
        if (stamp := _read(task.stamp)).get("outputs"):
            _write(task, stamp | {"done": False})

    def retract(self, stamp_file: Path) -> None:
        """Remove what a task made, but nothing that the user has touched."""
        _remove(self._ours(_read(stamp_file)))
        stamp_file.unlink(missing_ok=True)

    def prune(self, tasks: Iterable[Task]) -> None:
        """Retract the pieces beyond those that the work is now cut into."""
        planned = {task.stamp for task in tasks}
        for folder, kind in {(stamp.parent, stamp.name.split(".")[0]) for stamp in planned}:
            for stamp in set(folder.glob(f"{kind}.*.json")) - planned:
                self.retract(stamp)


def _conflict(path: str, change: str) -> AscError:
    return AscError(
        f"{path} was made or edited by you, and it comes from {change}, which has changed since. "
        "Move the file away to have it made anew, or undo that change."
    )


def fingerprint(stamp: Mapping[str, Any]) -> str:
    digests = {path: record and record[2] for path, record in stamp["inputs"].items()}
    return value_digest([stamp["version"], stamp["command"], stamp["settings"], digests])


def _read(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}


def _write(task: Task, stamp: dict[str, Any]) -> dict[str, Any]:
    write_text(task.stamp, json.dumps(stamp), at_once=True)
    return stamp


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        Path(path).unlink(missing_ok=True)

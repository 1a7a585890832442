"""The stamps that say whether a task's outputs are current, and whose they are."""

import enum
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from asc.base.errors import AscError
from asc.base.files import draft_of, file_digest, read_json, value_digest, write_text
from asc.base.progress import log
from asc.recipe.damage import is_damaged
from asc.recipe.task import Task

#: Raise it when the same inputs and settings would give other outputs.
VERSION = 1

#: A file's size, time and digest.
Record = list[Any]
Stamp = dict[str, Any]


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

    def change(self, task: Task, stamp: Stamp) -> str:
        """What differs from when it was stamped, if anything."""
        if stamp["version"] != VERSION:
            return "the toolkit's version"
        keys, paths = {*task.settings, *stamp["settings"]}, [*task.inputs, *stamp["inputs"]]
        if is_inherited := "call" not in stamp:  # from 0.1.0, whose tasks named other things
            keys, paths = task.settings.keys() & stamp["settings"].keys(), list(stamp["inputs"])
        for key in sorted(keys):
            if task.settings.get(key) != stamp["settings"].get(key):
                return key
        for path in dict.fromkeys(paths):
            is_read = is_inherited or path in task.inputs
            if not is_read or not self._matches(path, stamp["inputs"].get(path)):
                return path
        return "" if is_inherited or task.call == stamp["call"] else "its command"

    def _is_theirs(self, path: str, stamp: Stamp) -> bool:
        if not Path(path).exists():
            return False
        tables = [stamp.get(name, {}) for name in ("outputs", "replaced")]
        if any(self._matches(path, table[path]) for table in tables if table.get(path)):
            return False
        # The folder may since have been copied, or reached by another path.
        name = Path(path).name
        alike = (one for other, one in tables[0].items() if Path(other).name == name and one)
        return path in tables[0] or not any(self._matches(path, one) for one in alike)

    def _damaged(self, task: Task, stamp: Stamp) -> list[str]:
        changed = (path for path in stamp["outputs"] if self._is_theirs(path, stamp))
        return [path for path in changed if task.is_scratch or is_damaged(Path(path))]

    def is_current(self, task: Task) -> bool:
        stamp = read_stamp(task.stamp)
        is_whole = stamp.get("done") and all(Path(path).exists() for path in task.outputs)
        return bool(is_whole) and not self.change(task, stamp) and not self._damaged(task, stamp)

    def status(self, task: Task) -> tuple[Status, str]:
        """Takes up files that the user made, and stops where they would have to be replaced."""
        stamp = read_stamp(task.stamp)
        if not stamp:
            if not is_users(task):
                return Status.UNFINISHED, ""
            stamp = _write(task, self.start(task) | {"done": True})
        for path in self._damaged(task, stamp) if _is_in_place(stamp, task.stamp) else ():
            Path(path).replace(f"{path}.damaged")
            log.info("Notice: %s is damaged, so it is made anew. It is kept as .damaged.", path)
        outputs = task.outputs + (list(stamp["outputs"]) if _is_in_place(stamp, task.stamp) else [])
        theirs = [path for path in dict.fromkeys(outputs) if self._is_theirs(path, stamp)]
        if change := self.change(task, stamp):
            if theirs and not (task.is_tried_out and change in task.inputs and stamp["outputs"]):
                raise _conflict(theirs[0], change)
            return Status.STALE if stamp["done"] else Status.UNFINISHED, change
        for path in sorted(set(theirs) - self._noticed):
            log.info("Notice: %s is not as the toolkit made it. It is used as it is.", path)
            self._noticed.add(path)
        if not stamp["done"] or not all(Path(path).exists() for path in outputs):
            return Status.UNFINISHED, ""
        self._refresh(task, stamp)
        return Status.CURRENT, ""

    def _refresh(self, task: Task, stamp: Stamp) -> None:
        """After a copy or a touch, note the new times, so that the next run hashes nothing."""
        outputs = {
            path: now if (now := self._known.get(path)) and old and now[2] == old[2] else old
            for path, old in stamp["outputs"].items()
        }
        if (fresh := self.start(task, stamp) | {"outputs": outputs, "done": True}) != stamp:
            _write(task, fresh)

    def start(self, task: Task, earlier: Stamp | None = None) -> Stamp:
        """The stamp of what the task is about to read."""
        hints = (earlier or read_stamp(task.stamp)).get("inputs", {})
        return {
            "version": VERSION,
            "folder": task.folder,
            "call": task.call,
            "settings": task.settings,
            "inputs": {path: self.record(path, hints.get(path)) for path in task.inputs},
            "outputs": {},
            "done": False,
        }

    def commit(self, task: Task, stamp: Stamp, written: Iterable[Path]) -> None:
        """Stamp it running, rename its drafts into place, and stamp it done."""
        old = read_stamp(task.stamp)
        outputs = {str(path): self.record(str(draft_of(path))) for path in sorted(written)}
        if task.is_tried_out and old and (change := self.change(task, old)):
            for path, record in outputs.items():
                before = old["outputs"].get(path)
                if before and record and before[2] != record[2] and self._is_theirs(path, old):
                    _remove(str(draft_of(Path(path))) for path in outputs)
                    raise _conflict(path, change)
        ours = [path for path in outputs if not self._is_theirs(path, old)]
        replaced = {path: self.record(path) for path in (*ours, *self._ours(old, task.stamp))}
        running = _write(task, stamp | {"outputs": outputs, "replaced": replaced})
        for path in outputs:
            if self._is_theirs(path, running):
                draft_of(Path(path)).unlink()
            else:
                draft_of(Path(path)).replace(path)
        _remove(replaced.keys() - outputs.keys())
        _write(task, stamp | {"outputs": outputs, "done": True})

    def _ours(self, stamp: Stamp, stamp_file: Path) -> list[str]:
        paths = {*stamp.get("outputs", ()), *stamp.get("replaced", ())}
        paths = paths if _is_in_place(stamp, stamp_file) else set()
        return [path for path in paths if Path(path).exists() and not self._is_theirs(path, stamp)]

    def expire(self, task: Task) -> None:
        """Have it run again, unless the user made its outputs."""
        if (stamp := read_stamp(task.stamp)).get("outputs"):
            _write(task, stamp | {"done": False})

    def retract(self, stamp_file: Path) -> None:
        """Remove what a task made, but nothing that the user has touched."""
        _remove(self._ours(read_stamp(stamp_file), stamp_file))
        stamp_file.unlink(missing_ok=True)

    def prune(self, tasks: Iterable[Task]) -> None:
        """Retract the pieces beyond those that a step's work is now cut into."""
        planned = {task.stamp for task in tasks}
        for folder, kind in {(stamp.parent, stamp.name.split(".")[0]) for stamp in planned}:
            for stamp in set(folder.glob(f"{kind}.*.json")) - planned:
                self.retract(stamp)


def is_users(task: Task) -> bool:
    """Whether its outputs were there before it ever ran."""
    are_there = all(Path(path).exists() for path in task.outputs)
    return are_there and not read_stamp(task.stamp).get("outputs")


def _is_in_place(stamp: Stamp, stamp_file: Path) -> bool:
    """The stamps of a folder that was copied name the original's files, which must be left be."""
    return Path(stamp.get("folder", stamp_file.parent.parent)) == stamp_file.parent.parent


def _conflict(path: str, change: str) -> AscError:
    return AscError(
        f"{path} was made or edited by you, and it comes from {change}, which has changed since. "
        "Move the file away to have it made anew, or undo that change."
    )


def fingerprint(stamp: Mapping[str, Any]) -> str:
    digests = {path: record and record[2] for path, record in stamp["inputs"].items()}
    return value_digest([stamp["version"], stamp["call"], stamp["settings"], digests])


def read_stamp(path: Path) -> Stamp:
    return read_json(path) if path.exists() else {}


def _write(task: Task, stamp: Stamp) -> Stamp:
    write_text(task.stamp, json.dumps(stamp), at_once=True)
    return stamp


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        Path(path).unlink(missing_ok=True)

"""Files that appear whole or not at all, and their digests."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from asc.base.errors import AscError

_SAMPLES, _SAMPLE_BYTES = 8, 2**12
_UNDECODED = re.compile("[\udc80-\udcff]")
_held: ContextVar[set[Path] | None] = ContextVar("held", default=None)

#: Where long training may keep its state. The worker names a folder for the task's exact inputs.
checkpoint_folder: ContextVar[Path | None] = ContextVar("checkpoint_folder", default=None)


def draft_of(path: Path) -> Path:
    # A fixed name, so that the next attempt reuses whatever a killed one left.
    return path.with_name(f".{path.name}.draft")


@contextmanager
def hold_writes() -> Iterator[set[Path]]:
    """Leave all that is written meanwhile as drafts, for the caller to rename into place."""
    paths: set[Path] = set()
    token = _held.set(paths)
    try:
        yield paths
    except BaseException:
        for path in paths:
            draft_of(path).unlink(missing_ok=True)
        raise
    finally:
        _held.reset(token)


@contextmanager
def atomic_write(path: Path, *, at_once: bool = False) -> Iterator[BinaryIO]:
    """A stream that becomes `path` on success; `at_once` does so even within `hold_writes`."""
    draft = draft_of(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as stream:
            yield stream
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    land(path, at_once=at_once)


def land(path: Path, *, at_once: bool = False) -> None:
    """Rename a finished draft into place, or leave that to the `hold_writes` around us."""
    held = _held.get()
    if held is None or at_once:
        draft_of(path).replace(path)
    else:
        held.add(path)


def write_bytes(path: Path, content: bytes, *, at_once: bool = False) -> None:
    with atomic_write(path, at_once=at_once) as stream:
        stream.write(content)


def write_text(path: Path, text: str, *, at_once: bool = False) -> None:
    write_bytes(path, as_bytes(text), at_once=at_once)


def as_bytes(text: str) -> bytes:
    # File names need not be valid UTF-8, and they must survive the round trip.
    return text.encode(errors="surrogateescape")


def update_text(path: Path, text: str) -> bool:
    """Write only if that changes the file, and say whether it did."""
    changes = not path.exists() or read_text(path) != text
    if changes:
        write_text(path, text)
    return changes


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def append_json(path: Path, value: object) -> None:
    """As one line. The break before it ends any half line that a killed writer left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as stream:
        stream.write(f"\n{json.dumps(value)}\n")


def read_json_lines(path: Path) -> Iterator[Any]:
    """What `append_json` has finished writing, if anything."""
    for line in read_text(path).split("\n") if path.exists() else ():
        with suppress(ValueError):
            yield json.loads(line)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape")


def read_users_text(path: Path) -> str:
    """Of a file that a person wrote. Guessing its encoding could silently misspell a class."""
    text = read_text(path)
    check_text(text, path)
    return text


def check_text(text: str, path: Path, *, names_files: bool = False) -> None:
    """UTF-16 shows as NULs. A file's name may be any other bytes, since the disk allows them."""
    if "\0" in text or (not names_files and _UNDECODED.search(text)):
        raise AscError(
            f"{path} is not UTF-8 text. Save it again as UTF-8 ('CSV UTF-8' in a spreadsheet)."
        )


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise AscError(f"{path} is damaged: {error}") from error


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return short_digest(hashlib.file_digest(stream, "sha256").hexdigest())


def sample_digest(path: str) -> int:
    """Of a few stretches spread through a file: quick, and enough to tell recordings apart."""
    with open(path, "rb", buffering=0) as stream:
        size = os.fstat(stream.fileno()).st_size
        step = max(_SAMPLE_BYTES, size // _SAMPLES)
        samples = (os.pread(stream.fileno(), _SAMPLE_BYTES, at) for at in range(0, size, step))
        return zlib.crc32(b"".join(samples))


def value_digest(value: object) -> str:
    return short_digest(hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest())


def short_digest(hexadecimal: str) -> str:
    return hexadecimal[:32]

"""Kaldi's tables: text tables of `key value` lines, archives, and the scp files that index them."""

import gzip
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

import numpy as np

from asc.base.arrays import Array
from asc.base.errors import AscError
from asc.base.files import atomic_write, check_text, read_text, write_lines
from asc.base.streams import command_stream
from asc.kaldi.objects import pack_object, read_object, read_word

MAX_LINE = 100_000
_PLAIN_TABLE = re.compile(r"text|segments|[a-z]+2[a-z_]+")  # which name no files
_ENTRY = re.compile(r"(?P<file>.*?)(?::\d+)?(?:\[[\d:,]+\])?", re.DOTALL)


def read_table(path: Path, *, allow_empty_values: bool = False) -> dict[str, str]:
    return parse_table(read_text(path), path, allow_empty_values=allow_empty_values)


def parse_table(text: str, path: Path, *, allow_empty_values: bool = False) -> dict[str, str]:
    """A line that repeats exactly counts once."""
    check_text(text, path, names_files=not _PLAIN_TABLE.fullmatch(path.name))
    table: dict[str, str] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not (words := line.split(None, 1)):
            continue
        if len(line) > MAX_LINE and path.name not in ("spk2utt", "text"):
            raise AscError(f"{path}:{number}: the line is longer than {MAX_LINE} characters.")
        if len(words) == 1 and not allow_empty_values:
            raise AscError(f"{path}:{number}: '{words[0]}' has nothing after it.")
        value = words[1].strip() if len(words) == 2 else ""
        if table.setdefault(words[0], value) != value:
            raise AscError(f"{path}:{number}: '{words[0]}' is listed twice, with different values.")
    return table


def write_table(path: Path, table: Mapping[str, str]) -> None:
    """In the order of the C locale, which for UTF-8 is the order of code points."""
    write_lines(path, (f"{key} {table[key]}".rstrip() for key in sorted(table)))


@contextmanager
def _command_output(command: str) -> Iterator[IO[bytes]]:
    """As a file, since an scp entry may point into it."""
    with tempfile.TemporaryFile() as output:
        with command_stream(command) as stream:
            shutil.copyfileobj(stream, output)
        output.seek(0)
        yield output


@contextmanager
def open_input(name: str) -> Iterator[IO[bytes]]:
    """A file, a gzipped file, `-`, or a command that ends in `|`."""
    with ExitStack() as stack:
        stream: IO[bytes]
        if name == "-":
            stream = sys.stdin.buffer
        elif name.endswith("|"):
            stream = stack.enter_context(_command_output(name[:-1]))
        else:
            opened = gzip.open(name) if name.endswith(".gz") else open(name, "rb")  # noqa: SIM115
            stream = cast(IO[bytes], stack.enter_context(opened))
        with _blaming(name):
            yield stream


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (AscError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise AscError(f"{name}: {error}") from error


def read_archive(name: str | Path) -> Iterator[tuple[str, Array]]:
    with open_input(str(name)) as stream:
        while key := read_word(stream).decode(errors="replace"):
            try:
                value = read_object(stream)
            except AscError as error:
                raise AscError(f"entry '{key[:80]}': {error}") from error
            yield key, value


class ArchiveWriter(ExitStack):
    """Writes in binary, gzipped if the name ends in .gz, and keeps the archive's scp table."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.index: dict[str, str] = {}
        self._stream: IO[bytes] | gzip.GzipFile = self.enter_context(atomic_write(path))
        if path.suffix == ".gz":
            # No name and no time in the header: the same entries give the same bytes.
            self._stream = self.enter_context(gzip.GzipFile("", "wb", 1, self._stream, mtime=0))

    def write(self, key: str, value: Array) -> None:
        self._stream.write(f"{key} ".encode())
        self.index[key] = f"{self.path}:{self._stream.tell()}"
        self._stream.write(pack_object(value))


def write_archive(path: Path, entries: Iterable[tuple[str, Array]]) -> dict[str, str]:
    with ArchiveWriter(path) as writer:
        for key, value in entries:
            writer.write(key, value)
    return writer.index


def split_entry(entry: str) -> tuple[str, str]:
    """An scp entry's file, and the offset and ranges that follow it."""
    match = _ENTRY.fullmatch(entry)
    assert match is not None
    return match["file"], entry[match.end("file") :]


def read_entry(entry: str) -> Array:
    """The value that an scp entry points at: `FILE[:OFFSET][[ROWS[,COLUMNS]]]` or `COMMAND |`."""
    file, place = split_entry(entry)
    with open_input(file) as stream:
        return _read_at(stream, place)


def _read_at(stream: IO[bytes], place: str) -> Array:
    offset, _, ranges = place.partition("[")
    stream.seek(int(offset[1:] or 0))
    value = read_object(stream)
    return _take_ranges(value, ranges[:-1]) if ranges else value


def _take_ranges(matrix: Array, ranges: str) -> Array:
    slices = []
    for axis, bounds in enumerate(ranges.split(",")):
        match = re.fullmatch(r"(\d+):(\d+)|:", bounds)
        if match is None or axis >= matrix.ndim:
            raise AscError(f"[{ranges}] is not a range of this entry")
        first, last = int(match[1] or 0), int(match[2] or matrix.shape[axis] - 1)
        # Kaldi lets a row range overshoot by three, since segment times are rounded.
        if first > last or last >= matrix.shape[axis] + (3 if axis == 0 else 0):
            raise AscError(f"[{ranges}] lies outside a matrix of shape {matrix.shape}")
        slices.append(slice(first, last + 1))
    return matrix[tuple(slices)]


class IndexedArchive(Mapping[str, Array]):
    """The values of an scp table, each read when it is asked for.

    The latest file stays open: on a network file system, each opening waits for the server.
    """

    def __init__(self, index: Mapping[str, str], dtype: type | None = None) -> None:
        self.index, self._dtype = index, dtype
        self._open: dict[str, IO[bytes]] = {}
        self._stack = ExitStack()
        weakref.finalize(self, self._stack.close)

    def __getitem__(self, key: str) -> Array:
        file, place = split_entry(self.index[key])
        if file not in self._open:
            self._open.clear()
            self._stack.close()
            self._open[file] = self._stack.enter_context(open_input(file))
        with _blaming(file):
            return np.asarray(_read_at(self._open[file], place), self._dtype)

    def __contains__(self, key: object) -> bool:
        return key in self.index

    def __iter__(self) -> Iterator[str]:
        return iter(self.index)

    def __len__(self) -> int:
        return len(self.index)

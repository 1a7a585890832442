"""Kaldi's rspecifiers and wspecifiers, such as `scp:wav.scp` and `ark,scp:a.ark,a.scp`."""

import gzip
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

from asc.base.arrays import Array
from asc.base.errors import AscError
from asc.base.files import atomic_write
from asc.kaldi.objects import pack_object, pack_text
from asc.kaldi.tables import open_input, parse_table, read_archive, read_entry

#: These promise an order or ask for buffering, and change no value.
_HINTS = {"b", "t", "o", "no", "s", "ns", "cs", "ncs", "f", "nf", "bg", "np"}


def parse_specifier(specifier: str) -> tuple[list[str], str]:
    head, colon, name = specifier.partition(":")
    options = [option.strip() for option in head.split(",")]
    if not colon or not {"ark", "scp"} & set(options):
        raise AscError(f"'{specifier}' should start with ark: or scp:.")
    for option in set(options) - _HINTS - {"ark", "scp"}:
        raise AscError(f"'{specifier}': the option '{option}' is not supported.")
    return options, name.strip()


def read_scp(name: str) -> dict[str, str]:
    with open_input(name) as stream:
        return parse_table(stream.read().decode("utf-8-sig", "surrogateescape"), Path(name))


def read_specified(specifier: str) -> Iterator[tuple[str, Array]]:
    options, name = parse_specifier(specifier)
    if "ark" in options:
        return read_archive(name)
    return ((key, read_entry(entry)) for key, entry in read_scp(name).items())


def write_specified(specifier: str, entries: Iterable[tuple[str, Array]]) -> None:
    options, name = parse_specifier(specifier)
    pack = pack_text if "t" in options else pack_object
    if "ark" not in options:  # the scp exists, and names a file for each key
        files = read_scp(name)
        for key, value in entries:
            if key not in files:
                raise AscError(f"{name} names no file for '{key}'.")
            with open_output(files[key]) as stream:
                stream.write(pack(value))
        return
    archive, _, script = name.partition(",") if "scp" in options else (name, "", "")
    if "scp" in options and not script:
        raise AscError(f"'{specifier}' should name two files, as in ark,scp:a.ark,a.scp.")
    with ExitStack() as stack:
        index = stack.enter_context(open_output(script)) if script else None
        stream, offset = stack.enter_context(open_output(archive)), 0
        for key, value in entries:
            offset += stream.write(f"{key} ".encode())
            if index:
                index.write(f"{key} {archive}:{offset}\n".encode())
            offset += stream.write(pack(value))


@contextmanager
def open_output(name: str) -> Iterator[IO[bytes]]:
    """A file, a gzipped file, `-`, or a command that starts with `|`."""
    if name == "-":
        yield sys.stdout.buffer
    elif name.startswith("|"):
        command = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", name[1:]], stdin=subprocess.PIPE
        )
        try:
            with command:
                yield cast(IO[bytes], command.stdin)
        except BrokenPipeError as error:
            raise AscError(f"`{name[1:].strip()}` stopped reading.") from error
        if command.returncode:
            raise AscError(f"`{name[1:].strip()}` failed with status {command.returncode}.")
    else:
        # A device or a named pipe must be written to, not replaced.
        is_special = Path(name).is_symlink() or (Path(name).exists() and not Path(name).is_file())
        with (
            open(name, "wb") if is_special else atomic_write(Path(name)) as stream,
            gzip.open(stream, "wb") if name.endswith(".gz") else nullcontext(stream) as opened,
        ):
            yield cast(IO[bytes], opened)

"""The rule for outputs among the user's files: replace only what we wrote and nobody changed."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import (
    append_json,
    draft_of,
    file_digest,
    hold_writes,
    read_json_lines,
    short_digest,
    write_lines,
)
from asc.base.progress import log

LEDGER_FILE = ".written_by_asc"


def not_ours(path: Path) -> AscError:
    return AscError(
        f"{path} exists and is not as asc wrote it, so it is left alone. "
        "Move it away, or choose another name."
    )


class Ledger:
    """The digests of what we have written. Each is noted first, so that a kill disowns nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / LEDGER_FILE
        self._digests: dict[str, list[str]] = defaultdict(list)
        for name, digest in read_json_lines(self._file):
            self._digests[name].append(digest)

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._folder)

    def may_replace(self, path: Path) -> bool:
        if not path.exists():
            return True
        ours = self._digests.get(self._name(path), [])
        return path.is_file() and (not path.stat().st_size or file_digest(path) in ours)

    def check(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if not self.may_replace(path):
                raise not_ours(path)

    def _note(self, path: Path, digest: str) -> None:
        self._digests[self._name(path)].append(digest)
        append_json(self._file, [self._name(path), digest])

    @contextmanager
    def guard(self, *, passes_over: bool = False) -> Iterator[None]:
        """What is written meanwhile lands together, or not at all if it would replace the user's.

        With `passes_over`, such a file is kept with a notice, and the others land.
        """
        with hold_writes() as paths:
            yield
            for path in sorted(paths):
                digest = file_digest(draft_of(path))
                if self.may_replace(path) or (path.is_file() and file_digest(path) == digest):
                    self._note(path, digest)
                elif passes_over:
                    log.warning("%s", not_ours(path))
                    draft_of(path).unlink()
                    paths.remove(path)
                else:
                    raise not_ours(path)
        for path in paths:
            draft_of(path).replace(path)

    def appender(self, path: Path) -> Callable[[bytes], None]:
        """For a file of ours that grows. If somebody edits it meanwhile, it is no longer ours."""
        with path.open("rb") as stream:
            running = hashlib.file_digest(stream, "sha256")

        def append(content: bytes) -> None:
            running.update(content)
            self._note(path, short_digest(running.hexdigest()))
            with path.open("ab") as stream:
                stream.write(content)

        return append

    def forget_earlier_versions(self) -> None:
        """Once writing is done. A file whose last rows were deleted could pass for one of them."""
        latest = ([name, digests[-1]] for name, digests in self._digests.items())
        if self._digests:
            write_lines(self._file, map(json.dumps, latest))

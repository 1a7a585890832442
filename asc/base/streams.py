"""Bytes from files, pipes and commands alike."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from asc.base.errors import AscError

_STEP = 2**16
_LONGEST_MATCH = 16


class Lookahead:
    """A stream that shows what comes next without taking it, since a pipe cannot go back."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._ahead = memoryview(b"")
        self.position = 0

    def peek(self, size: int) -> memoryview:
        """Fewer than `size` bytes only where the stream ends."""
        if len(self._ahead) < size and (more := self._stream.read(size - len(self._ahead))):
            self._ahead = memoryview(b"".join([self._ahead, more]) if self._ahead else more)
        return self._ahead[:size]

    def holds(self, size: int) -> bool:
        return len(self.peek(size)) == size

    def take(self, size: int) -> memoryview:
        taken = self.peek(size)
        self._ahead = self._ahead[size:]
        self.position += len(taken)
        return taken

    def read(self, size: int) -> bytes:
        return bytes(self.take(size))

    def skip(self, size: int) -> None:
        while size > 0 and (taken := self.take(min(size, _STEP))):
            size -= len(taken)

    def skip_to(self, pattern: re.Pattern[bytes]) -> bool:
        """To the next match, which must be a short one. Without any, to the end."""
        while ahead := self.peek(_STEP + _LONGEST_MATCH):
            if match := pattern.search(ahead):
                self.take(match.start())
                return True
            self.take(_STEP)
        return False


@contextmanager
def command_stream(command: str) -> Iterator[IO[bytes]]:
    """What a shell command writes, as it comes. Leaving the block checks that it succeeded."""
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
        ) as process,
    ):
        output = process.stdout
        assert output is not None

        def check_status() -> None:
            if status := process.wait():
                complaints.seek(0)
                message = complaints.read().decode(errors="replace").strip()[-500:]
                raise AscError(f"`{command.strip()}` failed with status {status}: {message}")

        try:
            yield output
            while output.read(_STEP):
                pass
            check_status()
        except AscError:
            if not output.read(1):  # a failure of the command explains its bad output best
                check_status()
            raise
        finally:
            process.kill()

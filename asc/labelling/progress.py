"""How far labelling has got: a bar on a terminal, plain lines in a log."""

import sys
import time

from tqdm import tqdm

from asc.base.progress import SECONDS_BETWEEN_LINES, log


class Progress:
    def __init__(self, files: int) -> None:
        self.bar = tqdm(total=files, unit=" files", leave=False, delay=2, disable=None)
        self._files = files
        self._done = 0
        self._seconds = 0.0
        self._told = time.monotonic()

    def heard(self, seconds: float) -> None:
        self._seconds += seconds
        self.bar.set_postfix_str(f"{self._seconds / 3600:.2f} hours", refresh=False)
        self.bar.update(0)
        if not sys.stderr.isatty() and time.monotonic() - self._told > SECONDS_BETWEEN_LINES:
            hours = f", {self._seconds / 3600:.1f} hours" if self._seconds else ""
            log.info("%d of %d files%s", self._done, self._files, hours)
            self._told = time.monotonic()

    def finished(self) -> None:
        self._done += 1
        self.bar.update()
        self.heard(0)

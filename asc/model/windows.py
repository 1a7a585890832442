"""Long audio as a stream of windows."""

from collections.abc import Iterable, Iterator

import numpy as np

from asc.base.arrays import Floats


def sliding_windows(
    blocks: Iterable[Floats], length: int, hop: int
) -> Iterator[tuple[int, Floats]]:
    """Each window's first row, and its rows. The last one ends where the stream does."""
    held: Floats | None = None
    first = start = covered = 0  # of `held`; of the next window; the end of the latest
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        while start + length <= first + len(held):
            yield start, held[start - first : start - first + length]
            start, covered = start + hop, start + length
        spent = max(0, min(start - first, len(held) - length))
        held, first = held[spent:], first + spent
    if held is not None and first + len(held) > covered:
        yield first + max(0, len(held) - length), held[-length:]

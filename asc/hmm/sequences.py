"""Training sequences, packed into blocks for the E-step's products, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from asc.base.arrays import Floats, Ints
from asc.hmm.gaussians import expand

_BLOCK_FRAMES = 1024
_CACHE_BYTES = 2**29


@dataclass(frozen=True)
class Block:
    expanded: Floats  # [x, x², 1] of centred frames
    bounds: Ints  # where each sequence begins, and the end

    def sequences(self) -> list[Floats]:
        return np.split(self.expanded[:, : self.expanded.shape[1] // 2], self.bounds[1:-1])


class Sequences:
    """Keeps as many blocks as its cache holds, and reads the rest again on every pass."""

    def __init__(self, read: Callable[[int], Iterable[Floats]], count: int, centre: Floats) -> None:
        """`read(i)` gives the sequences of clip i of `count`."""
        self.centre = centre
        self._read, self._count = read, count
        self._cached: list[Block] = []
        self._resume = self.frames = size = 0
        for block, next_clip in self._pack(0):
            self.frames += len(block.expanded)
            size += block.expanded.nbytes
            if size <= _CACHE_BYTES:
                self._cached.append(block)
                self._resume = next_clip

    @classmethod
    def of(cls, sequences: Sequence[Floats], centre: Floats) -> "Sequences":
        return cls(lambda index: [sequences[index]], len(sequences), centre)

    def __iter__(self) -> Iterator[Block]:
        yield from self._cached
        yield from (block for block, _ in self._pack(self._resume))

    def _pack(self, first_clip: int) -> Iterator[tuple[Block, int]]:
        waiting: list[Floats] = []
        frames = 0
        for clip in range(first_clip, self._count):
            for sequence in self._read(clip):
                waiting.append(sequence)
                frames += len(sequence)
            if waiting and (frames >= _BLOCK_FRAMES or clip == self._count - 1):
                bounds = np.cumsum([0, *map(len, waiting)])
                yield Block(expand(np.concatenate(waiting), self.centre), bounds), clip + 1
                waiting, frames = [], 0

"""Shuffling in bounded memory: whole clips are read into a buffer, and windows drawn from that.

The disk sees only sequential reads of whole clips, in archive order, which suits a network file
system.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from asc.base.arrays import Floats, Ints
from asc.base.device import Device
from asc.features.clips import Clips

_BUFFER_BYTES = 2**29


@dataclass(frozen=True)
class Buffer:
    clips: Ints
    frames: torch.Tensor  # the clips' rows, end to end
    starts: Ints
    lengths: Ints

    def windows(self, first_rows: Ints, length: int) -> torch.Tensor:
        """(windows, length, dim). A window is contiguous, so each costs one copy."""
        count, dim = self.frames.shape
        overlapping = self.frames.as_strided((count - length + 1, length * dim), (dim, 1))
        rows = torch.as_tensor(first_rows, device=self.frames.device)
        return overlapping.index_select(0, rows).view(len(first_rows), length, dim)


class Buffers:
    def __init__(self, clips: Clips, load: Callable[[int], Floats], device: Device) -> None:
        self._clips, self._load, self._device = clips, load, device
        sample = np.linspace(0, len(clips) - 1, min(8, len(clips))).astype(int)
        values = sum(load(clip).size for clip in sample) / clips.seconds[sample].sum()
        self._bytes_a_second = values * device.dtype.itemsize
        size = self._bytes_a_second * clips.seconds.sum()
        self.count = int(min(np.ceil(size / _BUFFER_BYTES), len(clips)))
        self._held: Buffer | None = None

    def deal(self, steps: int, rng: np.random.Generator) -> Iterator[tuple[Buffer, int]]:
        """One pass over the clips: each buffer, with its share of `steps`."""
        parts = np.array_split(rng.permutation(len(self._clips)), self.count)
        seconds = np.cumsum([0, *(self._clips.seconds[part].sum() for part in parts)])
        shares = np.diff(np.rint(steps * seconds / seconds[-1]).astype(int))
        for part, share in zip(parts, shares, strict=True):
            if share:
                yield self.fill(np.sort(part)), int(share)

    def fill(self, clips: Ints) -> Buffer:
        if self._held is None or not np.array_equal(self._held.clips, clips):
            self._held = None  # so that two are never in memory at once
            self._held = self._read(clips)
        return self._held

    def _read(self, clips: Ints) -> Buffer:
        """Straight into one block, since joining the clips afterwards would hold them twice."""
        dtype, lengths, used = self._device.dtype, [], 0
        # Spare room is free until it is written. numpy asks for huge pages, which fill faster.
        room = int(1.25 * self._bytes_a_second * self._clips.seconds[clips].sum())
        values = torch.from_numpy(np.empty(room // 4 + 1, np.float32)).view(dtype)
        for clip in clips:
            rows = torch.tensor(self._load(clip))
            if used + rows.numel() > len(values):
                values = torch.cat([values[:used], values.new_empty(used // 4 + rows.numel())])
            values[used : used + rows.numel()] = rows.flatten()
            used += rows.numel()
            lengths.append(len(rows))
        frames = values[:used].view(sum(lengths), -1).to(self._device.place)
        return Buffer(clips, frames, np.cumsum(lengths) - lengths, np.array(lengths))

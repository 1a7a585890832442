"""The training clips as a system sees them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from asc.base.arrays import Array, Floats, Ints

#: Seconds. Anything longer is cut for training, and scored in windows.
LONGEST_CLIP = 60.0

#: An array for each clip: its features, its alignment, its transcript or its scores.
Stream = Mapping[str, Array]


def clip_spans(start: float, end: float, clip_seconds: float) -> list[tuple[float, float]]:
    """A stretch as clips to train on. The last takes up the remainder, so no audio is lost."""
    if end - start <= LONGEST_CLIP + 1e-6:
        return [(start, end)]
    starts = [start + n * clip_seconds for n in range(round((end - start) / clip_seconds))]
    return [*((one, one + clip_seconds) for one in starts[:-1]), (starts[-1], end)]


@dataclass(frozen=True)
class Clips:
    """Streams are read clip by clip, so nothing here grows with the hours of audio."""

    keys: Sequence[str]
    labels: Ints  # numbered from 0 through the classes that occur
    recordings: Ints  # numbered in natural order of their names
    seconds: Floats
    is_variant: Array  # a left or right channel of another clip
    streams: Mapping[str, Stream]

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def read(self, stream: str, clip: int) -> Array:
        return self.streams[stream][self.keys[clip]]

    def each(self, stream: str) -> Iterator[Array]:
        return (self.streams[stream][key] for key in self.keys)

    def __getitem__(self, chosen: Array) -> "Clips":
        """The clips that a mask or an array of indices chooses."""
        rows = np.arange(len(self))[chosen]
        return Clips(
            [self.keys[row] for row in rows],
            self.labels[rows],
            self.recordings[rows],
            self.seconds[rows],
            self.is_variant[rows],
            self.streams,
        )

    @property
    def originals(self) -> "Clips":
        return self[~self.is_variant]

    def with_streams(self, streams: Mapping[str, Stream]) -> "Clips":
        return replace(self, streams={**self.streams, **streams})

    def spread(self, seconds: float) -> "Clips":
        """Evenly spaced clips that last about so long together: enough for means and variances."""
        count = int(np.clip(np.ceil(seconds / self.seconds.mean()), 1, len(self)))
        return self[np.linspace(0, len(self) - 1, count).astype(int)]

    def balanced_sample(self, seconds: float, rng: np.random.Generator) -> "Clips":
        """At most about so long. Classes take turns, so that a small one loses nothing."""
        turn = rng.random(len(self))
        for label in range(self.classes):
            own = np.flatnonzero(self.labels == label)
            turn[own] += rng.permutation(len(own))
        order = np.argsort(turn)
        count = max(self.classes, int(np.searchsorted(np.cumsum(self.seconds[order]), seconds)) + 1)
        return self[np.sort(order[:count])]

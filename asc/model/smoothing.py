"""From the scores of overlapping windows to a timeline."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from asc.base.arrays import Floats, Ints, run_starts
from asc.base.labels import NO_SIGNAL, UNKNOWN

_TICK = 0.1  # seconds
_DEAD_LEVEL = 1e-4  # -80 dB of full scale: three steps of 16 bits
_DEAD_SECONDS = 5.0
#: What a change of scene costs, in log-probability. Overlapping windows count each moment twice.
_CHANGE = 3.0
_DOUBT = 0.02  # no single window, however sure of itself, outweighs its neighbours


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    label: str
    probability: float


class DeadAir:
    """Watches samples go by, and notes where the microphone gave nothing."""

    def __init__(self, rate: int) -> None:
        self._rate, self._tick = rate, round(_TICK * rate)
        self._spans: list[list[int]] = []
        self.samples = 0

    def watch(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        rest = np.empty(0, np.float32)
        for block in blocks:
            rest = np.concatenate([rest, block])
            whole = len(rest) // self._tick * self._tick
            self._note(rest[:whole].reshape(-1, self._tick))
            rest = rest[whole:]
            yield block
        if len(rest):
            self._note(rest[None])

    def _note(self, ticks: Floats) -> None:
        for is_dead in (ticks.std(axis=1) < _DEAD_LEVEL).tolist():
            start, self.samples = self.samples, self.samples + ticks.shape[1]
            if is_dead and self._spans and self._spans[-1][1] == start:
                self._spans[-1][1] = self.samples
            elif is_dead:
                self._spans = [
                    *self._spans[:-1],
                    *self._long(self._spans[-1:]),
                    [start, self.samples],
                ]

    def _long(self, spans: list[list[int]]) -> list[list[int]]:
        shortest = min(_DEAD_SECONDS * self._rate - self._tick, self.samples)
        return [span for span in spans if span[1] - span[0] >= shortest]

    def spans(self) -> list[tuple[float, float]]:
        return [(start / self._rate, end / self._rate) for start, end in self._long(self._spans)]


def best_classes(log_probs: Floats) -> Ints:
    """Viterbi where every change costs the same, so a step needs only the best class so far."""
    evidence = np.log((1 - _DOUBT) * np.exp(log_probs) + _DOUBT / log_probs.shape[1])
    origins, classes = np.empty(evidence.shape, np.int16), np.arange(evidence.shape[1])
    scores = np.zeros(len(classes))
    for step, row in enumerate(evidence):
        changed = scores.max() - _CHANGE
        origins[step] = np.where(scores >= changed, classes, scores.argmax())
        scores = np.maximum(scores, changed) + row
    path = np.full(len(evidence), scores.argmax())
    for step in range(len(path) - 1, 0, -1):
        path[step - 1] = origins[step, path[step]]
    return path


def make_timeline(
    windows: Floats, log_probs: Floats, dead: Sequence[tuple[float, float]], classes: Sequence[str]
) -> list[Segment]:
    """`windows` holds each one's start and end. Each stretch of live audio is smoothed alone."""
    segments = [Segment(start, end, NO_SIGNAL, 1.0) for start, end in dead]
    edges = [0.0, *np.ravel(dead), windows[-1, 1]]
    centres = windows.mean(axis=1)
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if end - start > 1e-6:
            # Windows that reach into dead air would mislead, unless there are no others.
            overlaps = np.minimum(windows[:, 1], end) - np.maximum(windows[:, 0], start)
            own = overlaps >= overlaps.max() - 1e-6
            middles = (centres[own][1:] + centres[own][:-1]) / 2
            segments += _live_segments(np.r_[start, middles, end], log_probs[own], classes)
    return sorted(segments, key=lambda segment: segment.start)


def _live_segments(bounds: Floats, log_probs: Floats, classes: Sequence[str]) -> Iterator[Segment]:
    path = best_classes(log_probs)
    chances = np.exp(log_probs[np.arange(len(path)), path])
    for first, last in pairwise([*run_starts(path), len(path)]):
        chance = float(chances[first:last].mean())
        yield Segment(float(bounds[first]), float(bounds[last]), classes[path[first]], chance)


def reject_doubtful(segments: Iterable[Segment], min_confidence: float) -> list[Segment]:
    """Each run of segments below `min_confidence` becomes one that is `unknown`."""
    kept: list[Segment] = []
    for is_doubtful, group in groupby(segments, lambda one: one.probability < min_confidence):
        run = list(group)
        if is_doubtful:
            lengths = [one.end - one.start for one in run]
            chance = float(np.average([one.probability for one in run], weights=lengths))
            run = [Segment(run[0].start, run[-1].end, UNKNOWN, chance)]
        kept += run
    return kept

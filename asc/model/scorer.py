"""From a signal of any length to scores, through the same parts as in the recipe."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from asc.base.arrays import Floats, log_shares
from asc.base.errors import AscError
from asc.features.audio import Sound, mix_and_resample, open_any
from asc.features.clips import LONGEST_CLIP
from asc.features.kaldi_options import kaldi_features, option_types, parse_options
from asc.features.source import Source
from asc.features.specs import FrontEnd
from asc.model.windows import sliding_windows
from asc.systems.chain import Chain
from asc.systems.contract import Output


@dataclass(frozen=True)
class Scorer:
    chain: Chain
    front_end: FrontEnd
    window: float  # seconds of a typical training clip

    @property
    def source(self) -> Source:
        return self.front_end.source

    @property
    def window_samples(self) -> int:
        return round(max(self.window, 0.1) * self.source.rate)

    @contextmanager
    def blocks(self, sound: Sound, rate: int | None) -> Iterator[Iterable[Floats]]:
        """Mono samples at the model's rate."""
        self.source.require_audio()
        with open_any(sound, rate) as audio:
            yield (block[:, 0] for block in mix_and_resample(audio, self.source.rate))

    def score(self, sound: Sound, rate: int | None) -> Floats:
        with self.blocks(sound, rate) as blocks:
            return self.score_blocks(blocks)

    def embed(self, sound: Sound, rate: int | None) -> Floats:
        """The mean embedding of its windows, or their mean raw scores where there is none."""
        with self.blocks(sound, rate) as blocks:
            outputs = map(self._output_of_samples, self._windows(blocks))
            return np.mean([o.scores if o.embedding is None else o.embedding for o in outputs], 0)

    def score_blocks(self, blocks: Iterable[Floats]) -> Floats:
        """Log-probabilities."""
        return _mean(map(self.score_samples, self._windows(blocks)))

    def _windows(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """The whole of it, unless training would have cut it."""
        rest, head, count = iter(blocks), [np.empty(0, np.float32)], 0
        while count <= LONGEST_CLIP * self.source.rate + 1:
            if (block := next(rest, None)) is None:
                yield np.concatenate(head)
                return
            head.append(block)
            count += len(block)
        windows = sliding_windows(chain(head, rest), self.window_samples, self.window_samples)
        yield from (samples for _, samples in windows)

    def score_features(self, matrix: Floats) -> Floats:
        self.source.require_features(matrix.shape[1])
        if len(matrix) * self.source.frame_shift <= LONGEST_CLIP + 1e-6:
            return self._score(matrix)
        length = max(1, round(self.window / self.source.frame_shift))
        return _mean(self._score(rows) for _, rows in sliding_windows([matrix], length, length))

    def score_samples(self, samples: Floats) -> Floats:
        return self.chain.log_probabilities(self._output_of_samples(samples))

    def _output_of_samples(self, samples: Floats) -> Output:
        signal = samples if self.source.is_audio else self._labs_features(samples)
        if not len(signal):
            milliseconds = 1000 * len(samples) / self.source.rate
            raise AscError(f"holds {milliseconds:.0f} ms, less than one frame")
        return self.chain.apply(self.front_end(self.chain.features, signal))

    @cached_property
    def _labs_features(self) -> Callable[[Floats], Floats]:
        kind = self.source.kind
        return kaldi_features(kind, parse_options(self.source.options.split(), option_types(kind)))

    def _score(self, matrix: Floats) -> Floats:
        output = self.chain.apply(self.front_end(self.chain.features, matrix))
        return self.chain.log_probabilities(output)


def _mean(scores: Iterable[Floats]) -> Floats:
    """Of probabilities: one window that rules a class out must not decide for hours of audio."""
    rows = iter(scores)
    first = next(rows)
    if (second := next(rows, None)) is None:
        return first
    chances = (np.exp(row, dtype=float) for row in chain([first, second], rows))
    return log_shares(sum(chances, np.zeros(1)))

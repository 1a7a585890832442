"""Copies of a system, each trained without some recordings, whose scores on those calibrate it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from asc.base.arrays import Array, Floats, Ints, log_softmax
from asc.base.settings import Settings
from asc.corpora.folds import assign_folds, hold_out
from asc.features.clips import Clips
from asc.scoring.calibration import calibrate
from asc.scoring.decision import Decision, floored
from asc.systems.contract import Output, Training

_MOST_HELD_OUT = 20_000  # clips; more would not move one temperature


@dataclass(frozen=True)
class Copy:
    model: Any
    held_out: Ints  # training clips that it never saw
    scores: Floats  # on those, as uncalibrated log-probabilities


@dataclass(frozen=True)
class Committee:
    copies: Sequence[Any]
    decision: Decision
    held_out: Ints
    held_out_scores: Floats  # calibrated, for fusion to learn from

    @staticmethod
    def train_copy(
        data: Training, piece: int, copies: int, fit: Callable[[Clips], Any], reads: Sequence[str]
    ) -> Copy:
        clips = data.clips
        folds = assign_folds(clips.labels, clips.recordings, copies)
        held = hold_out(clips.labels, clips.recordings, folds == piece)
        model = fit(clips[~held])
        rows = np.flatnonzero(held & ~clips.is_variant & _sampled(len(clips)))
        scores = np.empty((len(rows), clips.classes), np.float32)
        for place, row in enumerate(rows.tolist()):
            output = model.apply({name: clips.read(name, row) for name in reads}, data.settings)
            scores[place] = Decision().log_probabilities(Output.of(output).scores)
        return Copy(model, rows, scores)

    @classmethod
    def join(cls, copies: Sequence[Copy], data: Training) -> "Committee":
        rows = np.concatenate([copy.held_out for copy in copies])
        scores = np.concatenate([copy.scores for copy in copies])
        decision = calibrate(scores, data.clips.labels[rows])
        calibrated = log_softmax(decision.inverse_temperature * scores)
        return cls([copy.model for copy in copies], decision, rows, calibrated)

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Output:
        """Each copy has an embedding space of its own, so they have no mean. The first serves."""
        outputs = [Output.of(copy.apply(clip, settings)) for copy in self.copies]
        return Output(np.mean([floored(one.scores) for one in outputs], 0), outputs[0].embedding)


def _sampled(clips: int) -> Array:
    """The same clips for every member, so that fusion can pair their scores."""
    return np.random.default_rng(0).random(clips) * clips < _MOST_HELD_OUT

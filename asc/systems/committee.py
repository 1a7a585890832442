"""Copies of a system, each trained without some recordings, whose scores on those calibrate it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from asc.base.arrays import Array, Floats, Ints, log_softmax
from asc.base.progress import note
from asc.base.settings import Settings
from asc.corpora.folds import assign_folds, hold_out
from asc.scoring.calibration import fit_sharpness
from asc.systems.part import Part, Training, as_log_probabilities

_MOST_HELD_OUT = 20_000  # clips; more would not move one temperature


@dataclass(frozen=True)
class Copy:
    model: Any
    held_out: Ints  # training clips that it never saw
    scores: Floats  # on those


@dataclass(frozen=True)
class Committee:
    copies: Sequence[Any]
    sharpness: float
    held_out: Ints
    held_out_scores: Floats  # calibrated, for fusion to learn from

    @staticmethod
    def train_piece(data: Training, piece: int, member: Part, copies: int) -> Copy:
        clips = data.clips
        folds = assign_folds(clips.labels, clips.recordings, copies)
        held = hold_out(clips.labels, clips.recordings, folds == piece)
        model = member.fit(replace(data, clips=clips[~held]))
        rows = np.flatnonzero(held & ~clips.is_variant & _sampled(len(clips)))
        scores = np.empty((len(rows), clips.classes), np.float32)
        for place, row in enumerate(rows.tolist()):
            clip = {name: clips.read(name, row) for name in member.reads}
            scores[place] = as_log_probabilities(model.apply(clip, data.settings))
        return Copy(model, rows, scores)

    @classmethod
    def join(cls, copies: Sequence[Copy], data: Training) -> "Committee":
        rows = np.concatenate([copy.held_out for copy in copies])
        scores = np.concatenate([copy.scores for copy in copies])
        sharpness = fit_sharpness(scores, data.clips.labels[rows])
        note("temperature", 1 / sharpness)
        return cls(
            [copy.model for copy in copies], sharpness, rows, log_softmax(sharpness * scores)
        )

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        scores = [as_log_probabilities(copy.apply(clip, settings)) for copy in self.copies]
        return self.sharpness * np.mean(scores, axis=0)


def _sampled(clips: int) -> Array:
    """The same clips for every member, so that fusion can pair their scores."""
    return np.random.default_rng(0).random(clips) * clips < _MOST_HELD_OUT

"""Stage 7: transcripts as vectors, and asm_svm on them. Bai et al., sections 2.2 and 2.3."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from asc.asm.lsa import ConceptSpace
from asc.asm.svm import Svm
from asc.base.arrays import Array, Floats, log_shares
from asc.base.settings import Settings
from asc.systems.part import Training


@dataclass(frozen=True)
class Concepts:
    space: ConceptSpace

    @classmethod
    def train(cls, data: Training) -> "Concepts":
        transcripts = (pairs[::2] for pairs in data.clips.each("units"))
        return cls(ConceptSpace.fit(transcripts, data.settings.lsa))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        return self.space(clip["units"][::2])


@dataclass(frozen=True)
class AsmSvm:
    machine: Svm

    @classmethod
    def train(cls, data: Training) -> "AsmSvm":
        options = data.settings.asm_svm
        # libSVM's time grows with the square of the clips.
        clips = data.clips.balanced_sample(
            options.max_clips * data.clips.seconds.mean(), data.rng()
        )
        return cls(Svm.fit(np.array(list(clips.each("lsa"))), clips.labels, options))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        return log_shares(self.machine.votes(clip["lsa"].astype(float)))

"""Stage 7: transcripts as vectors, and asm_svm on them. Bai et al., sections 2.2 and 2.3."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from asc.asm.lsa import ConceptSpace
from asc.asm.svm import Svm
from asc.base.arrays import Array, Floats, log_shares
from asc.base.schema import setting
from asc.base.settings import Settings
from asc.systems.contract import Output, Training, register_system
from asc.systems.units import VARIANTS, chosen_clips


@dataclass(frozen=True)
class LsaOptions:
    """Stage 7: latent semantic analysis of the transcripts."""

    idf: Literal["transcripts", "occurrences"] = setting("transcripts", "What L(j) counts.")
    share: float = setting(0.8, "Share of the squared singular values to keep.", 0.01, 1)
    unit_length: bool = setting(True, "Scale each clip's vector to length 1.")


@register_system("lsa", ["units"], LsaOptions, uses=[VARIANTS], applies_with=[], gives_scores=False)
@dataclass(frozen=True)
class Concepts:
    space: ConceptSpace

    @classmethod
    def train(cls, data: Training) -> "Concepts":
        transcripts = (pairs[::2] for pairs in chosen_clips(data).clips.each("units"))
        return cls(ConceptSpace.fit(transcripts, **asdict(data.settings.lsa)))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Output:
        vector = self.space(clip["units"][::2])
        return Output(vector, embedding=vector)


@dataclass(frozen=True)
class AsmSvmOptions:
    """The support vector machine on LSA vectors."""

    kernel: Literal["rbf", "linear"] = setting("rbf", "rbf takes its width from the data.")
    cost: float = setting(1.0, "libSVM's C.", 1e-9)
    max_clips: int = setting(20_000, "Train on a random sample of at most so many.", 2)


@register_system("asm_svm", ["lsa"], AsmSvmOptions, uses=[VARIANTS], applies_with=[])
@dataclass(frozen=True)
class AsmSvm:
    machine: Svm

    @classmethod
    def train(cls, data: Training) -> "AsmSvm":
        data = chosen_clips(data)
        options = data.settings.asm_svm
        # libSVM's time grows with the square of the clips.
        clips = data.clips.balanced_sample(
            options.max_clips * data.clips.seconds.mean(), data.rng()
        )
        vectors = np.array(list(clips.each("lsa")))
        return cls(Svm.fit(vectors, clips.labels, options.kernel, options.cost))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        return log_shares(self.machine.votes(clip["lsa"].astype(float)))

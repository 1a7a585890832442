"""dnn, dnn_gmm and dnn_gmm_np. Bao et al., sections III-A and IV."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asc.base.arrays import Array, Floats, Ints, log_shares
from asc.base.files import write_lines
from asc.base.schema import setting
from asc.base.settings import Settings
from asc.kaldi import nnet1
from asc.nnet.frames import FrameNetwork
from asc.systems.contract import ALIGNMENTS, Training, register_system

#: The settings that every frame network trains with.
FRAME_SETTINGS = ("nnet", "features.delta_window")


@dataclass(frozen=True)
class FrameSystem:
    frames: FrameNetwork

    def save(self, folder: Path, classes: Sequence[str]) -> None:
        """A copy that Kaldi's nnet1 reads."""
        network = self.frames
        nnet1.write_sigmoid_network(folder / "final.nnet", network.network.affine_layers)
        nnet1.write_feature_transform(
            folder / "final.feature_transform",
            network.normaliser.mean,
            network.normaliser.scale,
            network.context,
        )
        write_lines(folder / "delta_opts", [f"--delta-window={network.delta_window}"])


@register_system("dnn", ["fbank"], trains_with=FRAME_SETTINGS, is_network=True)
@dataclass(frozen=True)
class Dnn(FrameSystem):
    @classmethod
    def train(cls, data: Training) -> "Dnn":
        clips = data.clips
        return cls(
            FrameNetwork.train(
                clips, lambda clip: clips.labels[clip], clips.classes, data.settings, data.seed
            )
        )

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        posteriors = np.exp(self.frames.log_posteriors(clip["fbank"], settings.compute))
        return log_shares(posteriors.mean(axis=0, dtype=float))


@dataclass(frozen=True)
class DnnGmmOptions:
    """Decoding of dnn_gmm and dnn_gmm_np."""

    threshold: float = setting(0.5, "Posteriors above it become 1, the others 0.", 0, 1)


@dataclass(frozen=True)
class SubclassSystem(FrameSystem):
    first_subclasses: Ints  # of each scene
    priors: Floats

    def scores(self, fbank: Floats, priors: Floats, settings: Settings) -> Floats:
        posteriors = np.exp(self.frames.log_posteriors(fbank, settings.compute))
        threshold = settings.dnn_gmm.threshold
        return log_shares(frame_votes(posteriors, priors, self.first_subclasses, threshold))


@register_system(
    "dnn_gmm_np",
    reads=["fbank"],
    applies_with=["dnn_gmm"],
    builds_on="dnn_gmm",
    is_network=True,
    is_quick=True,
)
@dataclass(frozen=True)
class DnnGmmWithoutPriors(SubclassSystem):
    """The network of dnn_gmm, decoded in another way."""

    @classmethod
    def train(cls, data: Training) -> "DnnGmmWithoutPriors":
        return cls(data.base.frames, data.base.first_subclasses, data.base.priors)

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        return self.scores(clip["fbank"], np.ones_like(self.priors), settings)


@register_system(
    "dnn_gmm",
    reads=["fbank"],
    settings=DnnGmmOptions,
    trains_with=FRAME_SETTINGS,
    trains_on=[ALIGNMENTS],
    builds_on="gmm",
    is_network=True,
)
@dataclass(frozen=True)
class DnnGmm(SubclassSystem):
    @classmethod
    def train(cls, data: Training) -> "DnnGmm":
        clips = data.clips
        offsets = data.base.hmms.gaussians.offsets
        network = FrameNetwork.train(
            clips, lambda clip: clips.read(ALIGNMENTS, clip), offsets[-1], data.settings, data.seed
        )
        return cls(network, offsets[:-1], subclass_priors(clips.each(ALIGNMENTS), offsets[-1]))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        return self.scores(clip["fbank"], self.priors, settings)


def subclass_priors(alignments: Iterable[Ints], subclasses: int) -> Floats:
    """The mean share of a clip that a subclass takes where it dominates. Equations 4 and 5."""
    shares, dominated = np.zeros(subclasses), np.zeros(subclasses)
    for alignment in alignments:
        counts = np.bincount(alignment)
        shares[counts.argmax()] += counts.max() / len(alignment)
        dominated[counts.argmax()] += 1
    return shares / np.maximum(dominated, 1)


def frame_votes(posteriors: Floats, priors: Floats, firsts: Ints, threshold: float) -> Floats:
    """Frames won by each scene, from (frames, subclasses) posteriors. Equations 6 and 7.

    A frame where nothing passes casts no vote. Summed posteriors add less than one vote, so they
    decide only ties and clips with no vote.
    """
    decision_scores = np.add.reduceat((posteriors > threshold) * priors, firsts, axis=1)
    winners = decision_scores.argmax(axis=1)[decision_scores.max(axis=1) > 0]
    mean_posteriors = np.add.reduceat(posteriors.mean(axis=0, dtype=float), firsts)
    return np.bincount(winners, minlength=len(firsts)) + mean_posteriors / 2

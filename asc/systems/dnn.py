"""dnn, dnn_gmm and dnn_gmm_np. Bao et al., sections III-A and IV."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asc.base.arrays import Array, Floats, Ints, log_shares
from asc.base.files import write_lines
from asc.base.settings import Settings
from asc.kaldi import nnet1
from asc.nnet.frames import FrameNetwork
from asc.systems.part import Training


@dataclass(frozen=True)
class FrameSystem:
    frames: FrameNetwork

    def write_for_kaldi(self, folder: Path, classes: Sequence[str]) -> None:
        network = self.frames
        nnet1.write_sigmoid_network(folder / "final.nnet", network.network.affine_layers)
        nnet1.write_feature_transform(
            folder / "final.feature_transform",
            network.normaliser.mean,
            network.normaliser.scale,
            network.context,
        )
        write_lines(folder / "delta_opts", [f"--delta-window={network.delta_window}"])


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
class DnnGmm(FrameSystem):
    first_subclasses: Ints  # of each scene
    priors: Floats

    @classmethod
    def train(cls, data: Training) -> "DnnGmm":
        clips, offsets = data.clips, data.models["gmm"].hmms.gaussians.offsets
        network = FrameNetwork.train(
            clips,
            lambda clip: clips.read("subclasses", clip),
            offsets[-1],
            data.settings,
            data.seed,
        )
        return cls(network, offsets[:-1], subclass_priors(clips.each("subclasses"), offsets[-1]))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> tuple[Floats, Floats]:
        """Without the priors, and with them."""
        posteriors = np.exp(self.frames.log_posteriors(clip["fbank"], settings.compute))
        without, weighted = (
            frame_votes(posteriors, priors, self.first_subclasses, settings.dnn_gmm.threshold)
            for priors in (np.ones_like(self.priors), self.priors)
        )
        return log_shares(without), log_shares(weighted)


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

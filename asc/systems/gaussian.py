"""gmm and gmm_hmm: a generative model for each scene. Bao et al., sections III-B and V-A."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np

from asc.base.arrays import Array, Floats, Ints
from asc.base.errors import AscError
from asc.base.files import write_lines
from asc.base.schema import setting
from asc.base.settings import Settings
from asc.features.deltas import add_deltas
from asc.features.kaldi_options import read_model_options
from asc.hmm.model import Hmm, HmmSet
from asc.hmm.sequences import Sequences
from asc.hmm.topology import TOPOLOGIES, Topology, ergodic
from asc.kaldi.lang import write_lang
from asc.kaldi.model import read_model, write_model
from asc.systems.contract import Training, register_system

if TYPE_CHECKING:
    from asc.hmm.training import BaumWelch

#: The settings that every Gaussian model trains with.
EM_SETTINGS = ("em", "features.delta_window")

_SAMPLED_SECONDS = 600  # enough for the variance of the training set


def baum_welch(data: Training) -> tuple["BaumWelch", Floats]:
    """The trainer, whose variance floor follows the whole training set, and that set's mean."""
    from asc.hmm.training import BaumWelch

    window = data.settings.features.delta_window
    options = data.settings.em
    sample = data.clips.spread(_SAMPLED_SECONDS).each("mfcc")
    frames = np.concatenate([add_deltas(statics, window)[::4] for statics in sample])
    floor = np.maximum(options.variance_floor * frames.var(axis=0, dtype=float), 1e-6)
    return BaumWelch(floor, options.tolerance, options.frames_per_gaussian), frames.mean(axis=0)


@dataclass(frozen=True)
class HmmModel:
    """HMMs on cepstra with deltas, stored as Kaldi stores them."""

    hmms: HmmSet
    delta_window: int
    delta_order: int = 2
    #: Kaldi's normalisation by speaker, which only a model that Kaldi trained has.
    norm_means: bool = False
    norm_vars: bool = False

    FILES: ClassVar = ("final.mdl", "delta_opts", "cmvn_opts")

    def frames(self, statics: Floats) -> Floats:
        frames = add_deltas(statics, self.delta_window, self.delta_order)
        if frames.shape[1] != (dim := self.hmms.hmms[0].gaussians.means.shape[1]):
            raise AscError(f"the model takes {dim} dimensions with deltas, not {frames.shape[1]}.")
        return frames

    def phone_names(self, classes: Sequence[str]) -> Sequence[str]:
        return classes

    def save(self, folder: Path, classes: Sequence[str]) -> None:
        model = self.hmms.to_kaldi()
        write_model(folder / "final.mdl", model)
        write_lang(folder, model, self.phone_names(classes))
        deltas = f"--delta-window={self.delta_window} --delta-order={self.delta_order}"
        write_lines(folder / "delta_opts", [deltas])
        norms = f"--norm-means={self.norm_means} --norm-vars={self.norm_vars}"
        write_lines(folder / "cmvn_opts", [norms.lower()])

    @classmethod
    def load(cls, folder: Path, phones: Sequence[int] | None = None) -> Self:
        hmms = HmmSet.from_kaldi(read_model(folder / "final.mdl"), phones)
        return cls(hmms, **read_model_options(folder))


@dataclass(frozen=True)
class SceneHmms(HmmModel):
    ALIGNMENT_FILE: ClassVar = "ali"

    @staticmethod
    def shape(settings: Settings, scenes: int) -> tuple[Topology, int, int]:
        """One scene's topology, its number of Gaussians, and the passes that train it."""
        raise NotImplementedError

    @classmethod
    def train_piece(cls, data: Training, scene: int) -> Self:
        window = data.settings.features.delta_window
        own = data.clips[data.clips.labels == scene]
        topology, gaussians, passes = cls.shape(data.settings, data.clips.classes)
        trainer, centre = baum_welch(data)
        sequences = Sequences(lambda i: [add_deltas(own.read("mfcc", i), window)], len(own), centre)
        hmm = trainer.train(topology, sequences, gaussians, passes, data.rng())
        return cls(HmmSet([hmm]), window)

    @classmethod
    def join(cls, scenes: Sequence[Self], data: Training) -> Self:
        hmms: list[Hmm] = [scene.hmms.hmms[0] for scene in scenes]
        return cls(HmmSet(hmms), data.settings.features.delta_window)

    def align(self, statics: Floats, scene: int) -> Ints:
        """Each frame's state in its own scene's HMM, numbered through all scenes."""
        states = self.hmms.hmms[scene].align(self.frames(statics))
        return (self.hmms.graph.offsets[scene] + states).astype(np.int32)

    def stored_alignment(self, states: Ints) -> Ints:
        """As Kaldi has it."""
        return self.hmms.transition_ids(states)

    def restored_alignment(self, stored: Ints) -> Ints:
        return self.hmms.pdfs(stored).astype(np.min_scalar_type(len(self.hmms.gaussians.weights)))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        """Viterbi's log-likelihood a frame: that of a whole clip makes every decision certain."""
        likelihoods = self.hmms.gaussians.log_likelihoods(self.frames(clip["mfcc"]))
        return self.hmms.graph.scores(likelihoods) / len(likelihoods)


@dataclass(frozen=True)
class GmmOptions:
    """A mixture for each scene."""

    gaussians: int = setting(16, "Gaussians a scene.", 1, 4096)
    passes: int = setting(24, "Most passes of EM.", 1)


@register_system("gmm", ["mfcc"], GmmOptions, uses=EM_SETTINGS, applies_with=[])
@dataclass(frozen=True)
class Gmm(SceneHmms):
    ALIGNMENT_FILE: ClassVar = "subclass"

    @staticmethod
    def shape(settings: Settings, scenes: int) -> tuple[Topology, int, int]:
        return ergodic(1), settings.gmm.gaussians, settings.gmm.passes

    def align(self, statics: Floats, scene: int) -> Ints:
        """Each frame's subclass, numbered through all scenes. Equation 3."""
        best = self.hmms.hmms[scene].gaussians.best_gaussians(self.frames(statics))
        return (self.hmms.gaussians.offsets[scene] + best).astype(np.int32)

    def stored_alignment(self, subclasses: Ints) -> Ints:
        return subclasses

    def restored_alignment(self, stored: Ints) -> Ints:
        return stored.astype(np.min_scalar_type(len(self.hmms.gaussians.weights)))


@dataclass(frozen=True)
class GmmHmmOptions:
    """An HMM for each scene."""

    states: int = setting(7, "States a scene.", 1, 100)
    topology: Literal["ergodic", "loop_back", "left_to_right"] = setting(
        "ergodic", "ergodic, loop_back or left_to_right: which states may follow which."
    )
    gaussians: int = setting(3000, "Gaussians of all scenes together.", 1, 1_000_000)
    passes: int = setting(12, "Most passes of Baum-Welch.", 1)


@register_system("gmm_hmm", ["mfcc"], GmmHmmOptions, uses=EM_SETTINGS, applies_with=[])
@dataclass(frozen=True)
class GmmHmm(SceneHmms):
    @staticmethod
    def shape(settings: Settings, scenes: int) -> tuple[Topology, int, int]:
        options = settings.gmm_hmm
        topology = TOPOLOGIES[options.topology](options.states)
        return topology, options.gaussians // scenes, options.passes

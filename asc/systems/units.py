"""Stage 6: the first segmentation, and the units that grow from it. Bai et al., algorithm 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from asc.asm.units import learn_units, runs_of, transcribe
from asc.base.arrays import Array, Ints
from asc.base.settings import Settings
from asc.hmm.topology import Topology, loop_back
from asc.systems.gaussian import HmmModel, SceneHmms, baum_welch
from asc.systems.part import Training


@dataclass(frozen=True)
class UnitScenes(SceneHmms):
    @staticmethod
    def shape(settings: Settings, scenes: int) -> tuple[Topology, int, int]:
        options = settings.asm
        gaussians = options.states * options.scene_gaussians
        return loop_back(options.states), gaussians, options.scene_passes


@dataclass(frozen=True)
class Units(HmmModel):
    @classmethod
    def train(cls, data: Training) -> "Units":
        scenes, options, rng = data.models["unit_scenes"], data.settings.asm, data.rng()
        clips = data.clips.balanced_sample(3600 * options.hours, rng)
        frames, transcripts = [], []
        for statics, scene in zip(clips.each("mfcc"), clips.labels, strict=True):
            frames.append(scenes.frames(statics))
            transcripts.append(runs_of(scenes.align(statics, scene)))
        units = learn_units(frames, transcripts, baum_welch(data)[0], options, rng)
        return cls(units, scenes.delta_window)

    def phone_names(self, classes: Sequence[str]) -> Sequence[str]:
        return [f"M{unit}" for unit in range(len(self.hmms.hmms))]

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Ints:
        """Unit, frames, unit, frames, and so on, since Kaldi has no integer matrices."""
        transcript = transcribe(
            self.hmms, self.frames(clip["mfcc"]), settings.asm.insertion_penalty
        )
        return transcript.ravel().astype(np.int32)

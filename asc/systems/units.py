"""Stage 6: the first segmentation, and the units that grow from it. Bai et al., algorithm 1."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from asc.base.arrays import Array, Ints
from asc.base.files import atomic_write
from asc.base.settings import Settings
from asc.hmm.topology import Topology, loop_back
from asc.systems.contract import Training, register_system
from asc.systems.gaussian import EM_SETTINGS, HmmModel, SceneHmms, baum_welch

VARIANTS = "asm.channel_variants"


def chosen_clips(data: Training) -> Training:
    """Stages 6 and 7 can do without the left and right channels."""
    return data if data.settings[VARIANTS] else replace(data, clips=data.clips.originals)


@register_system(
    "unit_scenes",
    reads=["mfcc"],
    trains_with=["asm.states", "asm.scene_gaussians", "asm.scene_passes", VARIANTS, *EM_SETTINGS],
    gives_scores=False,
)
@dataclass(frozen=True)
class UnitScenes(SceneHmms):
    @classmethod
    def train_piece(cls, data: Training, scene: int) -> Self:
        return super().train_piece(chosen_clips(data), scene)

    @staticmethod
    def shape(settings: Settings, scenes: int) -> tuple[Topology, int, int]:
        options = settings.asm
        gaussians = options.states * options.scene_gaussians
        return loop_back(options.states), gaussians, options.scene_passes


@register_system(
    "units",
    reads=["mfcc"],
    trains_with=["asm", *EM_SETTINGS],
    applies_with=["asm.insertion_penalty"],
    builds_on="unit_scenes",
    gives_scores=False,
)
@dataclass(frozen=True)
class Units(HmmModel):
    @classmethod
    def train(cls, data: Training) -> "Units":
        from asc.asm.units import learn_units, runs_of

        data = chosen_clips(data)
        scenes = data.base
        options = data.settings.asm
        rng = data.rng()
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
        from asc.asm.units import transcribe

        transcript = transcribe(
            self.hmms, self.frames(clip["mfcc"]), settings.asm.insertion_penalty
        )
        return transcript.ravel().astype(np.int32)

    @staticmethod
    def save_outputs(folder: Path, entries: Iterable[tuple[str, Ints]], shift: float) -> None:
        """Kaldi's text and ctm. `shift` is the seconds between frames."""
        with atomic_write(folder / "text") as text, atomic_write(folder / "ctm") as ctm:
            for key, pairs in entries:
                units = [f"M{unit}" for unit in pairs[::2].tolist()]
                lengths = pairs[1::2]
                text.write(f"{key} {' '.join(units)}\n".encode())
                starts = (np.cumsum(lengths) - lengths) * shift
                rows = zip(starts.tolist(), (lengths * shift).tolist(), units, strict=True)
                lines = (
                    f"{key} 1 {start:.3f} {length:.3f} {unit}\n" for start, length, unit in rows
                )
                ctm.write("".join(lines).encode())

"""cnn: a small residual network on short crops of the spectrogram."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch

from asc.base.arrays import Array, Floats
from asc.base.device import choose_device
from asc.base.settings import Settings
from asc.features.clips import Clips
from asc.features.logmel import FRAME_SHIFT, coarsen, frames_to_merge
from asc.nnet.augmentation import augment_spectra, stretched_crops
from asc.nnet.buffers import Buffers
from asc.nnet.crops import covering_crops, fill_to
from asc.nnet.network import Network
from asc.nnet.optimizers import Muon
from asc.nnet.resnet import ResNet
from asc.nnet.training import Batch, Course, fit
from asc.systems.part import Training

_CROP, _BATCH = 128, 32
_RATE, _SMOOTHING = 0.004, 0.05
_STEPS_AN_EPOCH = 200  # training can resume at the end of each
_MOST_PASSES = 100  # over a small corpus; more only learn it by heart


@dataclass(frozen=True)
class Cnn:
    merged_frames: int
    classes: int
    mean: Floats
    spread: float
    network: Network

    @classmethod
    def train(cls, data: Training) -> "Cnn":
        clips, source, device = (
            data.clips,
            data.front_end.source,
            choose_device(data.settings.compute),
        )
        merged = frames_to_merge(data.front_end.frame_shift("logmel"))
        sample = np.concatenate([matrix[::5] for matrix in clips.spread(6000).each("logmel")])
        spread = float(np.sqrt(sample.var(axis=0, dtype=float).mean())) + 1e-6
        model = cls(merged, clips.classes, sample.mean(axis=0), spread, Network({}))
        exact = replace(device, dtype=torch.float32)
        buffers = Buffers(clips, lambda clip: coarsen(clips.read("logmel", clip), merged), exact)
        mean, identity = (
            torch.tensor(model.mean).to(device.place),
            torch.eye(clips.classes).to(device.place),
        )
        # Every class is drawn equally often, and within it every second of audio.
        chances = clips.seconds / np.bincount(clips.labels, clips.seconds)[clips.labels]

        def batches(steps: int, rng: np.random.Generator) -> Iterator[Batch]:
            for buffer, share in buffers.deal(steps, rng):
                own = chances[buffer.clips]
                for chosen in rng.choice(len(own), (share, _BATCH), p=own / own.sum()):
                    crops = stretched_crops(buffer, chosen, _CROP, rng)
                    targets = identity[clips.labels[buffer.clips[chosen]]]
                    if source.is_spectral:
                        crops, targets = augment_spectra(
                            crops, targets, spread, rng, is_floored=source.is_audio
                        )
                    yield (
                        (crops - mean) / spread,
                        targets * (1 - _SMOOTHING) + _SMOOTHING / clips.classes,
                    )
                del buffer

        total = _steps(clips, data.settings.cnn.steps)
        course = Course(
            [min(_STEPS_AN_EPOCH, total - first) for first in range(0, total, _STEPS_AN_EPOCH)],
            batches,
            lambda module: Muon(module, device.dtype),
            lambda _, done: _RATE * min(1, (done + 1 / total) / 0.05, (1 - done) / 0.7),
        )
        return replace(model, network=fit(model._build, course, device, data.seed))

    def _build(self) -> ResNet:
        return ResNet(len(self.mean), self.classes)

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        matrix = (coarsen(clip["logmel"], self.merged_frames) - self.mean) / self.spread
        crops = covering_crops(fill_to(matrix, _CROP), _CROP)
        # In float32, so that a model gives the same labels on every processor.
        device = replace(choose_device(settings.compute), dtype=torch.float32)
        return self.network.log_posteriors(self._build, crops, device).mean(axis=0)


def _steps(clips: Clips, usual: int) -> int:
    seconds = clips.seconds[~clips.is_variant].sum()
    enough = _MOST_PASSES * seconds / (_BATCH * _CROP * FRAME_SHIFT)
    return round(min(usual * max(1, np.sqrt(seconds / 36_000)), max(enough, 100)))

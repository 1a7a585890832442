"""cnn: a small residual network on short crops of the spectrogram."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.schema import setting
from asc.base.settings import Settings
from asc.features.clips import Clips
from asc.features.logmel import FRAME_SHIFT, coarsen, frames_to_merge
from asc.nnet.crops import covering_crops, fill_to
from asc.nnet.network import Network
from asc.systems.contract import Output, Training, register_system

_CROP = 128  # frames
_BATCH = 32
_RATE = 0.004
_WARM_UP, _DECAY = 0.05, 0.7  # shares of the steps over which the rate rises, and falls to 0
_SMOOTHING = 0.05  # of the targets
_STEPS_AN_EPOCH = 200  # training can resume at the end of each
_MOST_PASSES = 100  # over a small corpus; more only learn it by heart
_NORMALISING_SECONDS = 6000


@dataclass(frozen=True)
class CnnOptions:
    """Stage 8: a small convolutional network."""

    steps: int = setting(600, "Batches a copy; fewer for minutes of audio, more past 10 hours.", 1)
    copies: int = setting(3, "Copies, each trained without one part of the recordings.", 2, 20)


@register_system(
    "cnn", ["logmel"], CnnOptions, applies_with=[], copies="cnn.copies", is_network=True
)
@dataclass(frozen=True)
class Cnn:
    merged_frames: int
    mean: Floats
    spread: float
    network: Network

    @classmethod
    def train(cls, data: Training) -> "Cnn":
        import torch

        from asc.base.device import choose_device
        from asc.nnet.augmentation import augment_spectra, stretched_crops
        from asc.nnet.buffers import Buffers
        from asc.nnet.optimizers import Muon
        from asc.nnet.resnet import ResNet
        from asc.nnet.training import Batch, TrainingPlan, fit

        clips = data.clips
        source = data.source
        device = choose_device(data.settings.compute)
        merged = frames_to_merge(data.frame_shifts["logmel"])
        sample = np.concatenate(
            [matrix[::5] for matrix in clips.spread(_NORMALISING_SECONDS).each("logmel")]
        )
        spread = float(np.sqrt(sample.var(axis=0, dtype=float).mean())) + 1e-6
        model = cls(merged, sample.mean(axis=0), spread, Network({}, ""))
        exact = replace(device, dtype=torch.float32)
        buffers = Buffers(clips, lambda clip: coarsen(clips.read("logmel", clip), merged), exact)
        mean = torch.tensor(model.mean).to(device.place)
        identity = torch.eye(clips.classes).to(device.place)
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
        plan = TrainingPlan(
            [min(_STEPS_AN_EPOCH, total - first) for first in range(0, total, _STEPS_AN_EPOCH)],
            batches,
            lambda module: Muon(module, device.dtype),
            lambda _, done: _RATE * min(1, (done + 1 / total) / _WARM_UP, (1 - done) / _DECAY),
        )
        build = partial(ResNet, len(model.mean), clips.classes)
        return replace(model, network=fit(build, plan, device, data.seed))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Output:
        from asc.base.device import choose_device

        matrix = (coarsen(clip["logmel"], self.merged_frames) - self.mean) / self.spread
        crops = covering_crops(fill_to(matrix, _CROP), _CROP)
        # In float32, so that a model gives the same labels on every processor.
        device = choose_device(settings.compute, is_exact=True)
        logits, embeddings = self.network.outputs(crops, device)
        return Output(logits.mean(axis=0, dtype=float), embeddings.mean(axis=0))


def _steps(clips: Clips, usual: int) -> int:
    seconds = clips.seconds[~clips.is_variant].sum()
    enough = _MOST_PASSES * seconds / (_BATCH * _CROP * FRAME_SHIFT)
    return round(min(usual * max(1, np.sqrt(seconds / 36_000)), max(enough, 100)))

"""cnn2018: the baseline of the DCASE 2018 challenge, which Bai et al. compare with."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from asc.base.arrays import Array, Floats, log_shares
from asc.base.device import choose_device
from asc.base.settings import Settings
from asc.corpora.folds import hold_out
from asc.features.clips import Clips
from asc.nnet.buffers import Buffers
from asc.nnet.crops import covering_crops, fill_to, random_crops
from asc.nnet.network import Network, Normaliser
from asc.nnet.optimizers import AdamW
from asc.nnet.training import Batch, Course, fit
from asc.systems.part import Training


class Baseline(nn.Sequential):
    def __init__(self, bands: int, frames: int, classes: int) -> None:
        """At 40 bands by 500 frames these are the challenge's sizes; pools shrink to fit less."""
        layers: list[nn.Module] = []
        for inputs, outputs, pool in (1, 32, (5, 5)), (32, 64, (4, 100)):
            pool = (min(pool[0], bands), min(pool[1], frames))
            bands, frames = bands // pool[0], frames // pool[1]
            layers += [nn.Conv2d(inputs, outputs, 7, padding=3), nn.BatchNorm2d(outputs)]
            # ReLU and the maximum commute, and there is less to rectify after the pool.
            layers += [nn.MaxPool2d(pool), nn.ReLU(), nn.Dropout(0.3)]
        layers += [nn.Flatten(), nn.Linear(64 * bands * frames, 100), nn.ReLU(), nn.Dropout(0.3)]
        super().__init__(*layers, nn.Linear(100, classes))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """From (crops, frames, bands)."""
        return super().forward(input.transpose(1, 2).contiguous()[:, None])  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Cnn2018:
    frames: int
    classes: int
    normaliser: Normaliser
    network: Network

    @classmethod
    def train(cls, data: Training) -> "Cnn2018":
        options, device = data.settings.cnn2018, choose_device(data.settings.compute)
        held = _validation_part(data.clips, options.validation, data.rng())
        clips, validation = data.clips[~held], data.clips[held & ~data.clips.is_variant]
        sample = list(clips.spread(3000).each("fbank"))
        wanted = round(options.seconds / data.front_end.frame_shift("fbank"))
        frames = max(1, min(wanted, int(np.median([len(matrix) for matrix in sample]))))
        model = cls(frames, data.clips.classes, Normaliser.fit(np.concatenate(sample)), Network({}))
        buffers = Buffers(clips, lambda clip: model._prepare(clips.read("fbank", clip)), device)

        def batches(steps: int, rng: np.random.Generator) -> Iterator[Batch]:
            for buffer, share in buffers.deal(steps, rng):
                order = np.resize(rng.permutation(len(buffer.clips)), (share, options.batch))
                for chosen in order:
                    labels = clips.labels[buffer.clips[chosen]].astype(np.int64)
                    yield random_crops(buffer, chosen, frames, rng), torch.from_numpy(labels)
                del buffer

        def validate(network: Network) -> float:
            candidate = replace(model, network=network)
            scores = [
                candidate.apply({"fbank": x}, data.settings) for x in validation.each("fbank")
            ]
            return float(np.mean(np.argmax(scores, axis=1) == validation.labels))

        crops = np.maximum(1, np.rint(clips.seconds / options.seconds)).sum()
        course = Course(
            [math.ceil(crops / options.batch)] * options.epochs,
            batches,
            AdamW,
            lambda *_: options.rate,
            validate if len(validation) else None,
        )
        return replace(model, network=fit(model._build, course, device, data.seed))

    def _build(self) -> nn.Module:
        return Baseline(len(self.normaliser.mean), self.frames, self.classes)

    def _prepare(self, fbank: Floats) -> Floats:
        return fill_to(self.normaliser(fbank), self.frames)

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        crops = covering_crops(self._prepare(clip["fbank"]), self.frames)
        scores = self.network.log_posteriors(self._build, crops, choose_device(settings.compute))
        return log_shares(np.exp(scores, dtype=float).mean(axis=0))


def _validation_part(clips: Clips, share: float, rng: np.random.Generator) -> Array:
    """A mask of whole recordings, that share of each class's."""
    chosen = []
    for label in range(clips.classes):
        recordings = rng.permutation(np.unique(clips.recordings[clips.labels == label]))
        chosen += list(recordings[: round(share * len(recordings))])
    return hold_out(clips.labels, clips.recordings, np.isin(clips.recordings, chosen))

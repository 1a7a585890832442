"""cnn2018: the baseline of the DCASE 2018 challenge, which Bai et al. compare with."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asc.base.arrays import Array, Floats, log_shares
from asc.base.schema import setting
from asc.base.settings import Settings
from asc.corpora.folds import hold_out
from asc.features.clips import Clips
from asc.nnet.crops import covering_crops, fill_to, random_crops
from asc.nnet.network import Network, Normaliser
from asc.systems.contract import Training, register_system

_NORMALISING_SECONDS = 3000


@dataclass(frozen=True)
class Cnn2018Options:
    """Stage 8: the baseline of the DCASE 2018 challenge."""

    seconds: float = setting(10.0, "Length of its input, where the clips are that long.", 0.1, 60)
    rate: float = setting(0.001, "Learning rate of Adam.", 1e-9)
    batch: int = setting(16, "Inputs a batch.", 2)
    epochs: int = setting(30, "Passes over the training clips.", 1)
    validation: float = setting(0.3, "Share of the recordings that chooses the epoch.", 0, 0.9)
    channel_variants: bool = setting(True, "Train on left and right too.")


@register_system(
    "cnn2018", ["fbank"], Cnn2018Options, applies_with=[], is_network=True, is_default=False
)
@dataclass(frozen=True)
class Cnn2018:
    frames: int
    normaliser: Normaliser
    network: Network

    @classmethod
    def train(cls, data: Training) -> "Cnn2018":
        import torch

        from asc.base.device import choose_device
        from asc.nnet.baseline import Baseline
        from asc.nnet.buffers import Buffers
        from asc.nnet.optimizers import AdamW
        from asc.nnet.training import Batch, TrainingPlan, fit

        options = data.settings.cnn2018
        device = choose_device(data.settings.compute)
        given = data.clips if options.channel_variants else data.clips.originals
        held = _validation_part(given, options.validation, data.rng())
        clips = given[~held]
        validation = given[held].originals
        sample = list(clips.spread(_NORMALISING_SECONDS).each("fbank"))
        wanted = round(options.seconds / data.frame_shifts["fbank"])
        frames = max(1, min(wanted, int(np.median([len(matrix) for matrix in sample]))))
        model = cls(frames, Normaliser.fit(np.concatenate(sample)), Network({}, ""))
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
        plan = TrainingPlan(
            [math.ceil(crops / options.batch)] * options.epochs,
            batches,
            AdamW,
            lambda *_: options.rate,
            validate if len(validation) else None,
        )
        build = partial(Baseline, len(model.normaliser.mean), frames, given.classes)
        return replace(model, network=fit(build, plan, device, data.seed))

    def _prepare(self, fbank: Floats) -> Floats:
        return fill_to(self.normaliser(fbank), self.frames)

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        from asc.base.device import choose_device

        crops = covering_crops(self._prepare(clip["fbank"]), self.frames)
        scores = self.network.log_posteriors(crops, choose_device(settings.compute))
        return log_shares(np.exp(scores, dtype=float).mean(axis=0))


def _validation_part(clips: Clips, share: float, rng: np.random.Generator) -> Array:
    """A mask of whole recordings, that share of each class's."""
    chosen = []
    for label in range(clips.classes):
        recordings = rng.permutation(np.unique(clips.recordings[clips.labels == label]))
        chosen += list(recordings[: round(share * len(recordings))])
    return hold_out(clips.labels, clips.recordings, np.isin(clips.recordings, chosen))

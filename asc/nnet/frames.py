"""Bao et al.'s frame classifier: spliced FBANK with deltas, through sigmoid layers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from asc.base.arrays import Floats, Ints
from asc.base.schema import Compute, Nnet
from asc.base.settings import Settings
from asc.features.clips import Clips
from asc.features.deltas import add_deltas, repeat_edges
from asc.nnet.network import Network, Normaliser

_NORMALISING_SECONDS = 3000


@dataclass(frozen=True)
class FrameNetwork:
    delta_window: int
    context: int
    normaliser: Normaliser
    network: Network

    @classmethod
    def train(
        cls,
        clips: Clips,
        targets: Callable[[int], Ints | int],
        outputs: int,
        settings: Settings,
        seed: int,
    ) -> "FrameNetwork":
        """`targets(clip)` gives a class for each of its frames, or one for all of them."""
        import torch

        from asc.base.device import choose_device
        from asc.nnet.buffers import Buffers
        from asc.nnet.optimizers import AdamW, Sgd
        from asc.nnet.perceptron import perceptron, tanh_to_sigmoid
        from asc.nnet.training import Batch, TrainingPlan, fit

        options, window = settings.nnet, settings.features.delta_window
        device, width = choose_device(settings.compute), 2 * options.context + 1
        sample = clips.spread(_NORMALISING_SECONDS)
        rows = np.concatenate([add_deltas(statics, window) for statics in sample.each("fbank")])
        frames = len(rows) * clips.seconds.sum() / sample.seconds.sum()
        untrained = cls(window, options.context, Normaliser.fit(rows), Network({}, ""))
        del rows
        buffers = Buffers(clips, lambda clip: untrained._prepare(clips.read("fbank", clip)), device)

        def batches(steps: int, rng: np.random.Generator) -> Iterator[Batch]:
            for buffer, share in buffers.deal(steps, rng):
                counts = buffer.lengths - 2 * options.context
                per_clip = zip(buffer.clips, counts, strict=True)
                classes = np.concatenate(
                    [np.broadcast_to(targets(clip), n) for clip, n in per_clip]
                )
                padding = np.repeat(2 * options.context * np.arange(len(counts)), counts)
                order = np.resize(rng.permutation(len(classes)), (share, options.batch))
                for chosen in order:
                    inputs = buffer.windows(chosen + padding[chosen], width).flatten(1)
                    yield inputs, torch.from_numpy(classes[chosen].astype(np.int64))
                del buffer

        plan = TrainingPlan(
            _steps(options, frames),
            batches,
            Sgd if options.optimizer == "sgd" else partial(AdamW, decay=0.01),
            _rate(options),
        )
        sizes = [width * len(untrained.normaliser.mean), *options.hidden, outputs]
        if options.optimizer == "sgd":
            network = fit(partial(perceptron, sizes, "sigmoid"), plan, device, seed)
        else:
            network = tanh_to_sigmoid(fit(partial(perceptron, sizes, "tanh"), plan, device, seed))
        return cls(window, options.context, untrained.normaliser, network)

    def _prepare(self, statics: Floats) -> Floats:
        return repeat_edges(self.normaliser(add_deltas(statics, self.delta_window)), self.context)

    def log_posteriors(self, statics: Floats, compute: Compute) -> Floats:
        """(frames, outputs)."""
        import torch

        from asc.base.device import choose_device

        device = choose_device(compute)
        frames = torch.from_numpy(self._prepare(statics)).to(device.place, device.dtype)
        dim = frames.shape[1]
        spliced = frames.as_strided((len(statics), (2 * self.context + 1) * dim), (dim, 1))
        return self.network.log_posteriors(spliced.contiguous(), device)


def _steps(options: Nnet, frames: float) -> list[int]:
    epoch = max(1, round(frames / options.batch))
    total = max(1, options.min_steps, round(options.epochs * epoch))
    return [min(epoch, total - first) for first in range(0, total, epoch)]


def _rate(options: Nnet) -> Callable[[int, float], float]:
    if options.schedule == "one_cycle":
        from asc.nnet.training import one_cycle

        return one_cycle(options.rate)
    return lambda epoch, _: options.rate / 2 ** max(0, epoch + 1 - options.steady_epochs)

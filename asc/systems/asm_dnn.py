"""asm_dnn: a network on LSA vectors. Bai et al., section 3.2."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from asc.base.arrays import Array, Floats
from asc.base.device import choose_device
from asc.base.settings import Settings
from asc.nnet.network import ACTIVATIONS, Network, perceptron
from asc.nnet.optimizers import Sgd
from asc.nnet.training import Batch, Course, fit
from asc.systems.part import Training


@dataclass(frozen=True)
class AsmDnn:
    scale: float
    activation: int
    network: Network

    @classmethod
    def train(cls, data: Training) -> "AsmDnn":
        options, device = data.settings.asm_dnn, choose_device(data.settings.compute)
        vectors = np.array(list(data.clips.each("lsa")))
        # One scale for all concepts, so that the strong ones stay stronger than the noise.
        scale = 1 / max(float(vectors.std()), 1e-12)
        inputs = torch.from_numpy(scale * vectors).to(device.place)
        labels = torch.from_numpy(data.clips.labels.astype(np.int64))

        def batches(steps: int, rng: np.random.Generator) -> Iterator[Batch]:
            for chosen in np.array_split(rng.permutation(len(labels)), steps):
                yield inputs[chosen], labels[chosen]

        course = Course(
            [math.ceil(len(labels) / options.batch)] * options.epochs,
            batches,
            Sgd,
            lambda epoch, _: options.rate * options.decay**epoch,
        )
        sizes = [vectors.shape[1], *options.hidden, data.clips.classes]
        build = partial(perceptron, sizes, options.activation, options.dropout)
        activation = list(ACTIVATIONS).index(options.activation)
        return cls(scale, activation, fit(build, course, device, data.seed))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        return self.network.log_posteriors(
            lambda: perceptron(self.network.sizes, list(ACTIVATIONS)[self.activation]),
            torch.from_numpy(self.scale * clip["lsa"]),
            choose_device(settings.compute),
        )

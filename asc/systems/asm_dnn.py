"""asm_dnn: a network on LSA vectors. Bai et al., section 3.2."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.schema import setting
from asc.base.settings import Settings
from asc.nnet.network import Network
from asc.systems.contract import Training, register_system
from asc.systems.units import VARIANTS, chosen_clips


@dataclass(frozen=True)
class AsmDnnOptions:
    """The network on LSA vectors."""

    hidden: tuple[int, ...] = setting((512, 512, 512), "Sizes of the hidden layers.", 1, 16_384)
    activation: Literal["relu", "sigmoid", "tanh"] = setting("relu", "Of the hidden layers.")
    dropout: float = setting(0.2, "After each hidden layer.", 0, 0.99)
    rate: float = setting(0.1, "First learning rate of SGD.", 1e-9)
    decay: float = setting(0.95, "The rate is multiplied by this after each epoch.", 0, 1)
    batch: int = setting(64, "Clips a batch.", 1)
    epochs: int = setting(70, "Passes over the training clips.", 1)


@register_system(
    "asm_dnn", ["lsa"], AsmDnnOptions, uses=[VARIANTS], applies_with=[], is_network=True
)
@dataclass(frozen=True)
class AsmDnn:
    scale: float
    network: Network

    @classmethod
    def train(cls, data: Training) -> "AsmDnn":
        import torch

        from asc.base.device import choose_device
        from asc.nnet.optimizers import Sgd
        from asc.nnet.perceptron import perceptron
        from asc.nnet.training import Batch, TrainingPlan, fit

        data = chosen_clips(data)
        options = data.settings.asm_dnn
        device = choose_device(data.settings.compute)
        vectors = np.array(list(data.clips.each("lsa")))
        # One scale for all concepts, so that the strong ones stay stronger than the noise.
        scale = 1 / max(float(vectors.std()), 1e-12)
        inputs = torch.from_numpy(scale * vectors).to(device.place)
        labels = torch.from_numpy(data.clips.labels.astype(np.int64))

        def batches(steps: int, rng: np.random.Generator) -> Iterator[Batch]:
            for chosen in np.array_split(rng.permutation(len(labels)), steps):
                yield inputs[chosen], labels[chosen]

        plan = TrainingPlan(
            [math.ceil(len(labels) / options.batch)] * options.epochs,
            batches,
            Sgd,
            lambda epoch, _: options.rate * options.decay**epoch,
        )
        sizes = [vectors.shape[1], *options.hidden, data.clips.classes]
        build = partial(perceptron, sizes, options.activation, options.dropout)
        return cls(scale, fit(build, plan, device, data.seed))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        from asc.base.device import choose_device

        return self.network.outputs(self.scale * clip["lsa"], choose_device(settings.compute))[0]

"""A trained network as plain arrays, which load on any device."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from asc.base.arrays import Array, Floats
from asc.base.device import Device
from asc.nnet.onednn import Linear, pack_for_scoring

ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}


@dataclass(frozen=True)
class Network:
    weights: Mapping[str, Array]

    @classmethod
    def of(cls, module: nn.Module) -> "Network":
        state = module.state_dict().items()
        return cls({name: tensor.detach().cpu().contiguous().numpy() for name, tensor in state})

    @cached_property
    def _modules(self) -> dict[Device, nn.Module]:
        return {}

    def __getstate__(self) -> dict[str, object]:
        """scikit-learn's users pickle estimators, and oneDNN's kernels cannot be pickled."""
        return {"weights": self.weights}

    def log_posteriors(
        self, build: Callable[[], nn.Module], inputs: torch.Tensor, device: Device
    ) -> Floats:
        """`build` makes the architecture that these weights belong to."""
        if device not in self._modules:
            module = build()
            module.load_state_dict(
                {key: torch.tensor(value) for key, value in self.weights.items()}
            )
            self._modules[device] = pack_for_scoring(module.eval().to(device.place, device.dtype))
        with torch.inference_mode():
            outputs = self._modules[device](inputs.to(device.place, device.dtype))
            return outputs.float().log_softmax(-1).cpu().numpy()

    @property
    def affine_layers(self) -> list[tuple[Floats, Floats]]:
        """Weight and bias of each layer of a `perceptron`."""
        places = sorted(int(name.split(".")[0]) for name in self.weights if "bias" in name)
        return [(self.weights[f"{at}.weight"], self.weights[f"{at}.bias"]) for at in places]

    @property
    def sizes(self) -> list[int]:
        layers = self.affine_layers
        return [layers[0][0].shape[1], *(len(bias) for _, bias in layers)]


def perceptron(sizes: Sequence[int], activation: str, dropout: float = 0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [Linear(inputs, outputs), ACTIVATIONS[activation](), nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


def tanh_to_sigmoid(network: Network) -> Network:
    """The same function with sigmoid layers, since tanh(x) = 2 sigmoid(2x) - 1.

    Centred units learn several times sooner, so a sigmoid network can be trained as a tanh one.
    """
    layers = network.affine_layers
    weights: dict[str, Array] = {}
    for number, (weight, bias) in enumerate(layers):
        if number:
            weight, bias = 2 * weight, bias - weight.sum(axis=1)
        gain = 2 if number < len(layers) - 1 else 1
        weights |= {f"{3 * number}.weight": gain * weight, f"{3 * number}.bias": gain * bias}
    return Network(weights)


@dataclass(frozen=True)
class Normaliser:
    """Zero mean and unit variance in each column of the training set."""

    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, rows: Floats) -> "Normaliser":
        deviation = rows.std(axis=0, dtype=float)
        # A column that hardly varies in training must not explode when it does in use.
        scale = 1 / np.maximum(deviation, 0.01 * deviation.mean() + 1e-6)
        return cls(rows.mean(axis=0, dtype=float).astype(np.float32), scale.astype(np.float32))

    def __call__(self, rows: Floats) -> Floats:
        centred = rows - self.mean
        return np.multiply(centred, self.scale, out=centred)

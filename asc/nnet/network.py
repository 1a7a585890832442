"""A trained network as plain data, which says how to run it and loads on any device."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from asc.base.arrays import Array, Floats

if TYPE_CHECKING:
    import torch

    from asc.base.device import Device
    from asc.nnet.graph import Graph


@dataclass(frozen=True)
class Network:
    """It gives logits, or logits and an embedding. Only running it imports torch."""

    weights: Mapping[str, Array]
    graph: str  # its layers and operations, as JSON; see `asc.nnet.graph`

    @classmethod
    def of(cls, module: "torch.nn.Module") -> "Network":
        from asc.nnet.graph import describe

        return cls(*describe(module))

    @cached_property
    def _ready(self) -> dict["Device", "Graph"]:
        return {}

    def __getstate__(self) -> dict[str, object]:
        """scikit-learn's users pickle estimators, and oneDNN's kernels cannot be pickled."""
        return {"weights": self.weights, "graph": self.graph}

    def _run(self, inputs: "torch.Tensor | Array", device: "Device") -> list["torch.Tensor"]:
        from asc.nnet.graph import Graph

        if device not in self._ready:
            self._ready[device] = Graph(self.graph, self.weights, device)
        return self._ready[device](inputs)

    def outputs(self, inputs: "torch.Tensor | Array", device: "Device") -> list[Floats]:
        return [one.cpu().numpy() for one in self._run(inputs, device)]

    def log_posteriors(self, inputs: "torch.Tensor | Array", device: "Device") -> Floats:
        return self._run(inputs, device)[0].log_softmax(-1).cpu().numpy()

    @property
    def affine_layers(self) -> list[tuple[Floats, Floats]]:
        """Weight and bias of each layer of a `perceptron`."""
        places = sorted(int(name.split(".")[0]) for name in self.weights if "bias" in name)
        return [(self.weights[f"{at}.weight"], self.weights[f"{at}.bias"]) for at in places]

    @property
    def sizes(self) -> list[int]:
        layers = self.affine_layers
        return [layers[0][0].shape[1], *(len(bias) for _, bias in layers)]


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

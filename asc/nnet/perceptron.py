"""Networks of fully connected layers."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn

from asc.base.arrays import Array
from asc.nnet.network import Network
from asc.nnet.onednn import Linear

ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}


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
    return Network(weights, network.graph.replace('"Tanh"', '"Sigmoid"'))

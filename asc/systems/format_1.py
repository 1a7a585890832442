"""The arrays of model format 1, as today's format has them.

That format kept no graph with a network, so it is made from the architectures of the time. It also
kept dnn_gmm_np in dnn_gmm's folder, which its readers allow for.
"""

from collections.abc import Mapping
from typing import Any

from asc.base.arrays import Array
from asc.base.state import children, flatten
from asc.nnet.network import Network

_WEIGHTS = "network/weights/"
_ACTIVATIONS = ("relu", "sigmoid", "tanh")


def upgraded(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Arrays of today's format come back as they are."""
    result = {
        "decision/inverse_temperature" if key == "sharpness" and _is_ours(arrays) else key: array
        for key, array in arrays.items()
    }
    for prefix in {key.partition(_WEIGHTS)[0] for key in arrays if _WEIGHTS in key}:
        if f"{prefix}network/graph" not in arrays:
            own = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
            result |= flatten(Network.of(_architecture(own)).graph, f"{prefix}network/graph/")
    return result


def _is_ours(arrays: Mapping[str, Array]) -> bool:
    """A committee or a fusion. A user's model may have a field of the same name."""
    return "held_out_scores" in arrays or len(arrays) == 1


def _architecture(fields: Mapping[str, Array]) -> Any:
    from asc.nnet.baseline import Baseline
    from asc.nnet.perceptron import perceptron
    from asc.nnet.resnet import ResNet

    if "merged_frames" in fields:
        return ResNet(len(fields["mean"]), int(fields["classes"]))
    if "frames" in fields:
        bands = len(fields["normaliser/mean"])
        return Baseline(bands, int(fields["frames"]), int(fields["classes"]))
    weights = children(children(fields)["network"])["weights"]
    activation = _ACTIVATIONS[int(fields["activation"])] if "activation" in fields else "sigmoid"
    return perceptron(Network(weights, "").sizes, activation)

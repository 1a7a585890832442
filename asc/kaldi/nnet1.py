"""Networks in the binary format of Kaldi's nnet1."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from asc.base.arrays import Floats
from asc.base.files import write_bytes
from asc.kaldi.objects import BINARY, pack_array, pack_int


def write_feature_transform(path: Path, mean: Floats, scale: Floats, context: int) -> None:
    """Normalise each frame, then splice it with `context` frames on each side."""
    dim, offsets = len(mean), np.arange(-context, context + 1, dtype="<i4")
    components = [
        _component("AddShift", dim, dim, pack_array(-mean)),
        _component("Rescale", dim, dim, pack_array(scale)),
        _component("Splice", dim * len(offsets), dim, pack_int(len(offsets)) + offsets.tobytes()),
    ]
    _write(path, components)


def write_sigmoid_network(path: Path, layers: Sequence[tuple[Floats, Floats]]) -> None:
    components = []
    for number, (weight, bias) in enumerate(layers, 1):
        outputs, inputs = weight.shape
        data = pack_array(weight) + pack_array(bias)
        components.append(_component("AffineTransform", outputs, inputs, data))
        components.append(
            _component("Softmax" if number == len(layers) else "Sigmoid", outputs, outputs)
        )
    _write(path, components)


def _component(kind: str, outputs: int, inputs: int, data: bytes = b"") -> bytes:
    head = f"<{kind}> ".encode() + pack_int(outputs) + pack_int(inputs)
    return head + data + b"<!EndOfComponent> "


def _write(path: Path, components: Iterable[bytes]) -> None:
    write_bytes(path, b"".join([BINARY, b"<Nnet> ", *components, b"</Nnet> "]))

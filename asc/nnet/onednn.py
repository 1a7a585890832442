"""Layers on oneDNN, the faster of torch's libraries on a CPU. Other devices keep torch's choice."""

from functools import cache

import torch
from torch import nn

_ONEDNN = torch.ops.mkldnn
_IS_AVAILABLE = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
_USUAL_ROWS = 256  # a hint for the layout of weights, which then serves any number


class Linear(nn.Linear):
    """torch gives float32 products to MKL, which leaves half of a recent AMD core idle."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        is_float32 = input.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if _IS_AVAILABLE and input.is_cpu and is_float32:
            return super().forward(input.to_mkldnn()).to_dense()
        return super().forward(input)


class _PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = _ONEDNN._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        self._bias = layer.bias

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return _ONEDNN._linear_pointwise(rows, self._weight, self._bias, "none", [], "")


class _PackedConvolution(nn.Module):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._layer = layer
        self._kernels: dict[torch.Size, torch.Tensor] = {}  # the best layout depends on the input

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        layer = self._layer
        shape = layer.padding, layer.stride, layer.dilation, layer.groups
        if maps.shape not in self._kernels:
            kernel = _ONEDNN._reorder_convolution_weight(layer.weight, *shape, maps.shape)
            self._kernels[maps.shape] = kernel
        kernel = self._kernels[maps.shape]
        return _ONEDNN._convolution_pointwise(maps, kernel, layer.bias, *shape, "none", [], "")


def packed(layer: nn.Module) -> nn.Module:
    """With its weights laid out once. Doing so on each call is a third of a short clip's time.

    That takes private operations of torch, so it is only for plain layers, and only if they work.
    """
    if isinstance(layer, nn.Linear) and _can_pack(layer.weight.device, layer.weight.dtype):
        return _PackedLinear(layer)
    if isinstance(layer, nn.Conv2d) and _can_pack(layer.weight.device, layer.weight.dtype):
        is_plain = layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
        return _PackedConvolution(layer) if is_plain else layer
    return layer


@cache
def _can_pack(place: torch.device, dtype: torch.dtype) -> bool:
    if not _IS_AVAILABLE or place.type != "cpu":
        return False
    with torch.random.fork_rng([]), torch.no_grad():
        inputs = torch.rand(1, 2, 4, 3, dtype=dtype)
        linear, convolution = nn.Linear(3, 2, dtype=dtype), nn.Conv2d(2, 2, 2, dtype=dtype)
        try:
            pairs = (linear, _PackedLinear(linear)), (convolution, _PackedConvolution(convolution))
            return all(torch.allclose(a(inputs), b(inputs), atol=0.02) for a, b in pairs)
        except (AttributeError, RuntimeError, TypeError):
            return False

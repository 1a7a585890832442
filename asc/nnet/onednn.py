"""Layers on oneDNN, the faster of torch's libraries on a CPU. Other devices keep torch's choice."""

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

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
    def __init__(self, layer: Linear) -> None:
        super().__init__()
        self._weight = _ONEDNN._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        self._bias = layer.bias.detach()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return _ONEDNN._linear_pointwise(rows, self._weight, self._bias, "none", [], "")


class _PackedConvolution(nn.Module):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._layer = layer.requires_grad_(False)
        self._kernels: dict[torch.Size, torch.Tensor] = {}  # the best layout depends on the input

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        layer = self._layer
        shape = layer.padding, layer.stride, layer.dilation, layer.groups
        if maps.shape not in self._kernels:
            kernel = _ONEDNN._reorder_convolution_weight(layer.weight, *shape, maps.shape)
            self._kernels[maps.shape] = kernel
        kernel = self._kernels[maps.shape]
        return _ONEDNN._convolution_pointwise(maps, kernel, layer.bias, *shape, "none", [], "")


def pack_for_scoring(module: nn.Module) -> nn.Module:
    """Lay weights out once, not on each call, which on a short clip is a third of the time."""
    if not (_IS_AVAILABLE and next(module.parameters()).is_cpu):
        return module
    for layers in [one for one in module.modules() if isinstance(one, nn.Sequential)]:
        for place, layer in enumerate(list(layers)):
            if isinstance(layer, Linear):
                layers[place] = _PackedLinear(layer)
        match list(layers):
            case [nn.Conv2d() as convolution, nn.BatchNorm2d() as normalisation]:
                layers[0] = _PackedConvolution(fuse_conv_bn_eval(convolution, normalisation))
                del layers[1]
    return module

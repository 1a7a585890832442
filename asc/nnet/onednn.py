"""Float32 layers on oneDNN, torch's faster library on a CPU. Other devices keep torch's choice."""

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


def _serves(tensor: torch.Tensor) -> bool:
    is_float32 = tensor.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return is_float32 and tensor.is_cpu and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


class Linear(nn.Linear):
    """torch gives float32 products to MKL, which leaves half of a recent AMD core idle."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if input.ndim == 2 and _serves(input):
            return super().forward(input.to_mkldnn()).to_dense()
        return super().forward(input)


class _PackedConvolution(nn.Module):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._layer = layer.requires_grad_(False)
        self._kernels: dict[torch.Size, torch.Tensor] = {}  # the best layout depends on the input

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        layer, onednn = self._layer, torch.ops.mkldnn
        shape = layer.padding, layer.stride, layer.dilation, layer.groups
        if maps.shape not in self._kernels:
            kernel = onednn._reorder_convolution_weight(layer.weight, *shape, maps.shape)
            self._kernels[maps.shape] = kernel
        kernel = self._kernels[maps.shape]
        return onednn._convolution_pointwise(maps, kernel, layer.bias, *shape, "none", [], "")


def pack_for_scoring(module: nn.Module) -> nn.Module:
    """Fold each normalisation into its convolution, and lay the kernel out once, not on each call.

    On the few crops of one clip, that is a third of the time.
    """
    for layers in [one for one in module.modules() if isinstance(one, nn.Sequential)]:
        match list(layers):
            case [nn.Conv2d() as layer, nn.BatchNorm2d() as norm] if _serves(layer.weight):
                layers[0] = _PackedConvolution(fuse_conv_bn_eval(layer, norm))
                del layers[1]
    return module

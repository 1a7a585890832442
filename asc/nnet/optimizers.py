"""Update rules, on torch's functional optimisers.

Making one of its optimiser classes imports torch's compiler, which takes longer than many of our
jobs do. A parameter without a gradient, as in a frozen layer, is left as it is.
"""

from collections.abc import Iterable

import torch
from torch import nn
from torch.optim.adamw import adamw

_MUON_RATE = 5  # times that of the other parameters
_MUON_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Jordan et al.'s quintic
_NEWTON_SCHULZ_STEPS = 4


class Sgd:
    def __init__(self, module: nn.Module) -> None:
        self._parameters: list[torch.Tensor] = list(module.parameters())
        #: All that a checkpoint must hold. It is updated in place.
        self.state: list[torch.Tensor] = []

    def step(self, rate: float) -> None:
        for parameter, gradient in _gradients(self._parameters).items():
            parameter.add_(gradient, alpha=-rate)


class AdamW(Sgd):
    def __init__(self, module: nn.Module, decay: float = 0.0, beta2: float = 0.999) -> None:
        super().__init__(module)
        self._decay = decay
        self._beta2 = beta2
        self._means = {one: torch.zeros_like(one) for one in self._parameters}
        self._squares = {one: torch.zeros_like(one) for one in self._parameters}
        self._counts = {one: torch.zeros((), device=one.device) for one in self._parameters}
        self.state = [*self._means.values(), *self._squares.values(), *self._counts.values()]

    def step(self, rate: float) -> None:
        gradients = _gradients(self._parameters)
        adamw(
            list(gradients),
            list(gradients.values()),
            [self._means[one] for one in gradients],
            [self._squares[one] for one in gradients],
            [],
            [self._counts[one] for one in gradients],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=self._beta2,
            lr=rate,
            weight_decay=self._decay,
            eps=1e-8,
            maximize=False,
        )


class Muon(AdamW):
    """Kernels take steps whose singular values are all near 1; the rest take AdamW's."""

    def __init__(self, module: nn.Module, dtype: torch.dtype) -> None:
        super().__init__(module, decay=0.05, beta2=0.99)
        self._dtype = dtype
        self._kernels = [one for one in self._parameters if one.ndim == 4]
        self._parameters = [one for one in self._parameters if one.ndim != 4]

    def step(self, rate: float) -> None:
        super().step(rate)
        rate *= _MUON_RATE
        for kernel, gradient in _gradients(self._kernels).items():
            momentum = self._means[kernel].lerp_(gradient, 1 - _MUON_MOMENTUM)
            nesterov = gradient.lerp(momentum, _MUON_MOMENTUM)
            update = self._orthogonalised(nesterov.flatten(1)).view(kernel.shape)
            kernel.mul_(1 - self._decay * rate).sub_(update, alpha=rate)

    def _orthogonalised(self, matrix: torch.Tensor) -> torch.Tensor:
        linear, cubic, quintic = _NEWTON_SCHULZ
        matrix = (matrix / (matrix.norm() + 1e-7)).to(self._dtype)
        for _ in range(_NEWTON_SCHULZ_STEPS):
            gram = matrix @ matrix.T
            polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
            matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
        return matrix


def _gradients(parameters: Iterable[torch.Tensor]) -> dict[torch.Tensor, torch.Tensor]:
    return {one: one.grad for one in parameters if one.grad is not None}

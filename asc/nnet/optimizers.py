"""Update rules on torch's own kernels.

torch.optim has the first two, but making one imports torch's compiler, which takes longer than
many of our jobs do.
"""

from collections.abc import Iterable

import torch
from torch import nn

_MUON_RATE = 5  # times that of the other parameters
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Jordan et al.'s quintic


class Sgd:
    def __init__(self, module: nn.Module) -> None:
        self._parameters: list[torch.Tensor] = list(module.parameters())
        #: All that a checkpoint must hold. It is updated in place.
        self.state: list[torch.Tensor] = []

    def step(self, rate: float) -> None:
        torch._foreach_add_(self._parameters, _gradients(self._parameters), alpha=-rate)


class AdamW(Sgd):
    def __init__(self, module: nn.Module, decay: float = 0.0, beta2: float = 0.999) -> None:
        super().__init__(module)
        self._decay, self._beta2 = decay, beta2
        self._count = torch.zeros((), device=self._parameters[0].device)
        self._moments = {
            one: (torch.zeros_like(one), torch.zeros_like(one)) for one in self._parameters
        }
        self.state = [self._count, *(moment for pair in self._moments.values() for moment in pair)]

    def step(self, rate: float) -> None:
        self._count += 1
        means, squares = zip(*(self._moments[one] for one in self._parameters), strict=True)
        torch._fused_adamw_(
            self._parameters,
            _gradients(self._parameters),
            means,
            squares,
            [],
            [self._count] * len(means),
            lr=rate,
            beta1=0.9,
            beta2=self._beta2,
            weight_decay=self._decay,
            eps=1e-8,
            amsgrad=False,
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
        for kernel, gradient in zip(self._kernels, _gradients(self._kernels), strict=True):
            nesterov = gradient.lerp(self._moments[kernel][0].lerp_(gradient, 0.1), 0.9)
            update = self._orthogonalised(nesterov.flatten(1)).view(kernel.shape)
            kernel.mul_(1 - self._decay * rate).sub_(update, alpha=rate)

    def _orthogonalised(self, matrix: torch.Tensor) -> torch.Tensor:
        linear, cubic, quintic = _NEWTON_SCHULZ
        matrix = (matrix / (matrix.norm() + 1e-7)).to(self._dtype)
        for _ in range(4):
            gram = matrix @ matrix.T
            polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
            matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
        return matrix


def _gradients(parameters: Iterable[torch.Tensor]) -> list[torch.Tensor]:
    return [one.grad for one in parameters if one.grad is not None]

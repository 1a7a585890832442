"""Muon for convolution kernels, and AdamW for all else. torch's own Muon takes only matrices."""

from typing import Any

import torch
from torch import nn

_KERNEL_RATE = 5  # times that of the other parameters
_DECAY = 0.05
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Jordan et al.'s quintic


class Muon(torch.optim.AdamW):
    def __init__(self, module: nn.Module, dtype: torch.dtype) -> None:
        super().__init__(module.parameters(), betas=(0.9, 0.99), weight_decay=_DECAY, fused=True)
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        rate = _KERNEL_RATE * group["lr"]
        for kernel in (values for values in group["params"] if values.ndim == 4):
            # AdamW expects a step in every state that it loads.
            state = self.state[kernel] = self.state[kernel] or {
                "step": torch.zeros(()),
                "momentum": torch.zeros(kernel.shape, device=kernel.device),
            }
            nesterov = kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 0.1), 0.9)
            update = self._orthogonalised(nesterov.flatten(1)).view(kernel.shape)
            kernel.mul_(1 - _DECAY * rate).sub_(update, alpha=rate)
            kernel.grad = None  # so that AdamW passes it over
        super().step()  # type: ignore[no-untyped-call]

    def _orthogonalised(self, matrix: torch.Tensor) -> torch.Tensor:
        """With all its singular values near 1."""
        linear, cubic, quintic = _NEWTON_SCHULZ
        matrix = (matrix / (matrix.norm() + 1e-7)).to(self._dtype)
        for _ in range(4):
            gram = matrix @ matrix.T
            polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
            matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
        return matrix

"""Where torch computes, and in which precision."""

import os
from dataclasses import dataclass
from functools import cache

import torch

from asc.base import process
from asc.base.errors import AscError
from asc.base.schema import Compute


@dataclass(frozen=True)
class Device:
    place: torch.device
    dtype: torch.dtype  # of products; weights, losses and updates stay in float32

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.place.type, torch.bfloat16, self.dtype == torch.bfloat16)


@cache
def choose_device(compute: Compute, *, is_exact: bool = False) -> Device:
    if process.is_ours:
        torch.set_num_threads(compute.threads)
    if compute.device != "cpu" and torch.cuda.is_available():
        # The same seed should give the same scores on a GPU too.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.backends.cudnn.deterministic = True
        place, has_bfloat16 = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    elif compute.device == "cuda":
        raise AscError("compute.device is cuda, but torch finds no GPU here.")
    else:
        # Elsewhere bfloat16 is emulated, which is slower than float32.
        place, has_bfloat16 = "cpu", torch.cpu.get_capabilities().get("avx512_bf16", False)
    wanted = compute.bfloat16 and has_bfloat16 and not is_exact
    return Device(torch.device(place), torch.bfloat16 if wanted else torch.float32)

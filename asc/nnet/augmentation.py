"""Training crops that are never quite the same twice. Crops are (crops, frames, bands)."""

import numpy as np
import torch

from asc.base.arrays import Array, Ints
from asc.nnet.buffers import Buffer


def stretched_crops(
    buffer: Buffer, chosen: Ints, frames: int, rng: np.random.Generator
) -> torch.Tensor:
    """From anywhere in each clip, around its end if need be, and up to 15% faster or slower."""
    lengths, speeds = (
        buffer.lengths[chosen, None],
        np.exp(rng.uniform(-0.15, 0.15, (len(chosen), 1))),
    )
    times = (rng.random(lengths.shape) * lengths + np.arange(frames) * speeds).astype(int)
    rows = torch.as_tensor(
        buffer.starts[chosen, None] + times % lengths, device=buffer.frames.device
    )
    return buffer.frames.index_select(0, rows.flatten()).view(len(chosen), frames, -1)


def augment_spectra(
    crops: torch.Tensor,
    targets: torch.Tensor,
    spread: float,
    rng: np.random.Generator,
    *,
    is_floored: bool,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Amounts are in units of the features' `spread`, so that any logarithmic scale will do.

    `is_floored` says that these are our own features, in which 0 is silence.
    """

    def tensor(values: Array) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=crops.device)

    count, _, bands = crops.shape
    shifted = (np.arange(bands) + rng.integers(-1, 2, (count, 1, 1))).clip(0, bands - 1)
    crops = crops.gather(2, torch.as_tensor(shifted, device=crops.device).expand_as(crops))

    # Another level, and the smooth colour of another microphone.
    height, order = (np.arange(bands) + 0.5) / bands, np.arange(1, 7)[:, None]
    colour = rng.normal(0, 0.15, (count, 1, 6)) @ (np.cos(np.pi * height * order) / np.sqrt(order))
    gain = tensor(spread * (rng.normal(0, 0.3, (count, 1, 1)) + colour))
    crops = (crops.expm1() * gain.exp()).log1p() if is_floored else crops + gain

    # Half get a second, quieter sound. In logarithms, a sum is nearly a maximum.
    share = tensor(rng.uniform(0, 0.5, (count, 1)) * (rng.random((count, 1)) < 0.5))
    level = crops.amax(1).mean(1, keepdim=True)
    offset = level - level.roll(1, 0) + 0.6 * spread * share.logit()
    crops = torch.maximum(crops, crops.roll(1, 0) + offset[..., None])
    targets = targets.lerp(targets.roll(1, 0), share)

    if is_floored:  # a quarter lose their top bands, as if saved at a lower rate
        cutoff = np.where(rng.random(count) < 0.25, rng.uniform(0.55, 1, count), 1)
        crops = crops * tensor(height < cutoff[:, None, None])
    return crops, targets

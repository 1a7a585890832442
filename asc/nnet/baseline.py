"""The network of the DCASE 2018 challenge's baseline."""

import torch
from torch import nn


class Baseline(nn.Sequential):
    def __init__(self, bands: int, frames: int, classes: int) -> None:
        """At 40 bands by 500 frames these are the challenge's sizes; pools shrink to fit less."""
        layers: list[nn.Module] = []
        for inputs, outputs, pool in (1, 32, (5, 5)), (32, 64, (4, 100)):
            pool = (min(pool[0], bands), min(pool[1], frames))
            bands, frames = bands // pool[0], frames // pool[1]
            layers += [nn.Conv2d(inputs, outputs, 7, padding=3), nn.BatchNorm2d(outputs)]
            # ReLU and the maximum commute, and there is less to rectify after the pool.
            layers += [nn.MaxPool2d(pool), nn.ReLU(), nn.Dropout(0.3)]
        layers += [nn.Flatten(), nn.Linear(64 * bands * frames, 100), nn.ReLU(), nn.Dropout(0.3)]
        super().__init__(*layers, nn.Linear(100, classes))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """From (crops, frames, bands)."""
        return super().forward(input.transpose(1, 2).contiguous()[:, None])  # type: ignore[no-untyped-call]

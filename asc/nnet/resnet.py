"""A small residual network on spectrogram crops."""

import math

import torch
from torch import nn
from torch.nn import functional

_LOGIT_SCALE = 0.4  # slows the head down, which shares one learning rate with the body


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down, self.branch = _layer(inputs, outputs, stride=2), _layer(outputs, outputs)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        maps = self.down(maps).relu_()
        return (maps + self.branch(maps)).relu_()


class ResNet(nn.Module):
    def __init__(self, bands: int, classes: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _layer(8, 32), nn.ReLU(True), _Residual(32, 64), _Residual(64, 96)
        )
        self.top = _layer(96 * math.ceil(bands / 8), 192, kernel=1)
        self.head = nn.Sequential(
            nn.BatchNorm1d(384, affine=False), nn.Dropout(0.2), nn.Linear(384, classes)
        )
        for values in self.head.parameters():
            nn.init.zeros_(values)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits and embeddings from normalised (crops, frames, bands)."""
        maps = functional.pad(crops, (0, crops.shape[2] % 2)).mT
        # With and without the background, and folded 2 × 2 into channels, which costs a quarter.
        maps = torch.stack([maps, 2 * (maps - maps.mean(2, keepdim=True))], 1)
        maps = functional.pixel_unshuffle(maps, 2).contiguous(memory_format=torch.channels_last)
        maps = self.body(maps).flatten(1, 2).unsqueeze(2)  # each band keeps its own weights
        series = (
            self.top(maps.contiguous(memory_format=torch.channels_last)).relu_().squeeze(2).float()
        )
        with torch.autocast(next(self.parameters()).device.type, enabled=False):
            deviation = (series.var(2, correction=0) + 1e-4).sqrt()
            embeddings = torch.cat([series.mean(2), deviation], 1)
            return _LOGIT_SCALE * self.head(embeddings), embeddings

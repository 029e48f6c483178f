"""The network cue: about 380 multiplications a pixel."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pickglass.runtime.cues import OUTLINE_STEPS, ZERO

# A defect with few cells counts for more, as if it had about this many.
FAIR_CELLS = 150
LEAST_SPREAD = 8


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, dilation * (size == 3), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class WeaveNetwork(nn.Module):
    """It sees the pixels, and the speck filter's response, which looks alike on every weave.

    Whether there is a defect and where its outline runs are separate answers. One answer for both could never be
    sure of a thin line.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, channels: int, cells: NDArray[np.uint8]) -> None:
        """Some cells show it the centre and spread of each input."""
        super().__init__()
        values = cells.reshape(-1, cells.shape[-1], 1, 1).astype(np.float32)
        self.register_buffer("centre", torch.tensor(values.mean(axis=0)))
        self.register_buffer("spread", torch.tensor(values.std(axis=0)).clamp(min=LEAST_SPREAD))
        self.near = nn.Sequential(_layer(cells.shape[-1], channels, size=2), _layer(channels, channels))
        self.far = nn.Sequential(
            _layer(channels, 2 * channels, stride=2),
            _layer(2 * channels, channels, dilation=2),
            _layer(channels, channels, size=1)[:2],
        )
        self.presence, self.outline = nn.Conv2d(channels, 1, 1), nn.Conv2d(channels, 4, 1)
        nn.init.constant_(self.presence.get_parameter("bias"), -3)

    def scaled(self, cells: Tensor) -> Tensor:
        return (cells.permute(0, 3, 1, 2).float() - self.centre) / self.spread

    def features(self, cells: Tensor) -> Tensor:
        near = self.near(self.scaled(cells))
        return (near + functional.interpolate(self.far(near), scale_factor=2.0)).relu()

    def forward(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """For each cell, the log-odds of a defect near by, and of each of its quarters being on one, in steps."""
        features = self.features(cells)
        outline = (self.outline(features) * OUTLINE_STEPS + ZERO).clamp(0, 255)
        return self.presence(features), outline.permute(0, 2, 3, 1)

    def loss(self, cells: Tensor, cover: Tensor) -> Tensor:
        """Cells beside a defect teach only the outline, as nobody can say whether they hold one."""
        features = self.features(cells)
        marked = (functional.avg_pool2d(cover, 2) > 0.2).float()
        close = functional.max_pool2d(marked, 5, 1, 2)
        weights = 1 - close + marked * (1 + torch.sqrt(FAIR_CELLS / (marked.sum((1, 2, 3), keepdim=True) + 2)))
        entropy = functional.binary_cross_entropy_with_logits
        outline_loss = entropy(self.outline(features), functional.pixel_unshuffle(cover, 2), close)
        return entropy(self.presence(features), marked, weights) + 0.5 * outline_loss

"""The network cue: about 330 multiplications a pixel."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pickglass.runtime.prepare import EVEN_LEVEL

# How much of a cell's score is left where the network sees a defect near by, but not on this very spot.
BESIDE_DEFECT = 0.3
# A defect with few cells counts for more, as if it had about this many.
FAIR_CELLS = 150


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class WeaveNetwork(nn.Module):
    """It sees the pixels, and the speck filter's response, which looks alike on every weave.

    Whether there is a defect and where its outline runs are separate answers. One answer for both could never be
    sure of a thin line.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.from_pixels = nn.Conv2d(1, channels, 8, 4, 2, bias=False)
        self.from_specks = nn.Conv2d(1, channels, 4, 2, 1, bias=False)
        self.near = nn.Sequential(nn.BatchNorm2d(channels), nn.ReLU(), _layer(channels, channels))
        self.far = nn.Sequential(
            _layer(channels, 2 * channels, stride=2),
            _layer(2 * channels, channels, dilation=2),
            nn.Conv2d(channels, channels, 1),
            nn.Upsample(scale_factor=2),
        )
        self.answers = nn.Conv2d(channels, 5, 1)
        self.answers.bias.data.fill_(-3)  # type: ignore[union-attr]

    def logits(self, pixels: Tensor, specks: Tensor) -> tuple[Tensor, Tensor]:
        """Presence at a quarter of the pixels' size, and the outline at half."""
        near = self.near(self.from_pixels((pixels.float() - EVEN_LEVEL) / 20) + self.from_specks(specks))
        answers = self.answers((near + self.far(near)).relu())
        return answers[:, :1], functional.pixel_shuffle(answers[:, 1:], 2)

    def forward(self, pixels: Tensor, specks: Tensor) -> tuple[Tensor, Tensor]:
        presence, outline = self.logits(pixels, specks)
        return presence, BESIDE_DEFECT + (1 - BESIDE_DEFECT) * outline.sigmoid()

    def loss(self, pixels: Tensor, specks: Tensor, cover: Tensor) -> Tensor:
        """Cells beside a defect teach only the outline, as nobody can say whether they hold one."""
        presence, outline = self.logits(pixels, specks)
        marked = (functional.avg_pool2d(cover, 2) > 0.2).float()
        close = functional.max_pool2d(marked, 5, 1, 2)
        weights = 1 - close + marked * (1 + torch.sqrt(FAIR_CELLS / (marked.sum((1, 2, 3), keepdim=True) + 2)))
        entropy = functional.binary_cross_entropy_with_logits
        close = functional.interpolate(close, scale_factor=2.0)
        return entropy(presence, marked, weights) + 0.5 * entropy(outline, cover, close)

"""The autoencoder, and the comparison of a frame with its reconstruction."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pickglass.models.blocks.filters import blur_reach, gaussian_blur
from pickglass.models.blocks.u_network import UNetwork
from pickglass.models.udcae import Settings

# The paper's own.
GREY_WEIGHTS = (0.2125, 0.7154, 0.0721)
# The 3×3 Gaussian is this along each axis.
BLUR_TAPS = (0.25, 0.5, 0.25)
# The gate starts nearly shut, as most cloth is good.
GATE_OFFSET = -2.0


class Autoencoder(nn.Module):
    def __init__(self, settings: Settings, levels: tuple[float, float], channels: int) -> None:
        super().__init__()
        self.settings, self.channels = settings, channels
        self.body = UNetwork(settings, levels, channels, channels + settings.gate)
        mixing = torch.tensor([GREY_WEIGHTS]) if settings.grey_residual and channels > 1 else torch.eye(channels)
        taps = torch.tensor(BLUR_TAPS)
        self.blur = nn.Buffer(mixing[:, :, None, None] * torch.outer(taps, taps))
        self.smooth = gaussian_blur(settings.smoothing_px, settings.smoothing_px)
        self.filter_reach = 1 + 2 * settings.opening_px + blur_reach(settings.smoothing_px)

    def _painted(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Good cloth, and the logit of the need to repaint each pixel (no channels without a gate)."""
        outputs = self.body(pixels)
        paint = self.body.mean + self.body.spread * outputs[:, : self.channels]
        return paint, outputs[:, self.channels :] + GATE_OFFSET

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        paint, gate = self._painted(pixels)
        change = torch.sigmoid(gate) * (paint - pixels) if self.settings.gate else paint - pixels
        residual = self._residual(change)
        return self.smooth(self._opened(residual)), pixels + change, residual

    def _residual(self, change: Tensor) -> Tensor:
        """Turning grey and blurring are linear, so doing them to the difference is doing them to both images."""
        residual = functional.conv2d(change, self.blur, padding=1).abs().mean(1, keepdim=True)
        return residual * residual if self.settings.squared_residual else residual

    def _opened(self, residual: Tensor) -> Tensor:
        """Opening grey levels and then thresholding is the same as opening the mask, at any threshold."""
        if not (radius := self.settings.opening_px):
            return residual
        eroded = -functional.max_pool2d(-residual, 2 * radius + 1, 1, radius)
        return functional.max_pool2d(eroded, 2 * radius + 1, 1, radius)

    def loss(self, spoiled: Tensor, clean: Tensor, changed: Tensor, known: Tensor) -> Tensor:
        """L1 where the clean cloth is `known`. With a gate, the paint matters most where the crop was `changed`."""
        paint, gate = self._painted(spoiled)
        error = (paint - clean).abs().mean(1, keepdim=True) / self.body.spread
        if not self.settings.gate:
            return _mean_over(error, known)
        doubt = functional.binary_cross_entropy_with_logits(gate, changed, reduction="none")
        chances, changed = torch.sigmoid(gate) * known, changed * known
        overlap = (2 * (chances * changed).sum() + 1) / (chances.sum() + changed.sum() + 1)
        return _mean_over(error, changed + 0.1 * known) + _mean_over(doubt, known) + 1 - overlap


def _mean_over(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)

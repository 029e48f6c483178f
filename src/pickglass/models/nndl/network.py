"""Least squares from a dictionary over sliding windows, written as convolutions so that it exports."""

from math import gcd

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pickglass.models.blocks.filters import blur_reach, gaussian_blur
from pickglass.models.nndl import Settings
from pickglass.models.nndl.dictionary import Matrix

# Cues are scaled so that at least this share of good cloth lies below 1.
USUAL_SHARE = 0.995
# These keep blank cloth from dividing by 0.
LEAST_LEVEL, LEAST_SPREAD = 0.1, 0.005
# By what share of its usual value each cue may move on good cloth, as feed, focus and light waver.
ERROR_TOLERANCE = 0.5
# A dictionary rebuilds a stain or a bald patch well. There the cloth has less contrast, or is lighter, or darker.
TONE_SIGNS = [-1.0, 1.0, -1.0]
TONE_TOLERANCES = [0.15, 0.03, 0.03]
# RGB as the runtime turns it grey.
GREY_WEIGHTS = (0.299, 0.587, 0.114)


class _BlurredError(nn.Module):
    """The root mean square of the blurred residual in each cell."""

    def __init__(self, deviations: tuple[float, float], cell: int) -> None:
        super().__init__()
        # A wide blur changes slowly, so it need not be taken at every pixel.
        down, across = (gcd(cell, 4 if deviation >= 4 else 2 if deviation >= 1.5 else 1) for deviation in deviations)
        self.blur = gaussian_blur(*deviations, strides=(down, across))
        self.mean = nn.AvgPool2d((cell // down, cell // across))

    def forward(self, residual: Tensor) -> Tensor:
        blurred = self.blur(residual)
        return self.mean(blurred * blurred).sqrt()


class _LocalMean(nn.Module):
    """A Gaussian mean of the cells around each cell, which stays a mean at the edge."""

    def __init__(self, deviations: tuple[float, float], cell: int, channels: int) -> None:
        super().__init__()
        self.blur = gaussian_blur(deviations[0] / cell, deviations[1] / cell, channels)
        self.reach = cell * blur_reach(max(deviations) / cell)

    def coverage(self, cells: Tensor) -> Tensor:
        """The share of the Gaussian that lies on the frame."""
        return self.blur(torch.ones_like(cells))

    def forward(self, cells: Tensor) -> Tensor:
        return self.blur(cells) / self.coverage(cells)


class Approximator(nn.Module):
    def __init__(self, settings: Settings, dictionary: Matrix, colour: bool) -> None:
        super().__init__()
        self.settings, step = settings, settings.step
        self.grey = torch.tensor(GREY_WEIGHTS if colour else (1.0,)).view(1, -1, 1, 1)
        # The least-squares fit is a projection, and an orthonormal basis gives it without fp32's cancellation.
        basis, strengths, _ = np.linalg.svd(dictionary, full_matrices=False)
        basis *= strengths > 1e-6 * strengths[0]
        windows = torch.from_numpy(basis.T).float().reshape(-1, 1, settings.window_px, settings.window_px)
        self.basis = functional.pixel_unshuffle(windows, step)
        self.errors = nn.ModuleList(_BlurredError(blur, step) for blur in settings.blurs_px)
        signs = [1.0] * len(self.errors) + (TONE_SIGNS if settings.tone_cues else [])
        self.signs = torch.tensor(signs).view(-1, 1, 1)
        self.surround = _LocalMean((settings.surround_px,) * 2, step, len(signs))
        self.poolings = [_LocalMean(pooling, step, len(signs)) for pooling in settings.poolings_px]
        self.median, self.spread = torch.zeros(1), torch.ones(1)
        self.reach = settings.window_px + blur_reach(max(map(max, settings.blurs_px)))
        self.reach += self.surround.reach + max(pooling.reach for pooling in self.poolings)

    def cues(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Signs of a defect, a channel each, and the residual that most of them come from."""
        # Each cell's pixels become its channels, so that a window is a small kernel over cells.
        cells = functional.pixel_unshuffle((pixels * self.grey).sum(1, keepdim=True), self.settings.step)
        codes = functional.conv2d(cells, self.basis)
        windows = functional.conv_transpose2d(torch.ones_like(codes[:, :1]), torch.ones(1, 1, *self.basis.shape[2:]))
        fit = functional.conv_transpose2d(codes, self.basis) / windows
        residual = functional.pixel_shuffle(cells - fit, self.settings.step)
        channels = [error(residual) for error in self.errors]
        if self.settings.tone_cues:
            level = cells.mean(1, keepdim=True)
            channels += [(cells - level).square().mean(1, keepdim=True).sqrt(), level, level]
        cues = torch.cat(channels, 1)
        if self.settings.surround_px:
            cues = cues / (self.surround(cues).abs() + LEAST_LEVEL)
        return torch.cat([pooling(cues * self.signs) for pooling in self.poolings], 1), residual

    def scale_to(self, good_cues: Tensor) -> None:
        """Put the cues on one scale, given a row of values on good cloth for each."""
        median, usual = torch.from_numpy(np.quantile(good_cues.numpy(), [0.5, USUAL_SHARE], axis=1)).float()
        shares = [ERROR_TOLERANCE] * len(self.errors) + (TONE_TOLERANCES if self.settings.tone_cues else [])
        tolerated = self.settings.tolerance * torch.tensor(shares * len(self.poolings)) * median.abs()
        spread = torch.maximum(usual - median, tolerated).clamp(min=LEAST_SPREAD)
        self.median, self.spread = median.view(-1, 1, 1), spread.view(-1, 1, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        cues, residual = self.cues(pixels)
        # A mean over fewer cells is noisier, and would put the false alarms at the frame's edges.
        coverage = torch.cat([pooling.coverage(cues[:, : len(self.signs)]) for pooling in self.poolings], 1)
        return functional.relu((cues - self.median) / self.spread * coverage.sqrt()).amax(1, keepdim=True), residual

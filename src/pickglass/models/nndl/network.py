"""Least squares from a dictionary over sliding windows, written as convolutions so that it exports."""

from math import gcd

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pickglass.models.blocks.filters import blur_reach, gaussian_blur
from pickglass.models.nndl import Settings
from pickglass.models.nndl.dictionary import Matrix

# Errors are scaled so that this share of good cloth lies below 1.
USUAL_SHARE = 0.995
# In grey levels. It keeps blank cloth from dividing by 0.
LEAST_ERROR = 1e-2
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


class Approximator(nn.Module):
    def __init__(self, settings: Settings, dictionary: Matrix, colour: bool) -> None:
        super().__init__()
        self.step, self.overlap = settings.step, settings.overlap
        self.grey = torch.tensor(GREY_WEIGHTS if colour else (1.0,)).view(1, -1, 1, 1)
        # The least-squares fit is a projection, and an orthonormal basis gives it without fp32's cancellation.
        basis, strengths, _ = np.linalg.svd(dictionary, full_matrices=False)
        basis *= strengths > 1e-6 * strengths[0]
        windows = torch.from_numpy(basis.T).float().reshape(-1, 1, settings.window_px, settings.window_px)
        self.basis = functional.pixel_unshuffle(windows, self.step)
        self.blurs = nn.ModuleList(_BlurredError(blur, self.step) for blur in settings.blurs_px)
        cells = settings.surround_px / self.step
        self.surround = gaussian_blur(cells, cells, len(self.blurs)) if cells else None
        self.median, self.spread = torch.zeros(1), torch.ones(1)
        self.reach = settings.window_px + blur_reach(max(map(max, settings.blurs_px))) + self.step * blur_reach(cells)

    def residual(self, pixels: Tensor) -> Tensor:
        """The grey image, less the mean of the fits of the windows over each pixel."""
        cells = functional.pixel_unshuffle((pixels * self.grey).sum(1, keepdim=True), self.step)
        codes = functional.conv2d(cells, self.basis)
        windows = functional.conv_transpose2d(torch.ones_like(codes[:, :1]), torch.ones(1, 1, *self.basis.shape[2:]))
        return functional.pixel_shuffle(cells - functional.conv_transpose2d(codes, self.basis) / windows, self.step)

    def errors(self, residual: Tensor) -> Tensor:
        """A channel for each blur."""
        errors = torch.cat([blur(residual) for blur in self.blurs], 1)
        if self.surround is None:
            return errors
        return errors / (self.surround(errors) / self.surround(torch.ones_like(errors)) + LEAST_ERROR)

    def scale_to(self, good_errors: Tensor) -> None:
        """Put the blurs on one scale, given a row of errors on good cloth for each."""
        median, usual = torch.from_numpy(np.quantile(good_errors.numpy(), [0.5, USUAL_SHARE], axis=1)).float()
        self.median, self.spread = median.view(-1, 1, 1), (usual - median).clamp(min=LEAST_ERROR).view(-1, 1, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        residual = self.residual(pixels)
        return functional.relu((self.errors(residual) - self.median) / self.spread).amax(1, keepdim=True), residual

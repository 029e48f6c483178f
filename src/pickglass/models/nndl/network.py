"""Least squares from a dictionary over sliding windows, written as convolutions so that it exports."""

from math import gcd

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pickglass.models.blocks.filters import blur_reach, gaussian_blur
from pickglass.models.nndl import Cue, Settings
from pickglass.models.nndl.dictionary import Matrix
from pickglass.runtime.images import GREY_WEIGHTS

# Cues are scaled so that this share of good cloth lies below 1. So far out, they give false alarms about equally.
USUAL_SHARE = 0.999
# These keep blank cloth from dividing by 0.
LEAST_LEVEL, LEAST_SPREAD = 0.1, 0.005


class _LocalMean(nn.Module):
    """A Gaussian mean of the cells around each cell, which stays a mean at the edge."""

    def __init__(self, deviations: tuple[float, float], cell: int) -> None:
        super().__init__()
        self.blur = gaussian_blur(deviations[0] / cell, deviations[1] / cell)
        self.reach = cell * blur_reach(max(deviations) / cell)

    def coverage(self, cells: Tensor) -> Tensor:
        """The share of the Gaussian that lies on the frame."""
        return self.blur(torch.ones_like(cells))

    def forward(self, cells: Tensor) -> Tensor:
        return self.blur(cells) / self.coverage(cells)


class _Excess(nn.Module):
    """By how much one cue's error in each cell exceeds that of the cloth around it."""

    def __init__(self, cue: Cue, cell: int, surround_px: float) -> None:
        super().__init__()
        # A wide blur changes slowly, so it need not be taken at every pixel.
        stride = gcd(cell, max(int(cue.blur_px), 1))
        self.blur = gaussian_blur(cue.blur_px, cue.blur_px, strides=(stride, stride))
        self.to_cells = (nn.MaxPool2d if cue.peak else nn.AvgPool2d)(cell // stride)
        self.surround = _LocalMean((surround_px, surround_px), cell)
        self.pooling = _LocalMean(cue.pooling_px, cell)
        self.reach = blur_reach(cue.blur_px) + self.surround.reach + self.pooling.reach

    def forward(self, residual: Tensor) -> Tensor:
        blurred = self.blur(residual)
        error = self.to_cells(blurred * blurred).sqrt()
        if self.surround.reach:
            usual = self.surround(error)
            error = (error - usual) / (usual + LEAST_LEVEL)
        # A mean over fewer cells is noisier, and would put the false alarms at the frame's edges.
        return self.pooling(error) * self.pooling.coverage(error).sqrt()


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
        self.excesses = nn.ModuleList(excesses := [_Excess(cue, step, settings.surround_px) for cue in settings.cues])
        self.reach = settings.window_px + max(excess.reach for excess in excesses)
        self.median, self.spread = torch.zeros(1), torch.ones(1)

    def cues(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Signs of a defect, a channel each, and the residual that they come from."""
        # Each cell's pixels become its channels, so that a window is a small kernel over cells.
        cells = functional.pixel_unshuffle((pixels * self.grey).sum(1, keepdim=True), self.settings.step)
        codes = functional.conv2d(cells, self.basis)
        windows = functional.conv_transpose2d(torch.ones_like(codes[:, :1]), torch.ones(1, 1, *self.basis.shape[2:]))
        fit = functional.conv_transpose2d(codes, self.basis) / windows
        residual = functional.pixel_shuffle(cells - fit, self.settings.step)
        return torch.cat([excess(residual) for excess in self.excesses], 1), residual

    def scale_to(self, good_cues: Tensor) -> None:
        """Put the cues on one scale, given a row of values on good cloth for each."""
        median, usual = torch.from_numpy(np.quantile(good_cues.numpy(), [0.5, USUAL_SHARE], axis=1)).float()
        self.median, self.spread = median.view(-1, 1, 1), (usual - median).clamp(min=LEAST_SPREAD).view(-1, 1, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        cues, residual = self.cues(pixels)
        return functional.relu((cues - self.median) / self.spread).amax(1, keepdim=True), residual

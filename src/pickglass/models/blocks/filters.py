"""Fixed filters that can be exported as part of a network."""

from math import ceil

import cv2
import torch
from torch import nn


def blur_reach(deviation: float) -> int:
    return ceil(2.5 * deviation)


def gaussian_blur(down: float, across: float, channels: int = 1, strides: tuple[int, int] = (1, 1)) -> nn.Sequential:
    """Blurs each channel with these deviations in pixels. Past the edge there is nothing."""
    passes = [_blur_along(0, down, strides[0], channels), _blur_along(1, across, strides[1], channels)]
    # The pass that thins the map more goes first, and leaves the other less to do.
    return nn.Sequential(*(passes if strides[0] >= strides[1] else reversed(passes)))


def _blur_along(axis: int, deviation: float, stride: int, channels: int) -> nn.Module:
    def pair(along: int, other: int) -> tuple[int, int]:
        return (other, along) if axis else (along, other)

    if not (reach := blur_reach(deviation)):
        return nn.Identity()
    size = pair(2 * reach + 1, 1)
    layer = nn.Conv2d(channels, channels, size, pair(stride, 1), pair(reach, 0), groups=channels, bias=False)
    layer.requires_grad_(False).weight.copy_(torch.from_numpy(cv2.getGaussianKernel(max(size), deviation)).view(size))
    return layer

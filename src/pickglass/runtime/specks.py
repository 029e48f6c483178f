"""A matched filter for small spots, fitted to each tile as it comes. It cancels the weave, whichever it is."""

import cv2
import numpy as np

from pickglass.runtime.geometry import Floats, Image
from pickglass.runtime.tiling import shrunk

# Keeps a perfectly even image from turning rounding into a defect, in grey levels.
LEAST_NOISE = 0.15

_WINDOW = 7
_SPOT = np.outer(*[cv2.getGaussianKernel(_WINDOW, 1.25, cv2.CV_32F)] * 2).reshape(-1, 1)
_WINDOW_ROW = np.dtype((np.void, 4 * _WINDOW))
_SAMPLED_WINDOWS = 1400


def centred(half: Image) -> Floats:
    """Less everything that is broader than a few yarns."""
    broad = cv2.resize(cv2.blur(shrunk(half, 4).astype(np.float32), (7, 7)), half.shape[::-1])
    return cv2.subtract(half.astype(np.float32), broad, dst=broad)


def speck_filter(detail: Floats) -> Floats:
    """For cloth at half size. A spot of one grey level gives a response of about one."""
    step = int((detail.size / _SAMPLED_WINDOWS) ** 0.5) | 1
    windows = _windows(detail, step, step + 1)
    covariance = windows.T @ windows / len(windows)
    covariance.flat[:: _WINDOW**2 + 1] += 0.01 * covariance.trace() / _WINDOW**2 + LEAST_NOISE**2
    weights = cv2.solve(covariance, _SPOT, flags=cv2.DECOMP_CHOLESKY)[1]
    return (weights * _SPOT.max() / (weights.T @ _SPOT)).reshape(_WINDOW, _WINDOW)


def _windows(detail: Floats, down: int, across: int) -> Floats:
    """Windows on a grid, one a row. Each row of a window is copied as one item, which is several times quicker."""
    (rows, columns), (row_bytes, pixel_bytes) = detail.shape, detail.strides
    shape = (rows - _WINDOW) // down + 1, (columns - _WINDOW) // across + 1, _WINDOW
    strides = down * row_bytes, across * pixel_bytes, row_bytes
    return np.ndarray(shape, _WINDOW_ROW, detail, strides=strides).copy().view(np.float32).reshape(-1, _WINDOW**2)


def against_surroundings(response: Floats, cell: int) -> Floats:
    """Divides by the usual response near by, in place. Focus, and so contrast, changes across a frame."""
    usual = cv2.blur(cv2.medianBlur(shrunk(np.abs(response[::2, ::2]), cell // 2), 5), (5, 5))
    return cv2.multiply(response, cv2.resize(1 / np.maximum(usual, LEAST_NOISE), response.shape[::-1]), dst=response)


def without_rim(response: Floats) -> Floats:
    """A filter mirrors the cloth at the border, which breaks the weave."""
    rim = _WINDOW // 2
    response[:rim] = response[-rim:] = response[:, :rim] = response[:, -rim:] = 0
    return response

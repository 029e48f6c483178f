"""The cues of the `texture` family. Each scores a tile at half size, against that tile's own cloth."""

from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pickglass.runtime.engine import Engine
from pickglass.runtime.geometry import Floats, Image
from pickglass.runtime.images import as_grey
from pickglass.runtime.tiling import shrunk

STRIDE = 2
_NETWORK_ALIGN = 8

_WINDOW = 7
_SPOT = cv2.getGaussianKernel(_WINDOW, 1.25, cv2.CV_32F)
_SAMPLED_WINDOWS = 2500
# Keeps a perfectly even image from turning rounding into a defect, in grey levels.
_LEAST_NOISE = 0.15
# Each multiple of the usual contrast beyond the peaks of mere noise adds this much to the network's log-odds.
_GLARE_WEIGHT, _GLARE_FROM = 2, 5.5


def fine_detail(grey: Image) -> Floats:
    """Half size, less everything that is broader than a few yarns."""
    half = cv2.pyrDown(grey).astype(np.float32)
    return cv2.subtract(half, cv2.blur(half, (33, 33)), dst=half)


def speck_filter(detail: Floats) -> Floats:
    """The matched filter for a small spot in this very weave. It cancels the weave, whichever it is."""
    step = int((detail.size / _SAMPLED_WINDOWS) ** 0.5) | 1
    size = min(_WINDOW, *detail.shape)
    windows = sliding_window_view(detail, (size, size))[::step, :: step + 1].reshape(-1, size * size)
    covariance = windows.T @ windows / len(windows)
    covariance.flat[:: size * size + 1] += 0.01 * covariance.trace() / size**2 + _LEAST_NOISE**2
    spot = (_SPOT[:size] @ _SPOT[:size].T).reshape(-1, 1)
    weights = cv2.solve(covariance, spot, flags=cv2.DECOMP_CHOLESKY)[1]
    # A spot of one grey level gives about one.
    return (weights * spot.max() / (weights.T @ spot)).reshape(size, size)


def against_surroundings(response: Floats, cell: int) -> Floats:
    """In units of the usual response nearby. Focus, and so contrast, changes across a frame."""
    usual = cv2.blur(cv2.medianBlur(shrunk(np.abs(response), cell), 5), (5, 5))
    return response * cv2.resize(1 / np.maximum(usual, _LEAST_NOISE), response.shape[::-1])


def without_rim(response: Floats) -> Floats:
    """A filter mirrors the cloth at the border, which breaks the weave."""
    response[:2] = response[-2:] = response[:, :2] = response[:, -2:] = 0
    return response


class Cues:
    """What the cues share is worked out once, and only if one of them asks."""

    def __init__(self, pixels: Image, network: Engine | None = None) -> None:
        self.pixels, self.grey, self._network = pixels, as_grey(pixels), network

    @cached_property
    def _detail(self) -> Floats:
        return fine_detail(self.grey)

    @cached_property
    def signed_specks(self) -> Floats:
        response = cv2.filter2D(self._detail, -1, speck_filter(self._detail))
        return without_rim(against_surroundings(response, cell=16))

    def _full_size(self, coarse: Floats) -> Floats:
        return cv2.resize(coarse, (self.grey.shape[1] // STRIDE, self.grey.shape[0] // STRIDE))

    def specks(self) -> Floats:
        """Knots, neps, pinholes and thin lines, down to a few pixels."""
        return np.abs(self.signed_specks)

    def shades(self) -> Floats:
        """Stains and other broad changes of brightness."""
        return self._full_size(_broad_marks(shrunk(self.grey, 4).astype(np.float32)))

    def tints(self) -> Floats:
        """Stains that differ only in colour."""
        coarse = shrunk(self.pixels, 4).astype(np.float32)
        opponents = cv2.transform(coarse, np.array([[1, -1, 0], [-0.5, -0.5, 1]], np.float32))
        return self._full_size(cv2.max(*(_broad_marks(plane) for plane in cv2.split(opponents))))

    def network(self) -> Floats:
        """Whatever the line's small network has learned is not its weave."""
        assert self._network
        # Cut down to the size that it needs. Padding would show it a broken weave.
        height, width = (side - side % _NETWORK_ALIGN for side in self.grey.shape)
        seen = np.s_[: height // STRIDE, : width // STRIDE]
        presence, outline = self._network(self.grey[None, None, :height, :width], self.signed_specks[seen][None, None])
        # On a weave that it never saw, the network's whole answer rises. Only what stands out counts.
        sample = presence[0, 0, ::3, ::3].ravel()
        standing_out = np.maximum(presence[0, 0] - np.partition(sample, len(sample) // 3)[len(sample) // 3], 0)
        evidence = cv2.resize(without_rim(standing_out), None, fx=2, fy=2)
        scores = np.zeros_like(self.signed_specks)
        np.multiply(cv2.add(evidence, self._glare(seen), dst=evidence), outline[0, 0], out=scores[seen])
        return scores

    def _glare(self, seen: tuple[slice, slice]) -> Floats:
        """Contrast far beyond the cloth's own. A network is no surer of a glaring defect than of a plain one."""
        contrast = cv2.absdiff(cv2.GaussianBlur(self._detail[seen], (5, 5), 0.8), 0)
        gain = _GLARE_WEIGHT / max(cv2.mean(contrast[::4])[0], _LEAST_NOISE)
        return cv2.max(cv2.addWeighted(contrast, gain, contrast, 0, -_GLARE_WEIGHT * _GLARE_FROM), 0)


def _broad_marks(coarse: Floats) -> Floats:
    smooth = cv2.GaussianBlur(coarse, (0, 0), 2)
    surroundings = cv2.medianBlur(shrunk(smooth, 12), 5)
    return np.abs(against_surroundings(smooth - cv2.resize(surroundings, coarse.shape[::-1]), cell=16))

"""The cues of the `texture` family. Each scores a tile at half size, against that tile's own cloth."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.runtime.engine import Engine
from pickglass.runtime.geometry import Box, Floats, Image
from pickglass.runtime.images import as_grey
from pickglass.runtime.prepare import EVEN_LEVEL
from pickglass.runtime.specks import against_surroundings, centred, speck_filter, without_rim
from pickglass.runtime.tiling import shrunk

STRIDE = 2
# The network's input holds signed values as bytes around this one, with this many steps to a unit of the specks.
ZERO, SPECK_STEPS = 128, 8
# Its outline comes as bytes too, with this many steps to a unit of log-odds. A table is quicker than its sigmoid.
OUTLINE_STEPS = 16
_OPPONENTS = np.array([[1, -1, 0], [-0.5, -0.5, 1]], np.float32)

_NETWORK_ALIGN = 8
# How much of a cell's score is left where the network sees a defect near by, but not on this very spot.
_BESIDE_DEFECT = 0.3
_ON_DEFECT = 1 / (1 + np.exp((ZERO - np.arange(256, dtype=np.float32)) / OUTLINE_STEPS))
_OUTLINE_WEIGHTS = _BESIDE_DEFECT + (1 - _BESIDE_DEFECT) * _ON_DEFECT
# Each multiple of the usual contrast beyond the peaks of mere noise adds this much to the network's log-odds.
_GLARE_WEIGHT, _GLARE_FROM = 2, 5.5


def as_cells(pixels: Image, grey: Image, specks: Floats) -> NDArray[np.uint8]:
    """The network's input: for each 4×4 cell its grey pixels, then 2×2 speck responses, then 2×2 of each tint.

    Merging whole words is many times quicker than a transposition.
    """
    halves = [cv2.addWeighted(specks, SPECK_STEPS, specks, 0, ZERO, dtype=cv2.CV_8U)]
    if pixels.ndim == 3:
        halves += cv2.split(cv2.transform(shrunk(pixels, 2), np.c_[_OPPONENTS, [ZERO, ZERO]]))
    rows = cv2.copyMakeBorder(grey, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=EVEN_LEVEL).view(np.int32)
    words = [rows[row::4] for row in range(4)]
    for half in halves:
        pairs = cv2.copyMakeBorder(half, 1, 1, 1, 1, cv2.BORDER_REPLICATE).view(np.uint16)
        words.append(cv2.merge([pairs[0::2], pairs[1::2]]).view(np.int32)[..., 0])
    return cv2.merge(words).view(np.uint8)


def quarters_as_map(quarters: Image) -> Image:
    """From four bytes a cell to a map of twice the size."""
    upper, lower = cv2.split(quarters.view(np.uint16))
    return cv2.hconcat([upper, lower]).view(np.uint8).reshape(2 * len(quarters), -1)


class Cues:
    """What the cues share is worked out once.

    Not by `cached_property`, whose one lock in Python 3.11 would have the threads take their tiles in turn.
    """

    def __init__(self, pixels: Image, network: Engine | None = None) -> None:
        self.pixels, self.grey, self._network = pixels, as_grey(pixels), network
        self._half = cv2.pyrDown(self.grey)
        detail = centred(self._half)
        self._signed_specks = without_rim(against_surroundings(cv2.filter2D(detail, -1, speck_filter(detail)), cell=16))

    def specks(self) -> Floats:
        """Knots, neps, pinholes and thin lines, down to a few pixels."""
        return np.abs(self._signed_specks)

    def shades(self) -> Floats:
        """Stains and other broad changes of brightness."""
        return cv2.resize(_broad_marks(shrunk(self._half, 2).astype(np.float32)), self._half.shape[::-1])

    def tints(self) -> Floats:
        """Stains that differ only in colour."""
        coarse = shrunk(self.pixels, 4).astype(np.float32)
        opponents = cv2.transform(coarse, _OPPONENTS)
        return cv2.resize(cv2.max(*map(_broad_marks, cv2.split(opponents))), self._half.shape[::-1])

    def network(self) -> Floats:
        """Whatever the line's small network has learned is not its weave."""
        assert self._network
        # Cut down to the size that it needs. Padding would show it a broken weave.
        height, width = (side - side % _NETWORK_ALIGN for side in self.grey.shape)
        seen = np.s_[: height // STRIDE, : width // STRIDE]
        cells = as_cells(self.pixels[:height, :width], self.grey[:height, :width], self._signed_specks[seen])
        presence, outline = self._network(cells[None])
        # On a weave that it never saw, the network's whole answer rises. Only what stands out counts.
        sample = presence[0, 0, ::3, ::3].ravel()
        standing_out = cv2.max(presence[0, 0] - np.partition(sample, len(sample) // 3)[len(sample) // 3], 0)
        evidence = cv2.resize(_trusting_the_inside(standing_out), None, fx=2, fy=2)
        _add_glare(evidence, self._half[seen])
        scores = cv2.multiply(evidence, cv2.LUT(quarters_as_map(outline[0]), _OUTLINE_WEIGHTS), dst=evidence)
        below, beside = np.subtract(self._half.shape, scores.shape).tolist()
        return cv2.copyMakeBorder(scores, 0, below, 0, beside, cv2.BORDER_CONSTANT) if below or beside else scores


def _trusting_the_inside(cells: Floats) -> Floats:
    """The network half sees the border's cells. They may carry on a defect from further in, but not start one."""
    rim = min(2, (min(cells.shape) - 1) // 2)
    inside = cv2.copyMakeBorder(cells[rim:-rim, rim:-rim], rim, rim, rim, rim, cv2.BORDER_REPLICATE)
    return cv2.min(cells, inside, dst=inside)


def _add_glare(evidence: Floats, half: Image) -> None:
    """Contrast far beyond the cloth's own. A network is no surer of a glaring defect than of a plain one."""
    # OpenCV is ten times quicker with whole numbers here.
    contrast = cv2.absdiff(cv2.GaussianBlur(half, (3, 3), 0), round(cv2.mean(half[::4])[0]))
    usual = max(cv2.mean(contrast[::4])[0], 1)
    if contrast.max() > (least := round(_GLARE_FROM * usual)):
        excess = cv2.subtract(contrast, least)
        part = Box(*cv2.boundingRect(excess)).slices
        evidence[part] += excess[part] * np.float32(_GLARE_WEIGHT / usual)


def _broad_marks(coarse: Floats) -> Floats:
    smooth = cv2.GaussianBlur(coarse, (0, 0), 2)
    surroundings = cv2.medianBlur(shrunk(smooth, 12), 5)
    return without_rim(np.abs(against_surroundings(smooth - cv2.resize(surroundings, coarse.shape[::-1]), cell=16)))

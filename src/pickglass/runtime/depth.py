"""Sixteen-bit files. Cameras keep 10, 12 or 14 bits in them, and the file does not say which."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.config.strict import Strict
from pickglass.runtime.geometry import Image

BITS_STEP = 2
BITS = range(8, 17, BITS_STEP)
# Halfway, as a ratio, between two readings of the same file.
MOST_BRIGHTER = 2


def eight_bit(pixels: NDArray[Any], bits: int) -> Image:
    return cv2.convertScaleAbs(pixels, alpha=255 / ((1 << bits) - 1))


def _bits_needed(pixels: NDArray[Any]) -> int:
    return next(bits for bits in BITS if int(pixels.max()) < 1 << bits)


def _level(pixels: NDArray[Any]) -> float:
    """Of the middle third, which is seldom background."""
    side = pixels.shape[1] // 3
    return float(np.median(pixels[::8, side : pixels.shape[1] - side : 8]))


class Depth(Strict):
    """What the training files say of the depth. A dark frame's own pixels would suggest too few bits."""

    # Where they were all 16-bit files, the fewest bits that one needed.
    bits: int | None = None
    # Otherwise, the grey level of the brightest 8-bit one.
    brightest_level: float | None = None

    @classmethod
    def of(cls, stored: Iterable[NDArray[Any]]) -> "Depth":
        levels, bits = [], []
        for pixels in stored:
            if pixels.dtype == np.uint8:
                levels.append(_level(pixels))
            else:
                bits.append(_bits_needed(pixels))
        return cls(brightest_level=max(levels)) if levels else cls(bits=min(bits, default=None))

    def bits_of(self, pixels: NDArray[Any]) -> int:
        bits = _bits_needed(pixels)
        if self.brightest_level:
            too_bright = _level(pixels) * 255 / (MOST_BRIGHTER * self.brightest_level)
            return next((more for more in BITS if more >= bits and 1 << more > too_bright), BITS[-1])
        # One step short is the same camera's dark frame. Further short is another format.
        return bits + BITS_STEP if bits + BITS_STEP == self.bits else bits

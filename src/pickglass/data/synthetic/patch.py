"""The small piece of an image on which a defect is painted, and how strong a mark must be to show on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickglass.data.synthetic.shapes import Field, blob, curl, log_uniform, ribbon, stroke
from pickglass.runtime.geometry import Image

# The cloth's level and texture are measured over a square of this side, some yarns wide.
SAMPLE_SIDE = 32


@dataclass(frozen=True)
class Patch:
    x: int
    y: int
    pixels: Field  # height, width, channels
    colour: Field  # the mean of each channel nearby
    texture: float  # the spread of the pixels nearby
    contrast: float  # a change of level that shows at the strength asked for

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def level(self) -> float:
        return float(self.colour.mean())

    def shade(self, rng: np.random.Generator, low: float, high: float, *, dark: float = 0.5) -> Field:
        """A change for each channel of `low` to `high` contrasts, darker with the chance `dark`."""
        amount = self.contrast * rng.uniform(low, high)
        sign = -1 if rng.random() < dark else 1
        room = {-1: self.level, 1: 255 - self.level}
        if room[sign] < min(0.7 * amount, room[-sign]):
            sign = -sign
        # Light and shadow keep the cloth's hue.
        return sign * min(amount, 0.92 * room[sign]) * (self.colour + 30) / (self.level + 30)


@dataclass(frozen=True)
class Mark:
    """What a defect makes of a patch: `painted` replaces the cloth as far as `cover` says."""

    patch: Patch
    painted: Field
    cover: Field


@dataclass(frozen=True)
class Site:
    """The cloth that may be marked. It picks a place and an outline for each shape of defect."""

    cloth: Image  # height, width, channels
    rng: np.random.Generator
    strength: float

    def cut(self, height: float, width: float) -> Patch:
        """A patch at a random place, no larger than the cloth."""
        rows, columns = min(round(height), self.cloth.shape[0]), min(round(width), self.cloth.shape[1])
        y = int(self.rng.integers(self.cloth.shape[0] - rows + 1))
        x = int(self.rng.integers(self.cloth.shape[1] - columns + 1))
        top, left = max(y + (rows - SAMPLE_SIDE) // 2, 0), max(x + (columns - SAMPLE_SIDE) // 2, 0)
        mean, spread = cv2.meanStdDev(self.cloth[top : top + SAMPLE_SIDE, left : left + SAMPLE_SIDE])
        colour, texture = np.asarray(mean, np.float32).ravel(), float(np.mean(spread))
        contrast = self.strength * min(12 + 0.14 * float(colour.mean()) + 1.2 * texture, 100)
        pixels = self.cloth[y : y + rows, x : x + columns].astype(np.float32)
        return Patch(x, y, pixels, colour, texture, contrast)

    def span(self, smallest: float, share: float, largest: float) -> float:
        """A size from `smallest` up to `share` of the cloth's shorter side, but at most `largest`."""
        return log_uniform(self.rng, smallest, min(share * min(self.cloth.shape[:2]), largest))

    def spot(self, diameter: float, *, softness: float, ragged: float) -> tuple[Patch, Field]:
        stretch = log_uniform(self.rng, 0.7, 1.4)
        patch = self.cut(diameter * stretch + 1, diameter / stretch + 1)
        return patch, blob(self.rng, *patch.size, softness=softness, ragged=ragged)

    def band(
        self, thickness: float, *, along_warp: bool, length: float | None = None, taper: float = 0.1
    ) -> tuple[Patch, Field]:
        """A band that follows the yarns. Without a `length`, it often runs the whole frame."""
        extent = self.cloth.shape[0 if along_warp else 1]
        if length is None:
            length = extent if self.rng.random() < 0.4 else log_uniform(self.rng, 24, extent)
        if length >= extent:
            length, taper = extent, 0
        # Cloth never lies quite square to the camera, and the weft skews more than the warp.
        drift = min(length * (0.02 if along_warp else 0.06), 32) * self.rng.random() ** 2
        breadth = 1.3 * thickness + drift + 3
        patch = self.cut(length, breadth) if along_warp else self.cut(breadth, length)
        height, width = patch.size
        if along_warp:
            return patch, ribbon(self.rng, width, height, thickness, taper=taper).T
        return patch, ribbon(self.rng, height, width, thickness, taper=taper)

    def line(self, length: float, thickness: int, *, bend: float, margin: int) -> tuple[Patch, Field]:
        """A curve at any angle, with `margin` pixels of cloth around it."""
        points = curl(self.rng, length, bend)
        width, height = points.max(axis=0).tolist()
        patch = self.cut(height + 2 * margin + 1, width + 2 * margin + 1)
        centred = points + (np.array(patch.size[::-1]) - 1 - (width, height)) / 2
        return patch, stroke(*patch.size, centred, thickness)

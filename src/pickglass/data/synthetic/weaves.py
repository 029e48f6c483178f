"""Weaves that belong to no style, and faults in a weave's rhythm. They teach a network what no one cloth can."""

import cv2
import numpy as np

from pickglass.data.synthetic.shapes import Field, grid, log_uniform, noise, to_image, wobble
from pickglass.runtime.geometry import Image, Mask
from pickglass.runtime.prepare import EVEN_LEVEL

# The waves of a lattice, in repeats across and along.
_HARMONICS = ((1, 1), (1, -1), (1, 0), (0, 1), (2, 0), (0, 2))


def any_weave(size: int, rng: np.random.Generator) -> Image:
    """A grey square of some lattice, in even light, with wandering yarns, streaks and fuzz."""
    y, x = grid(size, size)
    x = x + rng.uniform(0.1, 0.6) * noise(rng, size, size, 40, 25)
    y = y + rng.uniform(0.1, 0.6) * noise(rng, size, size, 25, 40)
    angle = rng.normal(0, 0.03) if rng.random() < 0.7 else rng.uniform(0, np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    across, along = (axis * (2 * np.pi / log_uniform(rng, 3, 14)) for axis in (x * cos + y * sin, y * cos - x * sin))
    waves = [
        rng.random() ** (1 if i * j else 3) * np.cos(i * across + j * along + rng.uniform(0, 2 * np.pi))
        for i, j in _HARMONICS
    ]
    weave = np.sum(waves, axis=0)
    weave *= rng.uniform(5, 32) / weave.std() * (1 + 0.1 * noise(rng, size, size, 9, 9))
    for most, down, sideways in ((6, 1.5, 1.5), (3, 4, 4), (3, 60, 3), (3, 3, 30)):
        weave += rng.uniform(0.1, 1) * most * noise(rng, size, size, down, sideways)
    return to_image(EVEN_LEVEL + weave)


def _across(image: Image, field: Field) -> Field:
    """The field, shaped to apply to each of the image's channels."""
    return field[..., None] if image.ndim == 3 else field


def unsteady(image: Image, rng: np.random.Generator) -> Image:
    """Good cloth as a line-scan camera often shows it: fed at an uneven speed, with faint streaks along the warp."""
    if rng.random() < 0.5:
        return image
    height, width = image.shape[:2]
    y, x = grid(height, width)
    travelled = np.cumsum(rng.uniform(0, 0.1) * wobble(rng, height, log_uniform(rng, 4, 30)).clip(-2, 2))
    rows = (y + travelled[:, None] - np.linspace(0, travelled[-1], height)[:, None]).astype(np.float32)
    fed = cv2.remap(image, x + 0 * y, rows + 0 * x, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101)
    streaks = wobble(rng, width, log_uniform(rng, 1, 4)) ** 3 * rng.uniform(0, 0.01)
    return to_image(_across(fed, 1 + streaks.clip(-0.07, 0.07)[None]) * fed)


def break_rhythm(image: Image, rng: np.random.Generator) -> Mask:
    """Shift the cloth beyond a line across the image, in place, as a lost pick or a band of wrong density does.

    The mask is empty where the shift would be a whole repeat, which nobody could see.
    """
    along_warp = rng.random() < 0.3
    cloth = image.swapaxes(0, 1) if along_warp else image
    height, width = cloth.shape[:2]
    y, x = grid(height, width)
    line = rng.uniform(0.1, 0.9) * height + x * rng.normal(0, 0.04) + 0.4 * wobble(rng, width, 30)
    is_band = rng.random() < 0.35
    breadth = rng.uniform(12, 70) if is_band else rng.uniform(1, 5)
    shift = min(round(breadth * rng.uniform(0.25, 0.55) if is_band else rng.uniform(1.5, 6)), height // 2)
    if (
        not is_band
        and np.abs(cloth[shift:].astype(np.float32) - cloth[:-shift]).mean() < 1.1 * cloth.std(axis=(0, 1)).mean()
    ):
        return np.zeros(image.shape[:2], np.bool_)
    distance = y - line
    # The larger side stays put, so that little mirrored cloth comes in at the border.
    ramp = (distance / breadth + 0.5).clip(0, 1) - float(line[0, 0] < height / 2)
    rows, columns = y + shift * rng.choice((-1, 1)).item() * ramp, np.broadcast_to(x, (height, width))
    maps = (axis.astype(np.float32, "C") for axis in (columns, rows))
    moved = cv2.remap(cloth, *maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101)
    cloth[:] = to_image(moved + (0 if is_band else rng.normal(0, 4)) * _across(image, np.exp(-((distance / 2) ** 2))))
    mask = np.abs(distance) < max(breadth / 2, 2.5)
    return mask.T if along_warp else mask

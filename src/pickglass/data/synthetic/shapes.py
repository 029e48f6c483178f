"""Random fields and outlines. An outline is a *cover*: 1 inside, 0 outside, and soft in between."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.runtime.geometry import Image

Field = NDArray[np.floating[Any]]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A size between two bounds, with every scale equally likely."""
    return math.exp(rng.uniform(math.log(low), math.log(max(low, high))))


def noise(rng: np.random.Generator, height: int, width: int, down: float, across: float) -> Field:
    """Smooth noise of about unit spread, whose features measure `down` by `across` pixels."""
    rows, columns = int(height / down) + 2, int(width / across) + 2
    coarse = (rng.random((rows, columns), dtype=np.float32) - 0.5) * 4
    size = max(width, round(columns * across)), max(height, round(rows * down))
    return np.asarray(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC), np.float32)[:height, :width]


def wobble(rng: np.random.Generator, length: int, scale: float) -> Field:
    """Smooth noise along a line."""
    knots = rng.standard_normal(int(length / scale) + 2)
    return np.interp(np.arange(length) / scale, np.arange(len(knots)), knots).astype(np.float32)


def blur(field: Field, down: float, across: float) -> Field:
    """A Gaussian blur that keeps a single channel's axis."""
    size = 2 * math.ceil(2 * across) + 1, 2 * math.ceil(2 * down) + 1
    blurred = cv2.GaussianBlur(field, size, sigmaX=across, sigmaY=down)
    return np.asarray(blurred, np.float32).reshape(field.shape)


def grid(height: int, width: int) -> tuple[Field, Field]:
    """Row and column numbers, shaped to broadcast against each other."""
    return np.arange(height, dtype=np.float32)[:, None], np.arange(width, dtype=np.float32)[None, :]


def blob(rng: np.random.Generator, height: int, width: int, *, softness: float, ragged: float) -> Field:
    """An irregular, tilted oval. `softness` and `ragged` are shares of its radius."""
    y, x = grid(height, width)
    y, x = (2 * y + 1) / height - 1, (2 * x + 1) / width - 1
    radius = np.sqrt(x * x + y * y + rng.uniform(0, 0.35) * (x + rng.choice((-1.0, 1.0)).item() * y) ** 2)
    lobes = noise(rng, height, width, max(height / 4, 1.5), max(width / 4, 1.5))
    inside = 1 - radius * (1 + ragged * (1 + lobes)).clip(1, None)
    return np.asarray((inside / softness).clip(0, 1), np.float32)


def ribbon(rng: np.random.Generator, breadth: int, length: int, thickness: float, *, taper: float) -> Field:
    """A band along the rows that slants across the spare breadth, thinning over `taper` of its length."""
    along = np.linspace(-1, 1, length, dtype=np.float32)
    room = max(breadth - thickness - 3, 0) / 2
    course = along * rng.choice((-0.85, 0.85)).item() + 0.12 * wobble(rng, length, 50)
    middle = (breadth - 1) / 2 + room * course.clip(-1, 1)
    ends = np.sqrt(((1 - np.abs(along)) / taper).clip(0, 1)) if taper else 1
    half = thickness / 2 * (1 + 0.12 * wobble(rng, length, 9)) * ends
    distance = np.abs(grid(breadth, length)[0] - middle)
    return np.asarray(((half - distance) / max(1, thickness / 6) + 0.6).clip(0, 1), np.float32)


def curl(rng: np.random.Generator, length: float, bend: float) -> Field:
    """The (x, y) points, from the origin on, of a path that turns by about `bend` radians."""
    steps = 32
    heading = rng.uniform(0, 2 * math.pi) + np.cumsum(wobble(rng, steps, 6)) * (2 * bend / steps)
    points = np.cumsum(np.stack([np.cos(heading), np.sin(heading)], axis=1), axis=0) * (length / steps)
    return np.asarray(points - points.min(axis=0), np.float32)


def stroke(height: int, width: int, points: Field, thickness: int) -> Field:
    """A smooth line through (x, y) points."""
    canvas = np.zeros((height, width), np.uint8)
    cv2.polylines(canvas, [(points * 16).astype(np.int32)], False, (255,), thickness, cv2.LINE_AA, shift=4)
    return canvas.astype(np.float32) / 255


def to_image(levels: Field) -> Image:
    return (levels + 0.5).clip(0, 255).astype(np.uint8)

"""What a camera over an inspection table adds to cloth: edges, uneven light and noise."""

from typing import Literal

import cv2
import numpy as np

from pickglass.data.synthetic.shapes import Field, grid, to_image, wobble
from pickglass.runtime.geometry import Box, Image

Background = Literal["dark", "light"]

_BACKGROUND_LEVELS: dict[Background, float] = {"dark": 14, "light": 240}
_NARROWEST_WITH_EDGES = 96


def photograph(
    cloth: Image, rng: np.random.Generator, *, edges: bool, background: Background = "dark"
) -> tuple[Image, Box]:
    """A frame of the same size as `cloth`, and the box of the cloth's body, inside any selvedges."""
    height, width = cloth.shape[:2]
    scene = np.atleast_3d(cloth).astype(np.float32)
    left = right = 0
    if edges:
        if width < _NARROWEST_WITH_EDGES:
            raise ValueError(f"a frame with edges must be {_NARROWEST_WITH_EDGES} px wide or more, not {width}")
        colour = np.array(cv2.mean(cloth)[: scene.shape[2]], np.float32)
        left = _finish_edge(scene, colour, background, rng)
        right = _finish_edge(scene[:, ::-1], colour, background, rng)
    # Rows of interleaved channels keep the arithmetic on long, contiguous runs.
    rows = scene.reshape(height, -1)
    rows *= np.repeat(_falloff(width, rng.uniform(0.05, 0.08), rng), scene.shape[2])
    rows *= (_falloff(height, 0.015, rng) * rng.uniform(0.97, 1.03))[:, None]
    rows += (rng.random(rows.shape, dtype=np.float32) - 0.5) * 5
    return to_image(rows).reshape(cloth.shape), Box(left, 0, width - left - right, height)


def _falloff(pixels: int, depth: float, rng: np.random.Generator) -> Field:
    """The lamp's light along one axis, brightest near the middle."""
    offset = np.linspace(-1, 1, pixels, dtype=np.float32) - rng.uniform(-0.1, 0.1)
    return 1 + depth * (0.33 - offset**2)


def _finish_edge(scene: Field, colour: Field, background: Background, rng: np.random.Generator) -> int:
    """Paint the table and a selvedge on the left of `scene`, and return the column where the body starts."""
    height, width = scene.shape[:2]
    # A roll's selvedge keeps its width, while the cloth sways a little on the table.
    selvedge = int(np.clip(width // 48, 12, 24))
    margin = max(0.05 * width, 10) + rng.uniform(-1, 1) * min(0.008 * width + 1, 8)
    edge = (margin + 0.7 * wobble(rng, height, 120).clip(-2, 2))[:, None]
    body = int(edge.max()) + selvedge + 1
    y, x = grid(height, body)
    depth = x - edge
    # The selvedge is a tighter, paler rib weave.
    ribs = np.cos(depth * 1.9) * 0.13 + np.cos(y * 2.4 + depth * 0.95) * 0.07
    rib_weave = (0.85 * colour + 40) * (1 + ribs + 0.03 * rng.standard_normal((height, body)))[..., None]
    strip = scene[:, :body]
    strip += (selvedge - depth).clip(0, 1)[..., None] * 0.85 * (rib_weave - strip)
    fringe = 0.7 * wobble(rng, height, 2)[:, None]
    strip += (0.5 + (fringe - depth) / 1.5).clip(0, 1)[..., None] * (_BACKGROUND_LEVELS[background] - strip)
    return body

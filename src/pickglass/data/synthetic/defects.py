"""Plant defects in any image of cloth. The warp runs down the image and the weft across it."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.data.synthetic import marks
from pickglass.data.synthetic.patch import Mark, Patch, Site
from pickglass.data.synthetic.shapes import Field, noise, to_image
from pickglass.runtime.geometry import Box, Image

_WOVEN: dict[str, Callable[[Site], Mark]] = {
    "hole": marks.hole,
    "stain": marks.stain,
    "broken_end": marks.broken_end,
    "missing_pick": marks.missing_pick,
    "slub": marks.slub,
    "knot": marks.knot,
    "thread": marks.thread,
    "crease": marks.crease,
    "misweave": marks.misweave,
}
_NAP: dict[str, Callable[[np.random.Generator, Patch], Field]] = {
    "sparse_nap": marks.sparse_nap,
    "uneven_nap": marks.uneven_nap,
}

WOVEN_KINDS: tuple[str, ...] = tuple(_WOVEN)
NAP_KINDS: tuple[str, ...] = tuple(_NAP)
KINDS: tuple[str, ...] = WOVEN_KINDS + NAP_KINDS

# Cloth is left untouched where a mark covers it less than this, so that no faint halo lies outside the mask.
_FAINTEST_COVER = 0.15


@dataclass(frozen=True)
class Planted:
    kind: str
    box: Box  # tight around the mask
    mask: NDArray[np.bool_]  # of the box's size


def plant(
    image: Image, kind: str, rng: np.random.Generator, *, strength: float = 1.0, within: Box | None = None
) -> Planted:
    """Paint one defect into a grey or RGB `image`, in place, somewhere inside `within`.

    At `strength` 1 it is plain to see on any cloth, and at 0.4 it is faint. No pixel outside the mask changes.
    """
    if kind not in KINDS:
        raise ValueError(f"unknown defect kind {kind!r}: choose from {', '.join(KINDS)}")
    if strength <= 0:
        raise ValueError(f"strength must be above 0, not {strength}")
    x, y, width, height = within or (0, 0, image.shape[1], image.shape[0])
    if not (0 <= x < x + width <= image.shape[1] and 0 <= y < y + height <= image.shape[0]):
        raise ValueError(f"the box {within} is empty, or leaves an image of shape {image.shape}")
    site = Site(np.atleast_3d(image)[y : y + height, x : x + width], rng, strength)
    if kind in _NAP:
        patch, cover = site.spot(site.span(min(width, height, 240) / 2.5, 0.9, 360), softness=0.35, ragged=0.15)
        mark = Mark(patch, _NAP[kind](rng, patch), cover)
    else:
        mark = _WOVEN[kind](site)
    mask = _apply(mark, site.cloth)
    left, top, columns, rows = cv2.boundingRect(mask.astype(np.uint8))
    box = Box(x + mark.patch.x + left, y + mark.patch.y + top, columns, rows)
    return Planted(kind, box, mask[top : top + rows, left : left + columns])


def spoil_nap(image: Image, kind: str, rng: np.random.Generator) -> None:
    """Spread one of `NAP_KINDS` over most of `image`, in place, as a badly set raising machine does."""
    site = Site(np.atleast_3d(image), rng, strength=rng.uniform(0.7, 1.1))
    height, width = image.shape[:2]
    patch = site.cut(height, width)
    cover = (0.9 + 0.4 * noise(rng, height, width, height / 3, width / 3)).clip(0, 1)
    _apply(Mark(patch, _NAP[kind](rng, patch), cover), site.cloth)


def _apply(mark: Mark, cloth: Image) -> NDArray[np.bool_]:
    """Blend a mark into the cloth, and return where it lies in its patch."""
    patch, (height, width) = mark.patch, mark.patch.size
    peak = float(mark.cover.max())
    # An outline can miss every pixel of a patch that is only a few pixels wide.
    cover = mark.cover / peak if peak > 0 else np.ones_like(mark.cover)
    weight = ((cover - _FAINTEST_COVER) / (1 - _FAINTEST_COVER)).clip(0, 1)
    blended = patch.pixels + weight[..., None] * (mark.painted - patch.pixels)
    cloth[patch.y : patch.y + height, patch.x : patch.x + width] = to_image(blended)
    return weight > 0

"""Cutting cloth into overlapping tiles, and joining the tiles' maps with no seam."""

from collections.abc import Callable
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.runtime.geometry import Box, Floats, Image, bounds
from pickglass.runtime.threads import in_parallel

# A camera gives the same few sizes of cloth again and again.
MOST_KEPT_TILINGS = 256


class Tile(NamedTuple):
    """`seen` is what a model is shown, and `kept` the part whose result counts."""

    seen: Box
    kept: Box


def _spans(length: int, longest: int, align: int) -> list[tuple[int, int]]:
    """Equal spans that start on multiples of `align`, so that threads get equal work."""
    step = ceil(length / ceil(length / longest) / align) * align
    return [(start, min(start + step, length)) for start in range(0, length, step)]


@lru_cache(MOST_KEPT_TILINGS)
def tiles(area: Box, height: int, width: int, margin: int, align: int = 1) -> tuple[Tile, ...]:
    """The kept parts cover the area exactly once. Each is seen with up to `margin` px around it."""
    margin = ceil(margin / align) * align
    kept = [
        Box.between(left, top, right, bottom).moved(area.x, area.y)
        for top, bottom in _spans(area.height, height, align)
        for left, right in _spans(area.width, width, align)
    ]
    return tuple(Tile(box.grown(margin).within(area), box) for box in kept)


def padded(array: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """Mirror the array at its bottom and right until it has at least this size."""
    below, beside = max(height - array.shape[0], 0), max(width - array.shape[1], 0)
    if not below and not beside:
        return array
    return cv2.copyMakeBorder(array, 0, below, 0, beside, cv2.BORDER_REFLECT_101)


def padded_to_multiple(array: NDArray[Any], multiple: int) -> NDArray[Any]:
    return padded(array, *(ceil(side / multiple) * multiple for side in array.shape[:2]))


def stitch(
    map_of: Callable[[Image], Floats],
    pixels: Image,
    *,
    size: tuple[int, int],
    margin: int,
    stride: int,
    align: int,
    snap: int = 1,
) -> Floats:
    """One map of the pixels, with a cell for every `stride` px, made tile by tile on all cores.

    `map_of` gets tiles of at most `size` (height, width) plus margins, whose sides are multiples of
    `align`. No border shows when it looks no further than `margin` px from a cell. Where the pixels allow, tiles are
    widened to multiples of `snap`.
    """
    whole = np.empty([ceil(side / stride) for side in pixels.shape[:2]], np.float32)

    def fill(tile: Tile) -> None:
        seen, kept = tile
        width = ceil(seen.width / snap) * snap
        left = max(min(seen.x, (pixels.shape[1] - width) // align * align), 0)
        seen = Box.between(left, seen.y, max(left + width, seen.right), seen.bottom)
        part = map_of(padded_to_multiple(pixels[seen.slices], align))
        cells = Box(kept.x // stride, kept.y // stride, ceil(kept.width / stride), ceil(kept.height / stride))
        whole[cells.slices] = part[cells.moved(-seen.x // stride, -seen.y // stride).slices]

    in_parallel(fill, tiles(bounds(pixels), *size, margin, align))
    return whole


def rescaled(pixels: Image, scale: float) -> Image:
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def shrunk_to(pixels: Image, longest_px: int) -> Image:
    return rescaled(pixels, min(longest_px / max(pixels.shape[:2]), 1))


def shrunk(array: NDArray[Any], factor: int) -> NDArray[Any]:
    """The mean of each whole cell of `factor` px."""
    rows, columns = (max(side // factor, 1) for side in array.shape[:2])
    array = array[: rows * factor, : columns * factor]
    # OpenCV halves with vector instructions, and takes any other factor pixel by pixel.
    while factor % 2 == 0 and array.shape[:2] == (rows * factor, columns * factor):
        factor //= 2
        array = cv2.resize(array, (columns * factor, rows * factor), interpolation=cv2.INTER_AREA)
    return (
        array
        if array.shape[:2] == (rows, columns)
        else cv2.resize(array, (columns, rows), interpolation=cv2.INTER_AREA)
    )

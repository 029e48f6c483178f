"""From a frame to the pixels that a model sees: the cloth alone, in even light, at full size."""

import cv2
import numpy as np

from pickglass.config.preprocess import Preprocess
from pickglass.runtime.geometry import Box, Floats, Image, bounds
from pickglass.runtime.images import as_grey, as_rgb
from pickglass.runtime.threads import in_parallel
from pickglass.runtime.tiling import Tile, padded_to_multiple, shrunk, tiles

# The mean grey of evened cloth. It is below mid-grey to leave room for a light pattern on a dark ground.
EVEN_LEVEL = 100
CELLS_A_WINDOW = 16


def prepare(frame: Image, box: Box, settings: Preprocess, colour: bool) -> Image:
    """The box's pixels, in RGB or grey as the model wants."""
    pixels = (as_rgb if colour else as_grey)(frame[box.slices])
    return even_light(pixels, settings.light_px) if settings.light_px else pixels


def even_light(pixels: Image, window_px: int) -> Image:
    cell = max(window_px // CELLS_A_WINDOW, 2)
    gain = EVEN_LEVEL / np.maximum(_light(as_grey(pixels), cell), 4)
    evened = np.empty(pixels.shape, np.uint8)

    def fill(tile: Tile) -> None:
        rows, columns = tile.seen.slices
        cells = gain[rows.start // cell : -(-rows.stop // cell), columns.start // cell : -(-columns.stop // cell)]
        seen_gain = cv2.resize(cells, None, fx=cell, fy=cell, interpolation=cv2.INTER_LINEAR)
        kept_gain = seen_gain[tile.kept.moved(-tile.seen.x, -tile.seen.y).slices]
        if pixels.ndim == 3:
            kept_gain = cv2.merge([kept_gain] * 3)
        cv2.multiply(pixels[tile.kept.slices], kept_gain, dst=evened[tile.kept.slices], dtype=cv2.CV_8U)

    in_parallel(fill, tiles(bounds(pixels), 256, 2048, margin=cell, align=cell))
    return evened


def _light(grey: Image, cell: int) -> Floats:
    """The light on each cell. A median leaves stains narrower than the window in the picture."""
    levels = cv2.GaussianBlur(shrunk(padded_to_multiple(grey, cell), cell), (0, 0), 1)
    median = cv2.medianBlur(levels, CELLS_A_WINDOW - 1)
    return cv2.GaussianBlur(median.astype(np.float32), (0, 0), 2, borderType=cv2.BORDER_REPLICATE)

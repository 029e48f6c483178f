"""A fully convolutional network whose first output is a heat map."""

from collections.abc import Mapping
from itertools import product
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from pickglass.config.strict import Strict
from pickglass.runtime.engine import NETWORK_FILE, as_batch, load_engine
from pickglass.runtime.geometry import Floats, Image
from pickglass.runtime.heads import Evidence, FinderHead
from pickglass.runtime.tiling import padded, stitch

# The cloth that the last few rows or columns of a frame are seen with.
EDGE_PX = 96


class HeatNetworkSettings(Strict):
    tile: PositiveInt = 512
    # How far the network looks from a pixel.
    margin: NonNegativeInt
    stride: PositiveInt = 1
    # The input's sides must be multiples of `align`, and at least `least_side`.
    align: PositiveInt
    least_side: PositiveInt = 1
    outline: float | None = None


class _Run(NamedTuple):
    """Along one axis: the pixels shown to the network, and the cells that the end of its answer fills."""

    pixels: slice
    cells: slice


class HeatNetwork(FinderHead):
    def __init__(self, settings: HeatNetworkSettings, network: bytes) -> None:
        self.settings = settings
        self.engine = load_engine(network)

    def locate(self, pixels: Image) -> Evidence:
        return Evidence(self.map_of(pixels, self.settings.stride), self.settings.stride, self.settings.outline)

    def map_of(self, pixels: Image, stride: int = 1, output: int = 0, channel: int = 0) -> Floats:
        """One channel of one of the network's outputs, which has a cell for every `stride` px."""
        settings = self.settings
        rows, columns = (ceil(side / stride) for side in pixels.shape[:2])
        least = ceil(settings.least_side / settings.align) * settings.align
        pixels = padded(pixels, least, least)
        whole = np.empty([ceil(side / stride) for side in pixels.shape[:2]], np.float32)
        for down, across in product(*(self._runs(side, stride) for side in pixels.shape[:2])):
            part = stitch(
                lambda tile: self.engine(as_batch([tile]))[output][0, channel],
                pixels[down.pixels, across.pixels],
                size=(settings.tile, settings.tile),
                margin=settings.margin,
                stride=stride,
                align=settings.align,
            )
            cells = whole[down.cells, across.cells]
            cells[:] = part[-cells.shape[0] :, -cells.shape[1] :]
        return whole[:rows, :columns]

    def _runs(self, length: int, stride: int) -> list[_Run]:
        """Mirrored padding breaks a pattern as a defect does, so what `align` leaves over gets a run of its own."""
        align = self.settings.align
        body = length // align * align
        runs = [_Run(slice(body), slice(body // stride))]
        if body < length:
            edge = min(ceil(max(EDGE_PX, self.settings.least_side) / align) * align, body)
            runs.append(_Run(slice(length - edge, None), slice(body // stride, None)))
        return runs


def load(settings: dict[str, Any], files: Mapping[str, bytes]) -> HeatNetwork:
    return HeatNetwork(HeatNetworkSettings.model_validate(settings), files[NETWORK_FILE])

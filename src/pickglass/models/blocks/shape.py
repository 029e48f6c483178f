"""The settings of a U-shaped network, and what they mean for tiling."""

from typing import Annotated

from pydantic import Field, PositiveInt

from pickglass.config.schedule import Schedule
from pickglass.runtime.heads.heat_network import HeatNetworkSettings

TILE_CELLS = 512


class UShape(Schedule):
    # The first stage's channels. Each pooling doubles them.
    width: PositiveInt = 16
    poolings: Annotated[int, Field(ge=1, le=5)] = 3
    # Each square of this many pixels a side becomes the channels of one cell: no pixel is lost, and work is saved.
    cell_px: Annotated[int, Field(ge=1, le=4)] = 2
    # The rates of the two convolutions at the bottom of the U.
    dilations: tuple[PositiveInt, PositiveInt] = (1, 4)
    crop_px: Annotated[int, Field(ge=32)] = 96

    @property
    def align(self) -> int:
        return self.cell_px << self.poolings

    @property
    def bottom_dilations(self) -> tuple[int, int]:
        return self.dilations

    def head_settings(self, further_px: int = 0, outline: float | None = None) -> HeatNetworkSettings:
        """`further_px` is the reach of any filters that follow the network."""
        # Each level has two convolutions down, two up and a pooling.
        reach = (5 + sum(self.bottom_dilations)) * self.align - 4 * self.cell_px
        return HeatNetworkSettings(
            tile=TILE_CELLS * self.cell_px, margin=reach + further_px, align=self.align, outline=outline
        )

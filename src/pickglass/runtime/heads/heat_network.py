"""A fully convolutional network whose first output is a heat map."""

from collections.abc import Mapping
from typing import Any

from pydantic import NonNegativeInt, PositiveInt

from pickglass.config.strict import Strict
from pickglass.runtime.engine import NETWORK_FILE, as_batch, load_engine
from pickglass.runtime.geometry import Floats, Image
from pickglass.runtime.heads import Evidence, FinderHead
from pickglass.runtime.tiling import stitch


class HeatNetworkSettings(Strict):
    tile: PositiveInt = 512
    # How far the network looks from a pixel.
    margin: NonNegativeInt
    stride: PositiveInt = 1
    # The input's sides must be multiples of this.
    align: PositiveInt
    outline: float | None = None


class HeatNetwork(FinderHead):
    def __init__(self, settings: HeatNetworkSettings, network: bytes) -> None:
        self.settings = settings
        self.engine = load_engine(network)

    def locate(self, pixels: Image) -> Evidence:
        tile, margin, stride, align = (getattr(self.settings, name) for name in ("tile", "margin", "stride", "align"))
        heat = stitch(self._heat_of, pixels, size=(tile, tile), margin=margin, stride=stride, align=align)
        return Evidence(heat, stride, self.settings.outline)

    def _heat_of(self, tile: Image) -> Floats:
        return self.engine(as_batch([tile]))[0][0, 0]


def load(settings: dict[str, Any], files: Mapping[str, bytes]) -> HeatNetwork:
    return HeatNetwork(HeatNetworkSettings.model_validate(settings), files[NETWORK_FILE])

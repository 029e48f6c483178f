"""Several cues on one scale. The heat is the highest of them."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import cv2
from pydantic import Field

from pickglass.config.strict import Strict
from pickglass.runtime.cues import STRIDE, Cues
from pickglass.runtime.engine import NETWORK_FILE, load_engine
from pickglass.runtime.geometry import Floats, Image
from pickglass.runtime.heads import Evidence, FinderHead
from pickglass.runtime.tiling import stitch

CueName = Literal["specks", "shades", "tints", "network"]
MARGIN_PX = 40
# The cloth's width wavers from frame to frame. Tiles of a few widths spare the engine compiling for each.
SNAP_PX = 64
TILE_PIXELS = 640_000
# A filter rings around a strong defect. Flattening its scores past the limit lets the network draw the outline.
FILTER_SLOPE_PAST_LIMIT = 0.1


class CueScale(Strict):
    """A cue's `usual` peak on good cloth becomes a heat of 0.5, and its `limit` a heat of 1."""

    usual: float
    limit: float


class TextureSettings(Strict):
    cues: dict[CueName, CueScale] = Field(min_length=1)


def cue_map(pixels: Image, map_of: Callable[[Image], Floats]) -> Floats:
    """The tiles depend on the frame alone, never on the machine, as each is judged against its own cloth."""
    height, width = pixels.shape[:2]
    tile_height = height if height <= 512 else 768
    tile_width = min(TILE_PIXELS // tile_height, max(-(-width // 2), 512))
    return stitch(
        map_of, pixels, size=(tile_height, tile_width), margin=MARGIN_PX, stride=STRIDE, align=STRIDE, snap=SNAP_PX
    )


def as_heat(name: CueName, scores: Floats, scale: CueScale) -> Floats:
    gain = 0.5 / (scale.limit - scale.usual)
    heat = cv2.addWeighted(scores, gain, scores, 0, 0.5 - gain * scale.usual)
    if name != "network" and heat.max() > 1:
        slope = FILTER_SLOPE_PAST_LIMIT
        cv2.min(heat, cv2.addWeighted(heat, slope, heat, 0, 1 - slope), dst=heat)
    return heat


class Texture(FinderHead):
    def __init__(self, settings: TextureSettings, files: Mapping[str, bytes]) -> None:
        self.scales = settings.cues
        self.network = load_engine(files[NETWORK_FILE], small=True) if "network" in self.scales else None

    def locate(self, pixels: Image) -> Evidence:
        return Evidence(cue_map(pixels, self._heat_of), STRIDE)

    def _heat_of(self, tile: Image) -> Floats:
        cues = Cues(tile, self.network)
        heat, *others = (as_heat(name, getattr(cues, name)(), scale) for name, scale in self.scales.items())
        for other in others:
            cv2.max(heat, other, dst=heat)
        return cv2.max(heat, 0, dst=heat)


def load(settings: dict[str, Any], files: Mapping[str, bytes]) -> Texture:
    return Texture(TextureSettings.model_validate(settings), files)

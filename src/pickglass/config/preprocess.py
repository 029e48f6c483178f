"""How a frame becomes the pixels that a model sees. A model's card keeps these."""

from typing import Literal

from pydantic import NonNegativeInt

from pickglass.config.strict import Strict


class Preprocess(Strict):
    # What the camera keeps in its 16-bit files. None judges by the training files.
    bits: Literal[10, 12, 14, 16] | None = None
    find_edges: bool = True
    # Each frame's selvedge is measured, within these bounds. None takes the least from the training images.
    min_selvedge_px: NonNegativeInt | None = None
    max_selvedge_px: NonNegativeInt = 128
    # Changes of brightness wider than this are taken for uneven light. 0 leaves the light alone.
    light_px: NonNegativeInt = 256

"""Labels that were drawn on a photograph as it is stored, before its EXIF rotation."""

import io
from functools import cached_property
from typing import Any

import PIL.Image
from numpy.typing import NDArray
from PIL.ExifTags import Base

from pickglass.runtime.images import FORMATS, Readable

# Each EXIF orientation that swaps the sides: after transposing, whether x and y run backwards.
_REVERSED = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


class Turn:
    """Only a quarter turn shows in a size, so only that can be told from labels drawn upright."""

    def __init__(self, image: Readable, width: int, height: int) -> None:
        self.image, self.size = image, (width, height)

    @cached_property
    def _reversed(self) -> tuple[bool, bool] | None:
        exif = PIL.Image.open(io.BytesIO(self.image.read_bytes()), formats=FORMATS).getexif()
        return _REVERSED.get(exif.get(Base.Orientation) or 1)

    def explains(self, width: int, height: int) -> bool:
        """Whether this is the image's size as stored."""
        return self._reversed is not None and (height, width) == self.size

    def point(self, x: float, y: float) -> tuple[float, float]:
        assert self._reversed
        return self.size[0] - y if self._reversed[0] else y, self.size[1] - x if self._reversed[1] else x

    def array(self, stored: NDArray[Any]) -> NDArray[Any]:
        assert self._reversed
        across, down = (-1 if backwards else 1 for backwards in self._reversed)
        return stored.T[::down, ::across]

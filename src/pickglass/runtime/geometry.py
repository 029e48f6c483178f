"""Boxes, and the array types that go with them."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

# Grey (height, width) or RGB (height, width, 3).
Image = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, mask: Mask) -> "Box":
        return cls(*cv2.boundingRect(mask.astype(np.uint8)))

    @classmethod
    def between(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        x, y = round(left), round(top)
        return cls(x, y, max(round(right) - x, 0), max(round(bottom) - y, 0))

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def moved(self, dx: int, dy: int) -> "Box":
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def grown(self, margin: int) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def scaled(self, factor: float) -> "Box":
        return Box.between(self.x * factor, self.y * factor, self.right * factor, self.bottom * factor)

    def within(self, other: "Box") -> "Box":
        """The part inside `other`. Its area is 0 where they do not meet."""
        left, top = max(self.x, other.x), max(self.y, other.y)
        return Box.between(left, top, min(self.right, other.right), min(self.bottom, other.bottom))


def bounds(array: NDArray[np.generic]) -> Box:
    return Box(0, 0, array.shape[1], array.shape[0])

"""The flips and the transposition that a network may see cloth in, to pool its answers."""

from itertools import product
from typing import NamedTuple

from pickglass.runtime.geometry import Floats, Image


class Look(NamedTuple):
    transposed: bool = False
    upside_down: bool = False
    mirrored: bool = False

    def at(self, pixels: Image) -> Image:
        flipped = pixels[:: -1 if self.upside_down else 1, :: -1 if self.mirrored else 1]
        return flipped.swapaxes(0, 1) if self.transposed else flipped

    def back(self, corners: Floats) -> Floats:
        """Rows of left, top, right and bottom, as shares of the image, from this look to the plain one."""
        corners = corners[:, [1, 0, 3, 2] if self.transposed else [0, 1, 2, 3]]
        for axis, flipped in enumerate((self.mirrored, self.upside_down)):
            if flipped:
                corners[:, [axis, axis + 2]] = 1 - corners[:, [axis + 2, axis]]
        return corners


def looks_of(count: int, *, flips: bool, transposes: bool) -> tuple[Look, ...]:
    """The first few of those that training saw. The second is a half turn."""
    every = (Look(turned, down, down != across) for turned, across, down in product((False, True), repeat=3))
    seen = [look for look in every if (transposes or not look.transposed) and (flips or not any(look[1:]))]
    return tuple(seen[:count])

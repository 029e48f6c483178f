"""The augmented copies that Roboflow exports of one photograph."""

import cv2
import numpy as np

from pickglass.runtime.geometry import Box, Image, bounds
from pickglass.runtime.images import as_grey

# It names each copy with this and a hash.
EXPORTED_COPY = ".rf."
# In grey levels, for the ringing of JPEG.
FILL_TOLERANCE = 6
BLUR_PX = 4
# A turn of 45° leaves this share of a square's side.
LEAST_KEPT = 0.7


def inside_the_fill(pixels: Image) -> Box:
    """Turning a copy fills its four corners with one dark shade, which would be learned as good cloth."""
    grey, whole = as_grey(pixels), bounds(pixels)
    corners = [(x, y) for x in (0, whole.right - 1) for y in (0, whole.bottom - 1)]
    brightest = max(int(grey[y, x]) for x, y in corners) + FILL_TOLERANCE
    if brightest > np.median(grey[::4, ::4]) / 2:
        return whole
    _, regions = cv2.connectedComponents((grey <= brightest).view(np.uint8))
    rows, columns = np.nonzero(np.isin(regions, [regions[y, x] for x, y in corners]))
    kept = np.maximum(np.abs(2 * rows / whole.height - 1), np.abs(2 * columns / whole.width - 1)).min()
    # Dark background beside the cloth runs the whole way down, and is for the search of edges to find.
    if kept < LEAST_KEPT or any((side <= brightest).all() for side in (grey[:, 0], grey[:, -1])):
        return whole
    across, down = (round((1 - kept) * side / 2) + BLUR_PX for side in (whole.width, whole.height))
    return Box.between(across, down, whole.right - across, whole.bottom - down)

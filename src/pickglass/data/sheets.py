"""Contact sheets: many small pictures with their captions, to look at."""

from collections.abc import Sequence

import cv2
import numpy as np

from pickglass.data.examples import Example
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import as_rgb

CAPTION_PX, GAP_PX = 18, 4
MASK_COLOUR, BOX_COLOUR = (255, 190, 0), (0, 190, 255)


def with_labels(example: Example) -> Image:
    picture = as_rgb(example.pixels).copy()
    if example.mask is not None and not example.rough:
        outlines, _ = cv2.findContours(example.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(picture, outlines, -1, MASK_COLOUR)
    for region in example.regions:
        cv2.rectangle(picture, region.box.grown(3), BOX_COLOUR)
    return picture


def contact_sheet(pictures: Sequence[tuple[str, Image]], columns: int) -> Image:
    """Captioned pictures in a grid, each at its own size."""
    height = max(picture.shape[0] for _, picture in pictures) + CAPTION_PX + GAP_PX
    width = max(picture.shape[1] for _, picture in pictures) + GAP_PX
    columns = min(columns, len(pictures))
    sheet = np.full((-(-len(pictures) // columns) * height, columns * width, 3), 255, np.uint8)
    for index, (caption, picture) in enumerate(pictures):
        top, left = index // columns * height, index % columns * width
        cell = sheet[top : top + height, left : left + width - GAP_PX]
        cv2.putText(cell, caption, (0, 13), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (40, 40, 40), 1, cv2.LINE_AA)
        cell[CAPTION_PX : CAPTION_PX + picture.shape[0], : picture.shape[1]] = as_rgb(picture)
    return sheet

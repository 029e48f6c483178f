"""Masks from files and from boxes, and boxes from masks."""

import io
from collections.abc import Iterable

import cv2
import numpy as np
import PIL.Image

from pickglass.data.manifest import Region
from pickglass.runtime.defects import JOIN_PX, joined_regions
from pickglass.runtime.geometry import Box, Mask
from pickglass.runtime.images import Readable, decode_image, read_content

# A mask whose values stay below this numbers its classes. Any other may be anti-aliased.
MOST_CLASS_NUMBERS = 32


def read_mask(path: Readable) -> Mask:
    image = decode_image(content := read_content(path), str(path))
    strength = image.max(axis=2) if image.ndim == 3 else image
    layer = PIL.Image.open(io.BytesIO(content))
    # Painted on a clear layer, whose hidden colour may be any.
    if layer.has_transparency_data and np.median(alpha := np.asarray(layer.convert("RGBA"))[..., 3]) == 0:
        strength = alpha
    peak = int(strength.max())
    return strength > (0 if peak < MOST_CLASS_NUMBERS else peak // 2)


def mask_of(regions: Iterable[Region], height: int, width: int) -> Mask:
    """Polygons as drawn. A box stands in as a rough mask."""
    mask = np.zeros((height, width), np.uint8)
    for region in regions:
        if region.polygon:
            cv2.fillPoly(mask, [np.round(region.polygon).astype(np.int32)], 1)
        else:
            mask[region.box.slices] = 1
    return mask.view(np.bool_)


def regions_of(mask: Mask, label: str) -> list[Region]:
    numbers, reaches = joined_regions(mask, JOIN_PX)
    return [
        Region(Box.around(mask[box.slices] & (numbers[box.slices] == number)).moved(box.x, box.y), label)
        for number, box in enumerate(reaches, 1)
    ]

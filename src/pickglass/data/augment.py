"""Seeded, augmented crops for training. One warp moves the pixels, the mask and the boxes together."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.config.line import Augment
from pickglass.data.examples import Example
from pickglass.data.manifest import Region
from pickglass.data.masks import regions_of
from pickglass.data.planting import with_defects
from pickglass.runtime.geometry import Box, Image, bounds

# A box that keeps less of its area in the crop no longer shows its defect.
LEAST_VISIBLE = 0.25


def augmented(
    example: Example,
    recipe: Augment,
    rng: np.random.Generator,
    size: tuple[int, int],
    *,
    around: Box | None = None,
    scale: float = 1,
) -> Example:
    """A random crop of `size` (height, width) that holds part of `around`. `scale` enlarges the cloth.

    A crop with no defect gains a synthetic one by the recipe's chance. What lies past the image is mirrored
    cloth, labels included.
    """
    zoom = scale * rng.uniform(*recipe.zoom)
    centre = _centre(bounds(example.pixels), size[1] / zoom, size[0] / zoom, around, rng)
    matrix = cv2.getRotationMatrix2D((0, 0), rng.uniform(-1, 1) * recipe.rotate_degrees, zoom)
    if recipe.flip:
        matrix *= rng.choice([-1, 1], (2, 1))
    matrix[:, 2] = (np.array(size[::-1]) - 1) / 2 - matrix[:, :2] @ centre
    # Whole-pixel shifts leave an unrotated weave as sharp as the camera saw it.
    matrix[:, 2] = matrix[:, 2].round()
    crop = replace(example, pixels=_relit(_warp(example.pixels, matrix, size, cv2.INTER_CUBIC), recipe, rng))
    if example.mask is None:
        return crop
    mask = _warp(example.mask.view(np.uint8), matrix, size, cv2.INTER_NEAREST).view(np.bool_)
    crop = replace(crop, mask=mask, regions=_moved_regions(example, matrix, size))
    if not example.rough and len({region.label for region in example.regions}) == 1:
        # A mask gives tighter boxes than turned corners do, and covers mirrored defects too.
        crop = replace(crop, regions=tuple(regions_of(mask, example.regions[0].label)))
    return with_defects(crop, rng) if rng.random() < recipe.plant_defects and not mask.any() else crop


def _centre(image: Box, width: float, height: float, around: Box | None, rng: np.random.Generator) -> list[float]:
    centre = []
    for axis, (whole, part) in enumerate([(image.width, width), (image.height, height)]):
        low, high = min(part, whole) / 2, whole - min(part, whole) / 2
        if around:
            point = around[axis] + rng.random() * around[axis + 2]
            centre.append(float(np.clip(point + rng.uniform(-0.4, 0.4) * part, low, high)) - 0.5)
        else:
            centre.append(rng.uniform(low, high) - 0.5)
    return centre


def _warp(array: Image, matrix: NDArray[np.float64], size: tuple[int, int], interpolation: int) -> Image:
    return cv2.warpAffine(array, matrix, size[::-1], flags=interpolation, borderMode=cv2.BORDER_REFLECT_101)


def _relit(pixels: Image, recipe: Augment, rng: np.random.Generator) -> Image:
    level = float(pixels.mean())
    contrast = 1 + rng.uniform(-1, 1) * recipe.contrast
    noise = rng.standard_normal(pixels.shape, np.float32) * np.float32(rng.uniform(0, recipe.noise))
    return cv2.addWeighted(pixels, contrast, noise, 1, level * (1 - contrast), dtype=cv2.CV_8U)


def _moved_regions(example: Example, matrix: NDArray[np.float64], size: tuple[int, int]) -> tuple[Region, ...]:
    moved = []
    for box, label, _ in example.regions:
        corners = np.array([(x, y) for x in (box.x, box.right) for y in (box.y, box.bottom)]) - 0.5
        corners = corners @ matrix[:, :2].T + matrix[:, 2] + 0.5
        whole = Box.between(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())
        visible = whole.within(Box(0, 0, size[1], size[0]))
        if visible.area >= max(LEAST_VISIBLE * min(whole.area, size[0] * size[1] / 4), 1):
            moved.append(Region(visible, label))
    return tuple(moved)

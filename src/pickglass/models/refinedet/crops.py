"""Training batches: crops at the network's scale, most of them around a defect of an evenly drawn class."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pickglass.data.augment import augmented
from pickglass.data.copies import EXPORTED_COPY
from pickglass.data.examples import Example
from pickglass.data.manifest import Region, Sample
from pickglass.data.masks import mask_of
from pickglass.errors import PickglassError
from pickglass.models.family import Job
from pickglass.models.refinedet import Settings
from pickglass.runtime.engine import as_batch
from pickglass.runtime.geometry import Box, bounds
from pickglass.runtime.heads.box_network import ALIGN
from pickglass.runtime.tiling import rescaled

AROUND_DEFECTS = 0.85
# `scale: boxes` shrinks the cloth until the median box, or the smallest twentieth, comes down to this side.
TYPICAL_BOX_PX, SMALL_BOX_PX = 64, 6
# A class keeps to one direction when its median box is this many times longer one way.
DIRECTED_ASPECT = 2
SMALLEST_CROP = 64
TIGHTNESS_POWER, LEAST_COPY_WEIGHT = 6, 0.05


class Crops:
    def __init__(self, job: Job, settings: Settings) -> None:
        self.examples, self.settings = job.train, settings
        # Synthetic defects are not of the labelled classes.
        self.recipe = job.augment.model_copy(update={"plant_defects": 0})
        # The box around a turned box is looser than the defect, most of all for a long, thin one.
        self.upright_recipe = self.recipe.model_copy(update={"rotate_degrees": 0})
        self.boxes: dict[str, list[tuple[int, Box]]] = defaultdict(list)
        shapes = []
        for index, example in enumerate(job.train):
            shapes.append(example.pixels.shape[:2])
            for region in example.regions:
                self.boxes[region.label].append((index, region.box))
        if not self.boxes:
            raise PickglassError("refinedet has nothing to learn from: no labelled defect lies on the cloth")
        self.classes = sorted(self.boxes)
        weights = _copy_weights(job.train.samples)
        self.weights = {label: weights[[index for index, _ in boxes]] for label, boxes in self.boxes.items()}
        self.frame_shape: NDArray[np.float64] = np.median(shapes, axis=0)
        sizes = [np.array([box[2:] for _, box in boxes]) for boxes in self.boxes.values()]
        self.scale = self._scale(np.concatenate(sizes))
        leanings = [abs(np.median(np.log(size[:, 0] / size[:, 1]))) for size in sizes]
        self.transposes = settings.transpose and max(leanings) < np.log(DIRECTED_ASPECT)

    def _scale(self, sizes: NDArray[np.int64]) -> float:
        if self.settings.scale == "crop":
            return self.settings.crop / float(self.frame_shape.min())
        if self.settings.scale == "boxes":
            small, typical = np.percentile(np.sqrt(sizes.prod(axis=1)), [5, 50]).tolist()
            return round(min(max(TYPICAL_BOX_PX / typical, SMALL_BOX_PX / small), 1), 2)
        return self.settings.scale

    def batch(self, rng: np.random.Generator) -> list[NDArray[Any]]:
        """Pixels, the pixels of defects that have no box, and each box's image, corners and class."""
        scale = self.scale * self.settings.scale_jitter ** rng.uniform(-1, 1)
        # A crop larger than the frames would be filled with mirrored cloth.
        height, width = (np.round(self.frame_shape * scale) // ALIGN * ALIGN).clip(SMALLEST_CROP, self.settings.crop)
        crops = [self._crop(rng, (int(height), int(width)), scale) for _ in range(self.settings.batch)]
        pixels = as_batch([crop.pixels for crop in crops])
        unlabelled = np.stack([_unlabelled(crop) for crop in crops])
        rows = [
            (image, box.x, box.y, box.right, box.bottom, self.classes.index(label))
            for image, crop in enumerate(crops)
            for box, label, _ in crop.regions
        ]
        table = np.array(rows, np.int64).reshape(-1, 6)
        corners = table[:, 1:5].astype(np.float32)
        if self.transposes and rng.random() < 0.5:
            pixels, unlabelled, corners = pixels.swapaxes(2, 3), unlabelled.swapaxes(1, 2), corners[:, [1, 0, 3, 2]]
        return [pixels, unlabelled, table[:, 0], corners, table[:, 5]]

    def _crop(self, rng: np.random.Generator, size: tuple[int, int], scale: float) -> Example:
        if rng.random() < AROUND_DEFECTS:
            label = self.classes[rng.integers(len(self.classes))]
            weights = self.weights[label]
            index, box = self.boxes[label][rng.choice(len(weights), p=weights / weights.sum())]
            example = self.examples[index]
        else:
            example = self.examples[int(rng.integers(len(self.examples)))]
            box = bounds(example.pixels)
        # Only the cloth within reach is rescaled, as a frame may be very large.
        point = Box(box.x + int(rng.integers(box.width)), box.y + int(rng.integers(box.height)), 1, 1)
        near = point.grown(round(1.2 * max(size) / scale)).within(bounds(example.pixels))
        around = point.moved(-near.x, -near.y).scaled(scale)
        recipe = self.upright_recipe if example.rough else self.recipe
        return augmented(_at_scale(example.cropped(near), scale), recipe, rng, size, around=around)


def _copy_weights(samples: Sequence[Sample]) -> NDArray[np.float64]:
    """How often to draw each image. Of a labelling tool's turned copies, the one with the tightest boxes leads."""
    copies = defaultdict(list)
    for index, sample in enumerate(samples):
        photograph, labels = sample.path.split(EXPORTED_COPY)[0], sorted(region.label for region in sample.regions)
        copies[photograph, *labels].append((index, sum(region.box.area for region in sample.regions) + 1))
    weights = np.ones(len(samples))
    for group in copies.values():
        indices, areas = np.array(group).T
        tightness = np.maximum((areas.min() / areas) ** TIGHTNESS_POWER, LEAST_COPY_WEIGHT)
        weights[indices] = tightness / tightness.mean()
    return weights


def _at_scale(example: Example, scale: float) -> Example:
    """The example as the head would rescale it, which blurs a fine weave where a warp would alias it."""
    assert example.mask is not None
    boxes = [(region.box.scaled(scale), region.label) for region in example.regions]
    regions = [Region(Box(box.x, box.y, max(box.width, 1), max(box.height, 1)), label) for box, label in boxes]
    pixels = rescaled(example.pixels, scale)
    mask = mask_of(regions, *pixels.shape[:2]) if example.rough else rescaled(example.mask * np.uint8(255), scale) > 0
    return replace(example, pixels=pixels, mask=mask, regions=tuple(regions))


def _unlabelled(crop: Example) -> NDArray[np.bool_]:
    """Mirrored defects, and those that the crop cut to a sliver."""
    assert crop.mask is not None
    return crop.mask & ~mask_of(crop.regions, *crop.mask.shape)

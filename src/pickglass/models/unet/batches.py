"""Crops with their masks. A few labelled images go further when their defects are pasted elsewhere."""

import cv2
import numpy as np

from pickglass.data.augment import augmented
from pickglass.data.examples import Example
from pickglass.models.blocks.corruption import blended, with_patch
from pickglass.models.blocks.crops import any_of, crop_size, labelled
from pickglass.models.family import Job
from pickglass.models.unet import Settings
from pickglass.runtime.engine import as_batch
from pickglass.runtime.geometry import Floats, bounds


class Batches:
    def __init__(self, job: Job, settings: Settings) -> None:
        self.job, self.settings = job, settings
        self.labelled = labelled(job.train)
        self.size = crop_size(job.train, settings)

    def __call__(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        crops = [self._crop(rng) for _ in range(self.settings.batch)]
        masks = np.array([crop.mask for crop in crops], np.float32)
        return as_batch([crop.pixels for crop in crops]), masks[:, None]

    def _crop(self, rng: np.random.Generator) -> Example:
        if rng.random() < self.settings.around_defects:
            crop = self._around_defect(rng)
        else:
            crop = augmented(any_of(self.job.train, rng), self.job.augment, rng, self.size)
        if rng.random() < self.settings.pasted:
            crop = _with_defect_of(self._around_defect(rng, scale=rng.uniform(0.7, 1.4)), crop, rng)
        return with_patch(crop, rng) if rng.random() < self.settings.patches else crop

    def _around_defect(self, rng: np.random.Generator, scale: float = 1) -> Example:
        example = any_of(self.labelled, rng)
        # A mask may be empty, or mark only what lies beyond the cloth.
        around = example.regions[int(rng.integers(len(example.regions)))].box if example.regions else None
        return augmented(example, self.job.augment, rng, self.size, around=around, scale=scale)


def _with_defect_of(donor: Example, crop: Example, rng: np.random.Generator) -> Example:
    assert donor.mask is not None
    if donor.rough:
        # A box brings good cloth along, and its seam would be the easiest thing to learn.
        return crop
    paint, cover = donor.pixels.astype(np.float32), cv2.GaussianBlur(donor.mask.astype(np.float32), (3, 3), 0)
    if cover.shape[0] == cover.shape[1] and rng.random() < 0.5:
        paint, cover = paint.swapaxes(0, 1), cover.T
    return blended(crop, bounds(crop.pixels), paint * np.float32(rng.uniform(0.85, 1.15)), cover)

"""The crops that the network cue learns from. They are made once, as making them costs more than a step."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.config.line import Augment
from pickglass.data.augment import augmented
from pickglass.data.examples import Example, Examples
from pickglass.data.synthetic.defects import WOVEN_KINDS, plant
from pickglass.data.synthetic.shapes import log_uniform, to_image
from pickglass.data.synthetic.weaves import any_weave, break_rhythm, unsteady
from pickglass.models.texture import Settings
from pickglass.runtime.cues import STRIDE, as_cells
from pickglass.runtime.geometry import Box, Image, Mask
from pickglass.runtime.images import as_grey
from pickglass.runtime.prepare import EVEN_LEVEL
from pickglass.runtime.specks import LEAST_NOISE, centred, speck_filter, without_rim
from pickglass.runtime.tiling import shrunk
from pickglass.sampling import evenly

CROP_PX, RIM_PX = 96, 8
CROPS_A_PIECE = 3
MOST_IMAGES = 200
BOLDEST = 2.5
KINDS = (*WOVEN_KINDS, "knot", "misweave", "misweave")
BROKEN_RHYTHM = 0.15
# The line's own cloth, turned and stretched until it is another weave.
DISGUISE = Augment(zoom=(0.7, 1.8), rotate_degrees=40, noise=3, contrast=0.4, plant_defects=0)


@dataclass(frozen=True)
class Lessons:
    cells: NDArray[np.uint8]
    cover: NDArray[np.float32]

    def batch(self, rng: np.random.Generator, size: int) -> list[NDArray[Any]]:
        chosen = rng.integers(len(self.cells), size=size)
        return [self.cells[chosen], self.cover[chosen]]


def make_lessons(examples: Examples, recipe: Augment, settings: Settings, count: int, seed: tuple[int, int]) -> Lessons:
    rng, cells, covers = np.random.default_rng(seed), [], []
    examples = evenly(examples, MOST_IMAGES)
    recipe = recipe.model_copy(update={"plant_defects": 0})
    inner, inner_half = (np.s_[rim:-rim, rim:-rim] for rim in (RIM_PX, RIM_PX // STRIDE))
    for _ in range(-(-count // CROPS_A_PIECE)):
        piece, marked = _piece(examples, recipe, settings, rng)
        # A tile is far larger than its defects, so its filter is that of clean cloth.
        weights = speck_filter(detail := centred(cv2.pyrDown(as_grey(piece))))
        weights /= max(float(np.abs(cv2.filter2D(detail, -1, weights)[inner_half]).mean()), LEAST_NOISE)
        for _ in range(CROPS_A_PIECE):
            pixels, mask = piece.copy(), marked.copy()
            _spoil(pixels, mask, settings.faintest, rng)
            specks = cv2.filter2D(centred(cv2.pyrDown(grey := as_grey(pixels))), -1, weights)[inner_half]
            cells.append(as_cells(pixels[inner], grey[inner], without_rim(specks)))
            covers.append(shrunk(mask[inner].astype(np.float32), STRIDE))
    return Lessons(np.array(cells), np.array(covers)[:, None])


def _piece(examples: Examples, recipe: Augment, settings: Settings, rng: np.random.Generator) -> tuple[Image, Mask]:
    size, is_other = CROP_PX + 2 * RIM_PX, rng.random() < (settings.other_weaves or 0)
    example = examples[int(rng.integers(len(examples)))]
    if is_other and rng.random() < 0.6:
        weave = unsteady(any_weave(size, rng), rng)
        if example.pixels.ndim == 3:
            weave = to_image(weave[..., None] + example.pixels[::16, ::16].mean(axis=(0, 1)) - EVEN_LEVEL)
        return weave, np.zeros((size, size), np.bool_)
    crop = augmented(example, DISGUISE if is_other else recipe, rng, (size, size), around=_focus(example, rng))
    assert crop.mask is not None
    return crop.pixels if crop.regions else unsteady(crop.pixels, rng), crop.mask


def _focus(example: Example, rng: np.random.Generator) -> Box | None:
    """Labelled defects and the cloth beside a selvedge are rare, and both have something to teach."""
    if example.regions and rng.random() < 0.4:
        return example.regions[rng.integers(len(example.regions))].box
    height, width = example.pixels.shape[:2]
    return Box(int(rng.choice([0, width - 1])), 0, 1, height) if rng.random() < 0.12 else None


def _spoil(pixels: Image, mask: Mask, faintest: float, rng: np.random.Generator) -> None:
    if rng.random() < BROKEN_RHYTHM and not mask.any():
        mask |= break_rhythm(pixels, rng)
        return
    for _ in range(rng.choice([0, 1, 1, 2])):
        planted = plant(pixels, KINDS[rng.integers(len(KINDS))], rng, strength=log_uniform(rng, faintest, BOLDEST))
        mask[planted.box.slices] |= planted.mask

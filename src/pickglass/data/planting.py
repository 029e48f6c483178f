"""Synthetic defects in real cloth, with the labels kept in step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from pickglass.config.preprocess import Preprocess
from pickglass.data.examples import Example
from pickglass.data.manifest import Region
from pickglass.data.synthetic.defects import WOVEN_KINDS, plant
from pickglass.runtime.geometry import Box, bounds
from pickglass.runtime.tiling import tiles

FAINT_TO_PLAIN = (0.3, 1.1)
PLAIN = (0.8, 1.2)
# Each planted defect gets cloth of about this size to itself.
PLOT_PX = 400
CLEARANCE_PX = 24


def with_defects(
    example: Example,
    rng: np.random.Generator,
    plots: Sequence[Box] | None = None,
    strengths: tuple[float, float] = FAINT_TO_PLAIN,
    kinds: Sequence[str] = WOVEN_KINDS,
) -> Example:
    """A copy with one defect in each plot, or one anywhere."""
    assert example.mask is not None
    pixels, mask, regions = example.pixels.copy(), example.mask.copy(), list(example.regions)
    for plot in plots or [bounds(pixels)]:
        kind = kinds[int(rng.integers(len(kinds)))]
        planted = plant(pixels, kind, rng, strength=rng.uniform(*strengths), within=plot)
        mask[planted.box.slices] |= planted.mask
        regions.append(Region(planted.box, kind))
    label = regions[0].label if example.good else example.label
    return replace(example, pixels=pixels, mask=mask, regions=tuple(regions), label=label)


def planted_set(
    frames: Sequence[Example], preprocess: Preprocess, seed: int, count: int, strengths: tuple[float, float]
) -> Iterator[Example]:
    """Copies of the frames with about `count` defects in all. The same seed plants the same ones."""
    rng = np.random.default_rng(seed)
    planted = 0
    for turn in range(count):
        frame = frames[turn % len(frames)]
        plots = []
        for band in frame.cloth(preprocess).bands:
            plots += [tile.kept for tile in tiles(band, PLOT_PX, PLOT_PX, margin=0)]
        plots = [plot.grown(-min(CLEARANCE_PX, min(plot.width, plot.height) // 8)) for plot in plots]
        # Spread them over the frames, and over a large frame's whole area.
        wanted = min(len(plots), max(ceil(count / len(frames)), 8))
        chosen = [plots[index] for index in rng.permutation(len(plots))[:wanted]]
        yield replace(with_defects(frame, rng, chosen, strengths), name=f"{frame.name} (planted {turn + 1})")
        if (planted := planted + wanted) >= count:
            return

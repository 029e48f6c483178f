"""Synthetic defects in real cloth, with the labels kept in step."""

from collections.abc import Callable, Iterator, Sequence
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
) -> Example:
    """A copy with one defect in each plot, or one anywhere."""
    assert example.mask is not None
    pixels, mask, regions = example.pixels.copy(), example.mask.copy(), list(example.regions)
    for plot in plots or [bounds(pixels)]:
        kind = WOVEN_KINDS[int(rng.integers(len(WOVEN_KINDS)))]
        planted = plant(pixels, kind, rng, strength=rng.uniform(*strengths), within=plot)
        mask[planted.box.slices] |= planted.mask
        regions.append(Region(planted.box, kind))
    label = regions[0].label if example.good else example.label
    return replace(example, pixels=pixels, mask=mask, regions=tuple(regions), label=label)


def planted_copies(
    frames: Sequence[Example],
    plots_of: Callable[[Example], Sequence[Box]],
    rng: np.random.Generator,
    count: int,
    strengths: tuple[float, float] = FAINT_TO_PLAIN,
) -> Iterator[Example]:
    """The frames in turn, with a defect in each plot, until there are `count` or a few more."""
    planted = 0
    for turn in range(count):
        plots = plots_of(frame := frames[turn % len(frames)])
        yield replace(with_defects(frame, rng, plots, strengths), name=f"{frame.name} (planted {turn + 1})")
        if (planted := planted + len(plots)) >= count:
            return


def planted_set(
    frames: Sequence[Example], preprocess: Preprocess, seed: int, count: int, strengths: tuple[float, float]
) -> Iterator[Example]:
    """Defects spread over whole frames' cloth. The same seed plants the same ones."""
    rng = np.random.default_rng(seed)

    def plots_of(frame: Example) -> list[Box]:
        bands = frame.cloth(preprocess).bands
        plots = [tile.kept for band in bands for tile in tiles(band, PLOT_PX, PLOT_PX, margin=0)]
        chosen = [plots[index] for index in rng.permutation(len(plots))[: max(ceil(count / len(frames)), 8)]]
        return [plot.grown(-min(CLEARANCE_PX, min(plot.width, plot.height) // 8)) for plot in chosen]

    return planted_copies(frames, plots_of, rng, count, strengths)

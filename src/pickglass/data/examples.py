"""Images in memory with their labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import overload

import numpy as np

from pickglass.config.preprocess import Preprocess
from pickglass.data.copies import EXPORTED_COPY, inside_the_fill
from pickglass.data.manifest import Region, Sample
from pickglass.data.masks import mask_of, read_mask, regions_of
from pickglass.data.orientation import Turn
from pickglass.errors import PickglassError
from pickglass.runtime.cloth import Cloth, find_cloth
from pickglass.runtime.depth import Depth
from pickglass.runtime.geometry import Box, Image, Mask
from pickglass.runtime.images import Readable, as_grey, read_image
from pickglass.runtime.prepare import prepare
from pickglass.runtime.result import GOOD

CACHE_BYTES = 600 << 20


@dataclass(frozen=True)
class Example:
    """Its arrays may be shared with a cache, so copy them before painting on them."""

    name: str
    pixels: Image
    label: str
    # True on defects. None for a defective image whose defects were not marked.
    mask: Mask | None
    regions: tuple[Region, ...] = ()
    # The mask is only boxes.
    rough: bool = False

    @property
    def good(self) -> bool:
        return self.label == GOOD

    def cropped(self, box: Box) -> "Example":
        inside = [(region.box.within(box), region.label) for region in self.regions]
        return replace(
            self,
            pixels=self.pixels[box.slices],
            mask=None if self.mask is None else self.mask[box.slices],
            regions=tuple(Region(part.moved(-box.x, -box.y), label) for part, label in inside if part.area),
        )

    def prepared(self, cloth: Cloth, settings: Preprocess, colour: bool) -> "Example":
        return replace(self.cropped(cloth.core), pixels=prepare(self.pixels, cloth.core, settings, colour))

    def cloth(self, settings: Preprocess) -> Cloth:
        if cloth := find_cloth(as_grey(self.pixels), settings):
            return cloth
        raise PickglassError(f"{self.name} shows no cloth")


def load_example(root: Readable, sample: Sample, depth: Depth | None = None) -> Example:
    pixels = read_image(root / sample.path, depth)
    height, width = pixels.shape[:2]
    mask, regions = mask_of(sample.regions, height, width), list(sample.regions)
    if sample.masks:
        mask = np.zeros_like(mask)
        for name in sample.masks:
            drawn = read_mask(root / name)
            if drawn.shape != mask.shape:
                if not (turn := Turn(root / sample.path, width, height)).explains(*drawn.shape[::-1]):
                    size = f"{drawn.shape[1]}×{drawn.shape[0]}"
                    raise PickglassError(f"{root / name} is {size}, but its image is {width}×{height}")
                drawn = turn.array(drawn)
            mask |= drawn
        regions = regions or regions_of(mask, sample.label)
    rough = not sample.masks and not all(region.polygon for region in regions)
    example = Example(sample.path, pixels, sample.label, mask if sample.located else None, tuple(regions), rough)
    return example.cropped(inside_the_fill(pixels)) if EXPORTED_COPY in sample.path else example


class Examples(Sequence[Example]):
    """Examples that load on demand. The first few hundred megabytes stay in memory."""

    def __init__(self, samples: Sequence[Sample], load: Callable[[Sample], Example], keep: bool = True) -> None:
        self.samples = samples
        self._load = load
        self._keep = keep
        self._kept: dict[int, Example] = {}
        self._room = CACHE_BYTES if keep else 0

    def where(self, wanted: Callable[[Sample], bool]) -> "Examples":
        return Examples([sample for sample in self.samples if wanted(sample)], self._load, self._keep)

    def __len__(self) -> int:
        return len(self.samples)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> "Examples": ...
    def __getitem__(self, index: int | slice) -> "Example | Examples":
        if isinstance(index, slice):
            return Examples(self.samples[index], self._load, self._keep)
        if example := self._kept.get(index):
            return example
        example = self._load(self.samples[index])
        if self._room > 0:
            self._room -= 2 * example.pixels.nbytes
            self._kept[index] = example
        return example

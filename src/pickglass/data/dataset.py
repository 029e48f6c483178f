"""A line's images, as raw frames for the runtime and as prepared pixels for training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import median

from pickglass.config.preprocess import Preprocess
from pickglass.data.examples import Example, Examples, load_example
from pickglass.data.manifest import Manifest, Sample, SplitName
from pickglass.runtime.cloth import Cloth
from pickglass.runtime.depth import Depth
from pickglass.runtime.images import Readable, decode_stored, read_content, read_image
from pickglass.sampling import evenly

MOST_MEASURED = 24
# A selvedge can look like the body in some frames, but its width hardly changes along a style.
LEAST_OF_USUAL_SELVEDGE = 0.85


def with_measured_selvedge(settings: Preprocess, root: Readable, manifest: Manifest) -> Preprocess:
    if settings.min_selvedge_px is not None:
        return settings
    samples, widths = manifest.split("train"), []
    for sample in evenly(samples, MOST_MEASURED):
        frame = load_example(root, sample)
        body, whole = (frame.cloth(settings.model_copy(update=bare)).box for bare in ({}, {"max_selvedge_px": 0}))
        widths += [body.x - whole.x, whole.right - body.right]
    usual = median([width for width in widths if width > 0] or [0])
    return settings.model_copy(update={"min_selvedge_px": int(LEAST_OF_USUAL_SELVEDGE * usual)})


@dataclass(frozen=True)
class Dataset:
    root: Readable
    manifest: Manifest
    preprocess: Preprocess
    # The cloth's bounds by image, where they are already known.
    cloths: Mapping[str, Cloth] = field(default_factory=dict)

    @cached_property
    def colour(self) -> bool:
        samples = self.manifest.split("train")
        return any(read_image(self.root / sample.path).ndim == 3 for sample in evenly(samples, 4))

    @cached_property
    def depth(self) -> Depth:
        if self.preprocess.bits:
            return Depth(bits=self.preprocess.bits)
        # The floor's regions are always kept in 8 bits, so they say nothing of the camera.
        samples = [sample for sample in self.manifest.split("train") if not sample.from_floor]
        paths = (self.root / sample.path for sample in evenly(samples, MOST_MEASURED))
        return Depth.of(decode_stored(read_content(path), str(path)) for path in paths)

    def cloth_of(self, frame: Example) -> Cloth:
        return self.cloths.get(frame.name) or frame.cloth(self.preprocess)

    def frames(self, split: SplitName) -> Examples:
        return Examples(self.manifest.split(split), partial(load_example, self.root, depth=self.depth), keep=False)

    def prepared(self, split: SplitName) -> Examples:
        def load(sample: Sample) -> Example:
            frame = load_example(self.root, sample, self.depth)
            return frame.prepared(self.cloth_of(frame), self.preprocess, self.colour)

        return Examples(self.manifest.split(split), load)

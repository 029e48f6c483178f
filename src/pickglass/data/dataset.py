"""A line's images, as raw frames for the runtime and as prepared pixels for training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from pickglass.config.preprocess import Preprocess
from pickglass.data.examples import Example, Examples, load_example
from pickglass.data.manifest import Manifest, Sample, SplitName
from pickglass.runtime.cloth import Cloth
from pickglass.runtime.images import read_image


@dataclass(frozen=True)
class Dataset:
    root: Path
    manifest: Manifest
    preprocess: Preprocess
    # The cloth's bounds by image, where they are already known.
    cloths: Mapping[str, Cloth] = field(default_factory=dict)

    @cached_property
    def colour(self) -> bool:
        samples = self.manifest.split("train")
        return any(read_image(self.root / sample.path).ndim == 3 for sample in samples[:: len(samples) // 4 + 1])

    def cloth_of(self, frame: Example) -> Cloth:
        return self.cloths.get(frame.name) or frame.cloth(self.preprocess)

    def frames(self, split: SplitName) -> Examples:
        return Examples(self.manifest.split(split), partial(load_example, self.root), keep=False)

    def prepared(self, split: SplitName) -> Examples:
        def load(sample: Sample) -> Example:
            frame = load_example(self.root, sample)
            return frame.prepared(self.cloth_of(frame), self.preprocess, self.colour)

        return Examples(self.manifest.split(split), load)

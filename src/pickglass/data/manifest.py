"""The one description of a line's images, whatever layout they came in."""

from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from pickglass.runtime.geometry import Box
from pickglass.runtime.result import GOOD

SplitName = Literal["train", "validation", "test"]
# The class of a defect that has no other.
DEFECT = "defect"
# The folder of a line that holds the regions which operators reviewed, already split by roll.
FLOOR = "floor"


class Region(NamedTuple):
    """One labelled defect."""

    box: Box
    label: str
    polygon: tuple[tuple[float, float], ...] = ()


class Sample(BaseModel):
    # Relative to the line's folder, as are the masks.
    path: str
    label: str
    # None until assigned, unless the layout gives it.
    split: SplitName | None = None
    # Shared by the copies and tiles of one photograph.
    source: str
    # The hash of the decoded pixels.
    digest: str = ""
    masks: list[str] = []
    regions: list[Region] = []
    # Why the image or its labels cannot be read.
    problem: str | None = None

    @property
    def from_floor(self) -> bool:
        return self.path.startswith(f"{FLOOR}/")

    @property
    def located(self) -> bool:
        """Whether it is known which of its pixels are good."""
        return self.label == GOOD or bool(self.masks or self.regions)


class Manifest(BaseModel):
    format: Literal[1] = 1
    # The hash of every image and label, with the splits.
    data_hash: str
    samples: list[Sample]
    # Masks and label files that belong to no image.
    orphans: list[str] = []

    @classmethod
    def of(cls, root: Path, samples: list[Sample], orphans: list[str]) -> "Manifest":
        content = sha256()
        for sample in samples:
            content.update(sample.model_dump_json().encode())
            for mask in sample.masks:
                content.update((root / mask).read_bytes())
        return cls(data_hash=content.hexdigest()[:16], samples=samples, orphans=orphans)

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        return cls.model_validate_json(path.read_bytes())

    def split(self, name: SplitName) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]

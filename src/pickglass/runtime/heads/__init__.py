"""Heads turn prepared pixels into scores. A model's card names its head and holds the head's settings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from pickglass.errors import PickglassError
from pickglass.runtime.geometry import Box, Floats, Image

# Each is a module here with a `load(settings, files)`. It is imported only when used, as engines are slow to.
KINDS = ("texture", "heat_network", "box_network", "class_network")


class Detection(NamedTuple):
    box: Box
    score: float
    label: str


@dataclass(frozen=True)
class Evidence:
    """Raw scores for prepared pixels. They are never negative, and grow without bound with the defect."""

    heat: Floats
    stride: int
    # The raw level at which to draw outlines. None draws them a little below the threshold.
    outline: float | None = None
    # A head that finds boxes itself gives them here, on the heat's scale.
    detections: list[Detection] | None = None


class FinderHead(ABC):
    @abstractmethod
    def locate(self, pixels: Image) -> Evidence: ...


class ClassifierHead(ABC):
    @abstractmethod
    def classify(self, pixels: Image) -> dict[str, float]:
        """The probability of each class, for pixels of any size."""

    @abstractmethod
    def classify_regions(self, pixels: Image, boxes: Sequence[Box]) -> list[dict[str, float]]:
        """The same for the surroundings of each box, seen at the size that the head was trained on."""


def load_head(kind: str, settings: dict[str, Any], files: Mapping[str, bytes]) -> FinderHead | ClassifierHead:
    if kind not in KINDS:
        raise PickglassError(f"this release has no model head '{kind}'; upgrade Pickglass")
    return import_module(f"{__name__}.{kind}").load(settings, files)

"""Training windows: augmented, and drawn from every class alike."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pickglass.data.augment import augmented
from pickglass.errors import PickglassError
from pickglass.models.alexnet_svm import Settings
from pickglass.models.alexnet_svm.subjects import Subject, subjects_in
from pickglass.models.family import Job
from pickglass.runtime.engine import as_batch
from pickglass.runtime.geometry import Image, bounds
from pickglass.runtime.heads.class_network import ClassNetworkSettings, network_input, windows_over
from pickglass.runtime.images import as_grey
from pickglass.runtime.result import GOOD
from pickglass.sampling import evenly

SMALLEST_WINDOW = 32
# A window that shrank more than this on its way into the network would lose the weave or the nap.
MOST_SHRINK = 1.5
REGION_WITH_SURROUNDINGS = 1.5
# A finder's box is never quite the labelled one, so a region's window may slip by this share of its side.
SLIP = 0.15
# Classes whose leanings differ by this much, such as a warp line and a weft line, may be told apart by direction.
DIRECTED = 1
LEANING_SUBJECTS = 100


class Windows:
    def __init__(self, job: Job, settings: Settings) -> None:
        self.job = job
        own = {name: value for name in ("rotate_degrees", "zoom") if (value := getattr(settings, name)) is not None}
        self.recipe = job.augment.model_copy(update=own)
        self.subjects = subjects_in(job.train, job.names_defects)
        if not self.subjects:
            raise PickglassError("alexnet-svm has nothing to learn from: no labelled defect lies on the cloth")
        side = self._side(settings)
        drawn = self.subjects + (self._good_cloth(side) if job.names_defects else [])
        classes = sorted({subject.label for subject in drawn})
        if len(classes) < 2:
            raise PickglassError(f"alexnet-svm needs two classes or more, but the cloth shows only '{classes[0]}'")
        self.by_class = [[subject for subject in drawn if subject.label == label] for label in classes]
        self.head = ClassNetworkSettings(classes=classes, window=side, input_px=settings.input_px)
        self.transposes = settings.transpose and np.ptp([self._leaning(group) for group in self.by_class]) < DIRECTED

    def _side(self, settings: Settings) -> int:
        if isinstance(settings.window, int):
            return settings.window
        sizes = np.array([subject.box[2:] for subject in self.subjects])
        sides = REGION_WITH_SURROUNDINGS * sizes.max(axis=1) if self.job.names_defects else sizes.min(axis=1)
        largest = None if settings.window == "image" else MOST_SHRINK * settings.input_px
        return int(np.clip(np.median(sides), SMALLEST_WINDOW, largest))

    def _good_cloth(self, side: int) -> list[Subject]:
        return [
            Subject(number, window, GOOD)
            for number, example in enumerate(self.job.train)
            if example.mask is not None
            for window in windows_over(bounds(example.pixels), bounds(example.pixels), side)
            if not example.mask[window.grown(round(SLIP * side)).within(bounds(example.pixels)).slices].any()
        ]

    def _leaning(self, subjects: list[Subject]) -> float:
        """How much more the columns differ than the rows, as the logarithm of a ratio of variances."""
        rng = np.random.default_rng(self.job.seed)
        views = [as_grey(self._view(subject, rng)) for subject in evenly(subjects, LEANING_SUBJECTS)]
        down, across = (np.log([view.mean(axis).var() + 0.01 for view in views]) for axis in (0, 1))
        return float(np.mean(down - across))

    def batch(self, rng: np.random.Generator, size: int, first: int | None = None) -> list[NDArray[Any]]:
        """Pixels and their class numbers. The classes take turns, from `first` or from any."""
        first = int(rng.integers(len(self.by_class))) if first is None else first
        numbers = (first + np.arange(size)) % len(self.by_class)
        subjects = [self.by_class[number][rng.integers(len(self.by_class[number]))] for number in numbers]
        views = [self._view(subject, rng) for subject in subjects]
        views = [view.swapaxes(0, 1) if self.transposes and rng.random() < 0.5 else view for view in views]
        return [as_batch(views), numbers]

    def _view(self, subject: Subject, rng: np.random.Generator) -> Image:
        example, side = replace(self.job.train[subject.example], mask=None, regions=()), self.head.window
        if self.job.names_defects:
            area = bounds(example.pixels)
            windows = windows_over(subject.box, area, side)
            example = example.cropped(windows[rng.integers(len(windows))].grown(round(SLIP * side)).within(area))
        return network_input(augmented(example, self.recipe, rng, (side, side)).pixels, self.head)

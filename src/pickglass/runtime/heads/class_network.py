"""A network that grades square windows. Any larger area gets the mean of its windows' logits."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from pickglass.config.strict import Strict
from pickglass.runtime.engine import NETWORK_FILE, as_batch, load_engine
from pickglass.runtime.geometry import Box, Floats, Image, bounds
from pickglass.runtime.heads import ClassifierHead
from pickglass.runtime.threads import in_parallel
from pickglass.runtime.tiling import padded

# Cloth that sticks out of a window by less than this share of it is not worth another.
OVERHANG = 0.1


class ClassNetworkSettings(Strict):
    classes: list[str]
    # A window's side in the frame, and the side that the network sees it at.
    window: PositiveInt
    input_px: PositiveInt
    # The network's first output is (batch, graders, classes). This is the grader that decides.
    grader: NonNegativeInt = 0


def windows_over(box: Box, area: Box, side: int) -> list[Box]:
    """Evenly spread windows that cover the box, or one around it. None leaves the area."""

    def starts(start: int, length: int, limit: int) -> list[int]:
        count = int(np.ceil(length / side - OVERHANG))
        offsets = np.linspace(0, length - side, count) if count > 1 else np.array([(length - side) / 2])
        return (start + offsets).clip(0, max(limit - side, 0)).astype(int).tolist()

    return [
        Box(x, y, side, side).within(area)
        for y in starts(box.y, box.height, area.height)
        for x in starts(box.x, box.width, area.width)
    ]


def network_input(window: Image, settings: ClassNetworkSettings) -> Image:
    method = cv2.INTER_AREA if settings.input_px < settings.window else cv2.INTER_CUBIC
    return cv2.resize(padded(window, settings.window, settings.window), [settings.input_px] * 2, interpolation=method)


class ClassNetwork(ClassifierHead):
    def __init__(self, settings: ClassNetworkSettings, network: bytes) -> None:
        self.settings = settings
        self.engine = load_engine(network)

    def classify(self, pixels: Image) -> dict[str, float]:
        return self.classify_regions(pixels, [bounds(pixels)])[0]

    def classify_regions(self, pixels: Image, boxes: Sequence[Box]) -> list[dict[str, float]]:
        answers = []
        for box in boxes:
            logits = self.logits_of(pixels, box)[self.settings.grader]
            odds = np.exp(logits - logits.max())
            answers.append(dict(zip(self.settings.classes, (odds / odds.sum()).tolist(), strict=True)))
        return answers

    def logits_of(self, pixels: Image, box: Box) -> Floats:
        """Each grader's logit for each class."""
        windows = windows_over(box, bounds(pixels), self.settings.window)
        return np.mean(in_parallel(lambda window: self.outputs_for(pixels[window.slices])[0], windows), axis=0)

    def outputs_for(self, window: Image) -> list[Floats]:
        return [output[0] for output in self.engine(as_batch([network_input(window, self.settings)]))]


def load(settings: dict[str, Any], files: Mapping[str, bytes]) -> ClassNetwork:
    return ClassNetwork(ClassNetworkSettings.model_validate(settings), files[NETWORK_FILE])

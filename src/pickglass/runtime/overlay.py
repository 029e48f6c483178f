"""A picture of an inspection."""

import cv2
import numpy as np

from pickglass.runtime.geometry import Box, Image, bounds
from pickglass.runtime.images import as_rgb
from pickglass.runtime.result import Inspection

RED, GREEN, AMBER, WHITE = (225, 30, 45), (20, 150, 80), (255, 170, 0), (255, 255, 255)
LONGEST_SIDE = 4096


def draw_overlay(frame: Image, result: Inspection, view: Box | None = None) -> Image:
    """The frame, or a view of it, with its heat, boxes and verdict. What was not inspected is tinted blue."""
    view = view or bounds(frame)
    scale = min(LONGEST_SIDE / max(view.width, view.height), 1)
    size = [max(round(side * scale), 1) for side in (view.width, view.height)]

    def placed(box: Box) -> Box:
        return box.within(view).moved(-view.x, -view.y).scaled(scale)

    plain = as_rgb(cv2.resize(frame[view.slices], size, interpolation=cv2.INTER_AREA))
    picture = cv2.transform(plain, np.array([[0.5, 0, 0, 10], [0, 0.5, 0, 25], [0, 0, 0.5, 60]]))
    if result.cloth:
        picture[placed(result.cloth).slices] = plain[placed(result.cloth).slices]
    if result.heat:
        glow = np.clip(result.heat.over(view, *size) - 0.6, 0, 0.45)
        picture = cv2.blendLinear(picture, np.full_like(picture, AMBER), 1 - glow, glow)
    for defect in result.defects:
        if defect.box.within(view).area:
            box = placed(defect.box).grown(4)
            cv2.rectangle(picture, (box.x, box.y), (box.right, box.bottom), RED, 2)
            _caption(
                picture, f"{defect.label} {defect.score:.1f}", box.x, box.y - 18 if box.y >= 18 else box.bottom, RED
            )
    words = ", ".join([result.verdict, *(finding.reason for finding in result.findings)])
    _caption(picture, words.replace("_", " "), 0, 0, GREEN if result.verdict == "pass" else RED)
    return picture


def _caption(picture: Image, text: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    x, y = max(min(x, picture.shape[1] - width - 6), 0), max(min(y, picture.shape[0] - 18), 0)
    cv2.rectangle(picture, (x, y), (x + width + 6, y + 17), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 3, y + 13), cv2.FONT_HERSHEY_SIMPLEX, 0.45, WHITE, 1, cv2.LINE_AA)

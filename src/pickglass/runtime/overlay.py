"""A picture of an inspection."""

import cv2
import numpy as np

from pickglass.runtime.geometry import Box, Image, bounds
from pickglass.runtime.images import as_rgb
from pickglass.runtime.result import Inspection

RED, GREEN, AMBER, WHITE = (225, 30, 45), (20, 150, 80), (255, 170, 0), (255, 255, 255)
LONGEST_SIDE = 4096


def draw_overlay(frame: Image, result: Inspection) -> Image:
    """The frame with its heat, boxes and verdict. What was not inspected is tinted blue."""
    scale = min(LONGEST_SIDE / max(frame.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in frame.shape[1::-1]]
    picture = as_rgb(cv2.resize(frame, size, interpolation=cv2.INTER_AREA))
    tinted = cv2.transform(picture, np.array([[0.5, 0, 0, 10], [0, 0.5, 0, 25], [0, 0, 0.5, 60]]))
    inspected = (result.cloth or Box(0, 0, 0, 0)).scaled(scale).slices
    tinted[inspected] = picture[inspected]
    picture = tinted
    if result.heat:
        glow = np.clip(result.heat.over(bounds(frame), *size) - 0.6, 0, 0.45)
        picture = cv2.blendLinear(picture, np.full_like(picture, AMBER), 1 - glow, glow)
    for defect in result.defects:
        box = defect.box.scaled(scale).grown(4)
        cv2.rectangle(picture, (box.x, box.y), (box.right, box.bottom), RED, 2)
        top = box.y - 18 if box.y >= 18 else box.bottom
        _caption(picture, f"{defect.label} {defect.score:.1f}", box.x, top, RED)
    words = " ".join([result.verdict, *(finding.reason for finding in result.findings)])
    _caption(picture, words.replace("_", " "), 0, 0, GREEN if result.verdict == "pass" else RED)
    return picture


def _caption(picture: Image, text: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    x, y = max(min(x, picture.shape[1] - width - 6), 0), max(min(y, picture.shape[0] - 18), 0)
    cv2.rectangle(picture, (x, y), (x + width + 6, y + 17), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 3, y + 13), cv2.FONT_HERSHEY_SIMPLEX, 0.45, WHITE, 1, cv2.LINE_AA)

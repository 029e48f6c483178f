"""A network that gives boxes with classes. It sees a frame of any size tile by tile, at one scale."""

from collections.abc import Mapping
from math import ceil, log
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pickglass.config.strict import Strict
from pickglass.runtime.engine import NETWORK_FILE, Engine, as_batch, load_engine
from pickglass.runtime.geometry import Box, Floats, Image, Mask, bounds
from pickglass.runtime.heads import Detection, Evidence, FinderHead
from pickglass.runtime.looks import Look
from pickglass.runtime.pieces import joined
from pickglass.runtime.threads import in_parallel
from pickglass.runtime.tiling import Tile, padded_to_multiple, rescaled, tiles

ALIGN = 32
HEAT_STRIDE = 4
# Anchors that the refinement module gives less than a 1% chance are dropped.
LEAST_OBJECT_LOGIT = -4.6
WEAKEST_SCORE = 0.01
# A box with less than one chance in four is never an alarm.
LEAST_THRESHOLD = -log(0.75)
CANDIDATES_A_LOOK, MOST_BOXES = 150, 40
SAME_BOX_IOU = 0.55
# A box inside a better one, or around it, is more likely a part of the same defect than another.
NESTED_PENALTY = 0.3


class BoxNetworkSettings(Strict):
    classes: list[str]
    # The network's pixels for each pixel of the frame. The tile and its margin are in the network's.
    scale: PositiveFloat
    tile: PositiveInt
    margin: PositiveInt
    # Each tile is seen in each of these ways, and the boxes of all the looks vote together.
    looks: tuple[Look, ...] = (Look(),)


class BoxNetwork(FinderHead):
    """For each anchor the engine gives its corners, a rough and a final logit of a defect, and its class shares."""

    def __init__(self, settings: BoxNetworkSettings, engine: Engine) -> None:
        self.settings = settings
        self.engine = engine

    def locate(self, pixels: Image) -> Evidence:
        detections = self.detect(pixels)
        return Evidence(_painted(detections, bounds(pixels)), HEAT_STRIDE, detections=detections)

    def detect(self, pixels: Image) -> list[Detection]:
        tile, margin = (round(length / self.settings.scale) for length in (self.settings.tile, self.settings.margin))
        parts = tiles(bounds(pixels), tile, tile, margin)
        return joined(parts, in_parallel(lambda part: self._detect_in(pixels, part), parts))

    def _detect_in(self, pixels: Image, tile: Tile) -> list[Detection]:
        seen = rescaled(pixels[tile.seen.slices], self.settings.scale)
        looks = [self._anchors_in(seen, look) for look in self.settings.looks]
        corners, rough_logits, logits, shares = (np.concatenate(parts) for parts in zip(*looks, strict=True))
        seen_in = np.repeat(np.eye(len(looks), dtype=np.bool_), [len(look[0]) for look in looks], axis=0)
        corners = corners * np.tile(tile.seen[2:], 2)
        usable = (rough_logits > LEAST_OBJECT_LOGIT) & (corners[:, 2:] - corners[:, :2] > 1).all(axis=1)
        best = _best_boxes(corners[usable], np.logaddexp(0, logits[usable]), shares[usable], seen_in[usable])
        return [
            Detection(box.moved(tile.seen.x, tile.seen.y), score, label)
            for box, scores in best
            for label, score in zip(self.settings.classes, scores.tolist(), strict=True)
            if score > WEAKEST_SCORE
        ]

    def _anchors_in(self, seen: Image, look: Look) -> list[Floats]:
        """The engine's outputs, with corners as shares of the image as it was given."""
        shown = np.ascontiguousarray(look.at(seen))
        corners, *rest = (output[0] for output in self.engine(as_batch([padded_to_multiple(shown, ALIGN)])))
        return [look.back((corners / np.tile(shown.shape[1::-1], 2)).clip(0, 1)), *rest]


def _best_boxes(corners: Floats, scores: Floats, shares: Floats, seen_in: Mask) -> list[tuple[Box, Floats]]:
    """Non-maximum suppression, in which the boxes close to a winner vote on its corners and its class.

    A box's score is the mean of each look's best. The likeliest class gets all of it, so that doubt about its name
    never lets a defect pass. The other classes get too little to raise an alarm, so that no defect is reported twice.
    """
    most = min(int((scores > WEAKEST_SCORE).sum()), CANDIDATES_A_LOOK * seen_in.shape[1])
    left = np.argsort(-scores, kind="stable")[:most]
    corners, scores, shares, seen_in = corners[left], scores[left], shares[left], seen_in[left]
    best: list[tuple[Box, Floats]] = []
    while len(scores) and len(best) < MOST_BOXES:
        overlaps, nesting = _overlaps(corners[scores.argmax()], corners)
        same = overlaps >= SAME_BOX_IOU
        box = Box.between(*np.average(corners, axis=0, weights=scores**2 * same).tolist())
        classes = (scores**2 * nesting * np.sqrt(overlaps)) @ shares
        score = (scores[same, None] * seen_in[same]).max(axis=0).mean()
        named = LEAST_THRESHOLD * -np.expm1(-score) * classes / classes.max()
        named[classes.argmax()] = score
        best.append((box, named))
        scores = (scores * (1 - NESTED_PENALTY * nesting))[~same]
        corners, shares, seen_in = corners[~same], shares[~same], seen_in[~same]
    return best


def _overlaps(one: Floats, others: Floats) -> tuple[Floats, Floats]:
    """The intersection of corners over their union, and over the smaller box."""
    shared = (np.minimum(one[2:], others[:, 2:]) - np.maximum(one[:2], others[:, :2])).clip(0).prod(axis=1)
    area, areas = (one[2:] - one[:2]).prod(), (others[:, 2:] - others[:, :2]).prod(axis=1)
    return shared / (area + areas - shared), shared / np.minimum(area, areas)


def _painted(detections: list[Detection], area: Box) -> Floats:
    """Each box as a mound as high as its score, so that a box a little too large is no peak on good cloth."""
    heat = np.zeros((ceil(area.height / HEAT_STRIDE), ceil(area.width / HEAT_STRIDE)), np.float32)
    for box, score, _ in detections:
        cells = heat[
            box.y // HEAT_STRIDE : ceil(box.bottom / HEAT_STRIDE), box.x // HEAT_STRIDE : ceil(box.right / HEAT_STRIDE)
        ]
        mound = np.outer(*(1 - np.linspace(-1, 1, side + 2)[1:-1] ** 4 for side in cells.shape))
        np.maximum(cells, score * mound / mound.max(), out=cells)
    return heat


def load(settings: dict[str, Any], files: Mapping[str, bytes]) -> BoxNetwork:
    return BoxNetwork(BoxNetworkSettings.model_validate(settings), load_engine(files[NETWORK_FILE]))

"""Checks of the whole frame against the good cloth. They catch what a local cue has nothing to compare with."""

from collections.abc import Sequence

import cv2
import numpy as np

from pickglass.config.strict import Strict
from pickglass.runtime.cloth import Cloth
from pickglass.runtime.geometry import Floats, Image
from pickglass.runtime.images import as_grey
from pickglass.runtime.result import Finding

PATCH_PX = 128
PATCHES = 4

# How far each trait may stray beyond the good frames' own range. All but the tints are natural logarithms.
TOLERANCES = {
    # Exposure may drift by a fifth, and focus moves the finest texture most.
    "brightness": 0.42,
    "fine texture": 0.6,
    "medium texture": 0.36,
    "coarse texture": 0.4,
    "weave direction": 0.4,
    "red-green tint": 0.07,
    "blue-yellow tint": 0.09,
}


def traits(frame: Image, cloth: Cloth) -> Floats:
    """The median of each trait over patches spread across the cloth, so that a local defect moves none."""
    patches = _patches(frame, cloth)
    # As the channels of one image, all four take one call.
    layer, steps = cv2.merge([as_grey(patch) for patch in patches]).astype(np.float32), []
    level = np.add(cv2.mean(layer), 1)
    for scale in range(3):
        layer = cv2.pyrDown(layer) if scale else layer
        pairs = (layer[1:], layer[:-1]), (layer[:, 1:], layer[:, :-1])
        steps.append(np.divide([cv2.sumElems(cv2.absdiff(*pair)) for pair in pairs], layer[..., 0].size) + 0.05)
    logs = np.log([level, *np.sum(steps, axis=1) / level, np.divide(*steps[0])])
    tints = np.transpose([_tints(patch) for patch in patches])
    ordered = np.sort(np.concatenate([logs, tints]).astype(np.float32))
    return (ordered[:, PATCHES // 2 - 1] + ordered[:, PATCHES // 2]) / 2


def _patches(frame: Image, cloth: Cloth) -> list[Image]:
    places = [(number + 0.5) / PATCHES for number in range(PATCHES)]
    bands = [cloth.bands[int(place * len(cloth.bands))] for place in places]
    width, height = min(PATCH_PX, *(band.width for band in bands)), min(PATCH_PX, *(band.height for band in bands))
    corners = [
        (band.x + int(place * (band.width - width)), band.y + int(place * (band.height - height)))
        for place, band in zip(places, bands, strict=True)
    ]
    return [frame[y : y + height, x : x + width] for x, y in corners]


def _tints(patch: Image) -> tuple[float, float]:
    if patch.ndim == 2:
        return 0, 0
    red, green, blue, _ = cv2.mean(patch)
    total = red + green + blue + 30
    return (red - green) / total, (blue - (red + green) / 2) / total


class Likeness(Strict):
    """The range of each trait, and the least share of a frame that was cloth, in the good frames."""

    ranges: dict[str, tuple[float, float]]
    least_cloth_share: float
    # The median of each trait, to measure drift against.
    usual: dict[str, float]

    @classmethod
    def of(cls, good_traits: Sequence[Floats], cloth_shares: Sequence[float]) -> "Likeness":
        low, high = np.quantile(good_traits, [0.02, 0.98], axis=0).tolist()
        ranges = {
            name: (round(low[index] - tolerance, 4), round(high[index] + tolerance, 4))
            for index, (name, tolerance) in enumerate(TOLERANCES.items())
        }
        usual = dict(zip(TOLERANCES, np.median(good_traits, axis=0).astype(float).round(4).tolist(), strict=True))
        return cls(ranges=ranges, usual=usual, least_cloth_share=round(min(cloth_shares), 4))

    def findings(self, frame: Image, cloth: Cloth) -> list[Finding]:
        findings = []
        measured = dict(zip(TOLERANCES, traits(frame, cloth).tolist(), strict=True))
        if unlike := [name for name, (low, high) in self.ranges.items() if not low <= measured[name] <= high]:
            detail = f"The frame differs from the good cloth in {' and '.join(unlike)}."
            findings.append(Finding(reason="unlike_good_cloth", detail=detail))
        share = cloth.area / (frame.shape[0] * frame.shape[1])
        if share < 0.55 * self.least_cloth_share:
            detail = f"Cloth fills {share:.0%} of the frame, against {self.least_cloth_share:.0%} in training."
            findings.append(Finding(reason="cloth_missing", detail=detail))
        return findings

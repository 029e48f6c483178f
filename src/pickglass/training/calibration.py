"""Setting a finder's threshold from held-out good cloth and a false-alarm budget."""

from collections.abc import Iterable
from math import log

import numpy as np
from numpy.typing import NDArray

from pickglass.data.examples import Example
from pickglass.errors import PickglassError
from pickglass.evaluation.outcome import square_metres
from pickglass.evaluation.peaks import good_cells, peaks_of
from pickglass.runtime.card import Calibration
from pickglass.runtime.defects import joined_regions
from pickglass.runtime.geometry import Floats
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model

TAIL_PEAKS = 60
FEWEST_PEAKS = 8
# Good cloth hides a defect or two, which must not set the threshold.
MOST_SUSPECTS = 2
MARGIN = 1.05
# With no alarm in an area, the mean count there is below 3 with 95% confidence.
RULE_OF_THREE = 3


def calibrated(model: Model, frames: Iterable[Example], budget_per_100_m2: float, least: float) -> Model:
    inspector = Inspector(model)
    maps, pixels = {}, 0.0
    for frame in frames:
        if frame.mask is not None and (heat := inspector.inspect(frame.pixels).heat):
            maps[frame.name] = cells = good_cells(heat, frame) * np.float32(model.card.threshold)
            pixels += heat.area.area * float(np.isfinite(cells).mean())
    if not pixels:
        raise PickglassError("no good cloth is held out to set the threshold on; add good images")
    area = square_metres(pixels, model.card.mm_per_pixel)
    peaks = _separate_peaks(maps)
    scores = np.array([score for score, _ in peaks])
    threshold = max(threshold_for(scores, budget_per_100_m2 * area / 100), least)
    alarms = [name for score, name in peaks if score >= threshold]
    calibration = Calibration(
        budget_per_100_m2=budget_per_100_m2,
        cloth_m2=round(area, 5),
        scale_assumed=model.card.mm_per_pixel is None,
        highest_score=round(float(scores.max(initial=0)) / threshold, 3),
        suspects=sorted(set(alarms))[:10],
        supported_per_100_m2=round(100 * (RULE_OF_THREE + 1.7 * len(alarms)) / area, 2),
    )
    return model.with_card(threshold=float(f"{threshold:.5g}"), calibration=calibration)


def _separate_peaks(maps: dict[str, Floats]) -> list[tuple[float, str]]:
    """The highest peaks with their frames, highest first. A long mark has many peaks but counts once."""
    every_peak = np.sort(np.concatenate([peaks_of(cells) for cells in maps.values()]))[::-1]
    if not len(every_peak):
        return []
    level = every_peak[min(max(3 * TAIL_PEAKS, len(every_peak) // 50), len(every_peak) * 2 // 3)]
    peaks = []
    for name, cells in maps.items():
        warm = cells >= level
        regions, boxes = joined_regions(warm, 3)
        highest = np.zeros(len(boxes) + 1)
        np.maximum.at(highest, regions[warm], cells[warm])
        peaks += [(score, name) for score in highest[1:].tolist()]
    return sorted(peaks, reverse=True)


def threshold_for(peaks: NDArray[np.float64], allowed: float) -> float:
    """The level that `allowed` of these peaks (highest first) would pass, if their tail is exponential.

    The tail is a line through the peaks against the logarithm of their rank. Medians of the slopes and the
    intercepts keep a few real defects from bending it.
    """
    if len(peaks) < FEWEST_PEAKS:
        return float(peaks.max(initial=0)) * 1.25
    tail = peaks[: max(TAIL_PEAKS, int(10 * allowed))]
    rarity = -np.log(np.arange(len(tail)) + 0.5)
    half = len(tail) // 2
    slope = np.median((tail[:half] - tail[half : 2 * half]) / (rarity[:half] - rarity[half : 2 * half]))
    fitted = float(np.median(tail - slope * rarity) - slope * log(allowed))
    return max(fitted, MARGIN * float(peaks[min(int(allowed) + MOST_SUSPECTS, len(peaks) - 1)]))

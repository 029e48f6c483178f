"""Setting a finder's threshold from held-out good cloth and a false-alarm budget."""

from collections.abc import Iterable

import numpy as np
from scipy.special import gammaincinv

from pickglass.data.examples import Example
from pickglass.errors import PickglassError
from pickglass.evaluation.outcome import square_metres
from pickglass.evaluation.peaks import good_cells, good_pixels
from pickglass.models import family_named
from pickglass.models.family import Fitted
from pickglass.runtime.card import Calibration
from pickglass.runtime.geometry import Floats
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model
from pickglass.training.tail import Tail

CONFIDENCE = 0.95
# Only good frames may raise a labelled family's threshold so far that it loses more of the held-out defects than this.
MOST_LOST = 0.1


def calibrated(model: Model, frames: Iterable[Example], budget_per_100_m2: float, fitted: Fitted) -> Model:
    inspector, unit = Inspector(model), np.float32(model.card.threshold)
    maps: dict[str, Floats] = {}
    areas: dict[str, float] = {}
    good_frames, defect_peaks = [], []
    for frame in frames:
        if frame.mask is not None and (heat := inspector.inspect(frame.pixels).heat):
            maps[frame.name] = cells = good_cells(heat, frame) * unit
            areas[frame.name] = square_metres(good_pixels(heat, cells), model.card.mm_per_pixel)
            defect_peaks += [heat.over(region.box).max() * unit for region in frame.regions]
            good_frames += [frame.name] if frame.good else []
    if not (area := sum(areas.values())):
        raise PickglassError("no good cloth is held out to set the threshold on; add good images")

    def level_on(tail: Tail, names: Iterable[str]) -> float:
        return tail.level(budget_per_100_m2 * sum(areas[name] for name in names) / 100)

    tail = Tail.of(maps)
    level = 0 if fitted.calibrated else level_on(tail, maps)
    if defect_peaks and family_named(model.card.family).needs == "regions":
        # Such a network's scores have no steady tail, and the cloth beside labels holds defects that nobody marked.
        faint = float(np.quantile(defect_peaks, MOST_LOST))
        level = min((level + faint) / 2, faint)
        if good_frames:
            level = max(level, level_on(Tail.of({name: maps[name] for name in good_frames}), good_frames))
    threshold = max(fitted.least_threshold, level)
    alarms = tail.images[: np.count_nonzero(tail.peaks >= threshold)]
    found = sum(bool(peak >= threshold) for peak in defect_peaks)
    calibration = Calibration(
        budget_per_100_m2=budget_per_100_m2,
        cloth_m2=round(area, 5),
        scale_assumed=model.card.mm_per_pixel is None,
        highest_score=round(float(tail.peaks.max(initial=0)) / threshold, 3),
        usual_score=round(float(np.median([np.nan_to_num(cells).max() for cells in maps.values()])) / threshold, 3),
        suspects=list(dict.fromkeys(alarms))[:10],
        # The upper confidence bound of a Poisson mean.
        supported_per_100_m2=round(100 * float(gammaincinv(len(alarms) + 1, CONFIDENCE)) / area, 2),
        defects=len(defect_peaks),
        defects_found=found,
        most_marked=list(dict.fromkeys(tail.images))[:3] if found < len(defect_peaks) / 2 else [],
    )
    return model.with_card(threshold=float(f"{threshold:.5g}"), calibration=calibration)

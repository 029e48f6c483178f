"""Setting a finder's threshold from held-out good cloth and a false-alarm budget."""

from collections.abc import Iterable

import numpy as np
from scipy.special import gammaincinv

from pickglass.data.examples import Example
from pickglass.errors import PickglassError
from pickglass.evaluation.outcome import square_metres
from pickglass.evaluation.peaks import good_cells
from pickglass.models.family import Fitted
from pickglass.runtime.card import Calibration
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model
from pickglass.training.tail import Tail

CONFIDENCE = 0.95


def calibrated(model: Model, frames: Iterable[Example], budget_per_100_m2: float, fitted: Fitted) -> Model:
    inspector = Inspector(model)
    maps, pixels = {}, 0.0
    for frame in frames:
        if frame.mask is not None and (heat := inspector.inspect(frame.pixels).heat):
            maps[frame.name] = cells = good_cells(heat, frame) * np.float32(model.card.threshold)
            pixels += heat.area.area * float(np.isfinite(cells).mean())
    if not pixels:
        raise PickglassError("no good cloth is held out to set the threshold on; add good images")
    area, tail = square_metres(pixels, model.card.mm_per_pixel), Tail.of(maps)
    threshold = max(fitted.least_threshold, 0 if fitted.calibrated else tail.level(budget_per_100_m2 * area / 100))
    alarms = tail.images[: np.count_nonzero(tail.peaks >= threshold)]
    calibration = Calibration(
        budget_per_100_m2=budget_per_100_m2,
        cloth_m2=round(area, 5),
        scale_assumed=model.card.mm_per_pixel is None,
        highest_score=round(float(tail.peaks.max(initial=0)) / threshold, 3),
        usual_score=round(float(np.median([np.nan_to_num(cells).max() for cells in maps.values()])) / threshold, 3),
        suspects=list(dict.fromkeys(alarms))[:10],
        # The upper confidence bound of a Poisson mean.
        supported_per_100_m2=round(100 * float(gammaincinv(len(alarms) + 1, CONFIDENCE)) / area, 2),
    )
    return model.with_card(threshold=float(f"{threshold:.5g}"), calibration=calibration)

"""How far the latest frames have moved from the cloth that the model was trained on."""

from collections import deque
from math import exp
from statistics import median
from typing import NamedTuple

from pydantic import BaseModel

from pickglass.rolls.scale import Look
from pickglass.runtime.card import Card
from pickglass.runtime.cloth import Cloth
from pickglass.runtime.likeness import TOLERANCES, traits

WINDOW_FRAMES, LEAST_FRAMES = 400, 16
TRAITS_EVERY = 8
# Blur takes the finest texture first. It is relative to the brightness, so the lamp does not move it.
TRAITS = {"brightness": "brightness", "focus": "fine texture"}
# As ratios to training. Each is well short of where a frame fails as unlike good cloth.
USUAL_RANGE = {"brightness": (0.8, 1.25), "focus": (0.8, 1.25), "score": (0.75, 1.25)}
# Real defects raise alarms too. This many more than the budget would fail most rolls by themselves.
SPARE_ALARMS_PER_100_M2, LEAST_ALARMS = 50, 10


class Reading(BaseModel):
    value: float
    trained: float
    drifting: bool


class _Seen(NamedTuple):
    score: float
    alarmed: bool
    area_m2: float


class Drift:
    def __init__(self, card: Card) -> None:
        self.card, self._count = card, 0
        self._frames: deque[_Seen] = deque(maxlen=WINDOW_FRAMES)
        self._looks: deque[dict[str, float]] = deque(maxlen=WINDOW_FRAMES // TRAITS_EVERY)

    def note(self, look: Look) -> None:
        result = look.result
        if result.cloth is None:
            return
        area_m2 = result.cloth.area * (self.card.mm_per_pixel or 0) ** 2 / 1e6
        self._frames.append(_Seen(result.score, result.verdict != "pass", area_m2))
        self._count += 1
        if self._count % TRAITS_EVERY == 1:
            self._looks.append(dict(zip(TOLERANCES, traits(look.seen, Cloth((result.cloth,))).tolist(), strict=True)))

    def readings(self) -> dict[str, Reading]:
        """Empty until enough frames have come. A model that only grades frames has no baselines."""
        frames, looks = list(self._frames), list(self._looks)
        likeness, calibration = self.card.likeness, self.card.calibration
        if len(frames) < LEAST_FRAMES or not (looks and likeness and calibration):
            return {}
        ratios = {
            name: exp(median(look[trait] for look in looks) - likeness.usual[trait]) for name, trait in TRAITS.items()
        }
        if calibration.usual_score > 0:
            ratios["score"] = median(frame.score for frame in frames) / calibration.usual_score
        readings = {
            name: Reading(value=round(ratio, 3), trained=1, drifting=not low <= ratio <= high)
            for name, ratio in ratios.items()
            for low, high in [USUAL_RANGE[name]]
        }
        if area_m2 := sum(frame.area_m2 for frame in frames):
            alarms, budget = sum(frame.alarmed for frame in frames), calibration.budget_per_100_m2
            rate = 100 * alarms / area_m2
            drifting = alarms >= LEAST_ALARMS and rate > budget + SPARE_ALARMS_PER_100_M2
            readings["alarms_per_100_m2"] = Reading(value=round(rate, 1), trained=budget, drifting=drifting)
        return readings

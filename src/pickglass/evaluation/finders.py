"""A finder's measures."""

from collections.abc import Iterable
from time import perf_counter

import numpy as np

from pickglass.data.examples import Example
from pickglass.data.manifest import Region
from pickglass.evaluation.boxes import add_box_measures
from pickglass.evaluation.curves import Ranking
from pickglass.evaluation.outcome import Case, Outcome, square_metres
from pickglass.evaluation.peaks import good_cells, peaks_of
from pickglass.runtime.geometry import Box, Floats, bounds
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model
from pickglass.runtime.result import Defect, Inspection

# Weak boxes count towards mAP, though they raise no alarm.
WEAKEST_BOX = 1e-3
SLACK_PX = 4


def marks(box: Box, region: Region, frame: Example) -> bool:
    """A box marks a defect that it touches, unless it is so much larger that it does not point at it."""
    assert frame.mask is not None
    if box.area > max(64 * 64, 3 * region.box.grown(12).area):
        return False
    return bool(frame.mask[box.grown(1).within(region.box).slices].any())


class _Tally:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.outcome = Outcome()
        self.pixels = Ranking.empty()
        self.image_scores: dict[bool, list[float]] = {True: [], False: []}
        self.defect_scores: list[float] = []
        self.good_peaks: list[float] = []
        self.dices: list[float] = []
        self.truths: list[tuple[Region, ...]] = []
        self.answers: list[list[Defect]] = []
        self.good_failed = self.good_pixels = self.good_alarms = self.stray_boxes = 0
        self.has_masks = False

    def add(self, index: int, frame: Example, result: Inspection) -> None:
        alarms = [defect for defect in result.defects if defect.score >= 1]
        self.image_scores[frame.good].append(result.score)
        if frame.mask is None:
            cases = self.outcome.found if result.verdict == "fail" else self.outcome.missed
            cases.append(Case(index, None, frame.label, result.score))
            return
        whole = bounds(frame.pixels)
        heat = result.heat.over(whole) if result.heat else np.zeros(frame.mask.shape, np.float32)
        self.pixels.count(heat, frame.mask)
        self.truths.append(frame.regions)
        self.answers.append(result.defects)
        if result.heat:
            self.good_peaks += peaks_of(good_cells(result.heat, frame)).tolist()
        for region in frame.regions:
            self.defect_scores.append(peak := float(heat[region.box.grown(SLACK_PX).within(whole).slices].max()))
            is_found = any(marks(alarm.box, region, frame) for alarm in alarms)
            cases = self.outcome.found if is_found else self.outcome.missed
            cases.append(Case(index, region.box, region.label, peak))
        strays = [a for a in alarms if not any(marks(a.box, region, frame) for region in frame.regions)]
        self.outcome.false_alarms += [Case(index, stray.box, stray.label, stray.score) for stray in strays]
        if frame.good:
            self._add_good(index, result, len(strays))
        else:
            self.stray_boxes += len(strays)
        if frame.regions and not frame.rough:
            self.has_masks = True
            self.dices.append(_dice(frame, heat, result.heat.outline if result.heat else 1, alarms))

    def _add_good(self, index: int, result: Inspection, boxes: int) -> None:
        self.good_failed += result.verdict != "pass"
        self.good_pixels += result.cloth.area if result.cloth else 0
        self.good_alarms += boxes + len(result.findings)
        self.outcome.false_alarms += [Case(index, None, found.detail, result.score) for found in result.findings]

    def finish(self) -> Outcome:
        outcome, measures = self.outcome, self.outcome.measures
        if labelled := len(outcome.found) + len(outcome.missed):
            measures |= {
                "defects": labelled,
                "found": len(outcome.found),
                "recall": len(outcome.found) / labelled,
            }
        if self.defect_scores:
            measures["stray_boxes"] = self.stray_boxes
            defect_ap = Ranking.of(self.defect_scores, self.good_peaks).average_precision
            outcome.score = (defect_ap + self.pixels.average_precision) / 2
            if self.model.card.head == "box_network":
                add_box_measures(outcome, self.truths, self.answers)
        if good := len(self.image_scores[True]):
            measures |= {"good_images": good, "good_failed": self.good_failed / good}
        if self.good_pixels:
            area = square_metres(self.good_pixels, self.model.card.mm_per_pixel)
            measures |= {"good_m2": area, "false_alarms": self.good_alarms}
            measures["false_alarms_per_100_m2"] = 100 * self.good_alarms / area
        rankings = {"image": Ranking.of(self.image_scores[False], self.image_scores[True])}
        if self.has_masks:
            rankings["pixel"] = self.pixels
            measures["dice"] = float(np.mean(self.dices))
        for name, ranking in rankings.items():
            if ranking.measurable:
                measures |= {f"{name}_auroc": ranking.auroc, f"{name}_ap": ranking.average_precision}
                outcome.curves[name] = ranking.points()
        return outcome


def _dice(frame: Example, heat: Floats, outline: float, alarms: list[Defect]) -> float:
    """The overlap of the labels with the outlines of what was reported."""
    assert frame.mask is not None
    drawn = np.zeros_like(frame.mask)
    for alarm in alarms:
        drawn[alarm.box.slices] = heat[alarm.box.slices] >= min(outline, 1)
    overlap, total = (
        np.count_nonzero(drawn & frame.mask),
        np.count_nonzero(drawn) + np.count_nonzero(frame.mask),
    )
    return float(2 * overlap / total)


def evaluate_finder(model: Model, frames: Iterable[Example]) -> Outcome:
    """Its score is the mean of two average precisions: defects against peaks on good cloth, and pixels."""
    inspector, tally, speeds = Inspector(model), _Tally(model), []
    for index, frame in enumerate(frames):
        start = perf_counter()
        result = inspector.inspect(frame.pixels, least_score=WEAKEST_BOX)
        speeds.append(bounds(frame.pixels).area / (perf_counter() - start) / 1e6)
        tally.add(index, frame, result)
    outcome = tally.finish()
    if speeds:
        outcome.measures["mpixels_per_s"] = float(np.median(speeds))
    return outcome

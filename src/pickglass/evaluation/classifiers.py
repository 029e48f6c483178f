"""A classifier's measures."""

from collections import Counter
from collections.abc import Iterable
from time import perf_counter

import numpy as np

from pickglass.data.examples import Example
from pickglass.evaluation.outcome import Case, Outcome
from pickglass.runtime.geometry import bounds
from pickglass.runtime.inspector import Inspector, name_regions
from pickglass.runtime.model import Model


def evaluate_classifier(model: Model, frames: Iterable[Example]) -> Outcome:
    """On whole frames, or on the labelled regions for a model that names defects. Its score is macro F1."""
    inspector, outcome = Inspector(model), Outcome()
    pairs: Counter[tuple[str, str]] = Counter()
    speeds = []
    for index, frame in enumerate(frames):
        start = perf_counter()
        if not model.card.names_defects:
            result = inspector.inspect(frame.pixels)
            given = result.grade.label if result.grade else result.verdict
            answers = [(Case(index, None, f"{frame.label}, graded {given}", result.score), frame.label, given)]
        elif frame.regions:
            boxes = [region.box for region in frame.regions]
            names = name_regions(model, frame.pixels, frame.cloth(model.card.preprocess), boxes)
            answers = [
                (Case(index, region.box, f"{region.label}, named {given}", 0), region.label, given)
                for region, given in zip(frame.regions, names, strict=True)
            ]
        else:
            continue
        speeds.append(bounds(frame.pixels).area / (perf_counter() - start) / 1e6)
        for case, true, given in answers:
            pairs[true, given] += 1
            (outcome.found if true == given else outcome.missed).append(case)
    if not pairs:
        return outcome
    labels = sorted({label for pair in pairs for label in pair})
    outcome.confusion = {true: {given: pairs[true, given] for given in labels} for true in labels}
    counts = np.array([list(row.values()) for row in outcome.confusion.values()])
    outcome.measures = {
        "accuracy": float(counts.trace() / counts.sum()),
        "mpixels_per_s": float(np.median(speeds)),
    }
    present = counts.sum(axis=1) > 0
    if present.sum() > 1:
        f1 = 2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1))
        outcome.score = outcome.measures["macro_f1"] = float(f1[present].mean())
        outcome.measures |= {f"f1 {label}": float(f1[i]) for i, label in enumerate(labels) if present[i]}
    return outcome

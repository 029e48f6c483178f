"""Whether a model may become the challenger."""

from collections.abc import Iterable, Mapping
from itertools import chain

from pickglass.config.line import Gate, Limits, Measure
from pickglass.data.dataset import Dataset
from pickglass.data.examples import Example
from pickglass.data.planting import PLAIN, planted_set
from pickglass.runtime.result import GOOD, Role

# Even, unlike every seed that ranks trials, and the same for all versions.
GATE_SEED = 0
GATE_DEFECTS = 60
# The measures on which a model may not fall behind the champion, and which way is better.
COMPARED: dict[Role, dict[Measure, int]] = {"finder": {"recall": 1, "good_failed": -1}, "classifier": {"macro_f1": 1}}


def needs_synthetic_defects(dataset: Dataset, role: Role) -> bool:
    test = dataset.manifest.split("test")
    return role == "finder" and bool(test) and all(sample.label == GOOD for sample in test)


def gate_frames(dataset: Dataset, role: Role) -> Iterable[Example]:
    """The test images. Where none has a defect, copies with a fixed set of synthetic ones follow them."""
    frames = dataset.frames("test")
    if not needs_synthetic_defects(dataset, role):
        return frames
    return chain(frames, planted_set(frames, dataset.preprocess, GATE_SEED, GATE_DEFECTS, PLAIN))


def objections(
    gate: Gate, role: Role, measures: Mapping[str, float], champion: Mapping[str, float] | None
) -> list[str]:
    """Empty when the model passes."""
    limits: Limits = getattr(gate, role)
    found = []
    for bounds, sign, side in ((limits.at_least, 1, "below"), (limits.at_most, -1, "above")):
        for name, limit in bounds.items():
            if limit is None:
                continue
            if name not in measures:
                found.append(f"{name} cannot be measured on these test images")
            elif sign * (measures[name] - limit) < -1e-9:
                found.append(f"{name} is {measures[name]:.3g}, {side} the limit of {limit:g}")
    if champion is not None:
        compared = {key: sign for key, sign in COMPARED[role].items() if key in measures and key in champion}
        if not compared:
            found.append("it cannot be compared with the champion on these test images")
        for name, sign in compared.items():
            if sign * (champion[name] - measures[name]) > gate.max_drop_from_champion + 1e-9:
                found.append(f"{name} is {measures[name]:.3g}, against the champion's {champion[name]:.3g}")
    return found

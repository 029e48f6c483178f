"""Folds for cross-validation."""

from collections.abc import Mapping, Sequence

import numpy as np

from pickglass.data.examples import Examples
from pickglass.errors import PickglassError
from pickglass.models.blocks.crops import labelled


def folds_of(examples: Examples, count: int, seed: int) -> list[tuple[Examples, Examples]]:
    """What each fold trains on and is measured on. A photograph's copies stay together, and each fold has defects."""
    defective = {sample.source for sample in labelled(examples).samples}
    good = {sample.source for sample in examples.samples} - defective
    if len(defective) < count:
        raise PickglassError(
            f"unet: {count} folds need {count} training photographs with labelled defects, and there are "
            f"{len(defective)}; lower `folds`, or set it to null"
        )
    rng = np.random.default_rng(seed)
    sources = [source for group in (defective, good) for source in rng.permutation(sorted(group)).tolist()]

    def without(held_out: set[str]) -> tuple[Examples, Examples]:
        return examples.where(lambda s: s.source not in held_out), examples.where(lambda s: s.source in held_out)

    return [without(set(sources[fold::count])) for fold in range(count)]


def summary(folds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each fold's measures, then their means and standard deviations."""
    measures = {f"fold_{number}_{name}": fold[name] for number, fold in enumerate(folds, 1) for name in fold}
    for name in sorted({name for fold in folds for name in fold}):
        values = [fold[name] for fold in folds if name in fold]
        measures |= {f"folds_{name}": float(np.mean(values)), f"folds_{name}_deviation": float(np.std(values))}
    return measures

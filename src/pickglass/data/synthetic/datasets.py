"""Labelled folders of synthetic cloth. The same seed gives the same bytes."""

import itertools
from pathlib import Path

import numpy as np

from pickglass.data.synthetic.camera import photograph
from pickglass.data.synthetic.cloth import Style, Weave, make_style, weave_cloth
from pickglass.data.synthetic.defects import NAP_KINDS, plant, spoil_nap
from pickglass.runtime.images import write_image
from pickglass.runtime.result import GOOD

_WOVEN_SET_KINDS = ("hole", "stain", "broken_end", "missing_pick", "slub")
_FLEECE_SET_KINDS = ("hole", "stain", *NAP_KINDS)
_PLAINLY_VISIBLE = 1.25


def kinds_for(weave: Weave) -> tuple[str, ...]:
    return _FLEECE_SET_KINDS if weave == "fleece" else _WOVEN_SET_KINDS


def write_finder_set(
    folder: Path,
    style: Style,
    *,
    seed: int,
    height: int,
    width: int,
    edges: bool,
    train_good: int,
    train_defective: int,
    test_good: int,
    test_defective: int,
) -> None:
    """Write frames of one style in the MVTec layout, with one defect and a mask for each defective frame."""
    kinds = kinds_for(style.weave)
    counts = {"train": (train_good, train_defective), "test": (test_good, test_defective)}
    frames = [
        (split, label)
        for split, (good, defective) in counts.items()
        for label in [GOOD] * good + list(itertools.islice(itertools.cycle(kinds), defective))
    ]
    for number, (split, label) in enumerate(frames):
        rng = np.random.default_rng((seed, number))
        stem = f"{style.weave}-{number:04d}"
        image, body = photograph(weave_cloth(style, height, width, rng), rng, edges=edges)
        if label != GOOD:
            planted = plant(image, label, rng, strength=_PLAINLY_VISIBLE, within=body)
            mask = np.zeros((height, width), np.uint8)
            mask[planted.box.slices][planted.mask] = 255
            write_image(folder / "ground_truth" / label / f"{stem}_mask.png", mask)
        write_image(folder / split / label / f"{stem}.png", image)


def write_nap_set(folder: Path, *, seed: int, size: int, train_each: int, test_each: int) -> None:
    """Write square images of fleece, a folder a grade.

    Each style appears once in every grade and in one split only, so colour cannot predict the grade.
    """
    numbers = itertools.count()
    for piece, split in enumerate(["train"] * train_each + ["test"] * test_each):
        rng = np.random.default_rng((seed, piece))
        style = make_style("fleece", int(rng.integers(2**63)), colour=True)
        for grade in (GOOD, *NAP_KINDS):
            cloth = weave_cloth(style, size, size, rng)
            if grade != GOOD:
                spoil_nap(cloth, grade, rng)
            image, _ = photograph(cloth, rng, edges=False)
            write_image(folder / split / grade / f"fleece-{next(numbers):04d}.png", image)

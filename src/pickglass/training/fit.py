"""Fitting, exporting and calibrating one model. A search's trials and `pickglass learn` both call this."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from pickglass.config.line import Line
from pickglass.config.strict import Strict
from pickglass.data.dataset import Dataset
from pickglass.data.examples import Example
from pickglass.data.planting import FAINT_TO_PLAIN, planted_set
from pickglass.evaluation.outcome import square_metres
from pickglass.models import family_named
from pickglass.models.family import Extras, Job, Report
from pickglass.runtime.card import Card
from pickglass.runtime.geometry import bounds
from pickglass.runtime.likeness import Likeness, traits
from pickglass.runtime.model import Model
from pickglass.runtime.result import GOOD
from pickglass.sampling import evenly
from pickglass.training.calibration import calibrated

# With fewer real defects than this in the validation split, synthetic ones help to rank.
ENOUGH_REAL_DEFECTS = 5
PLANTED_DEFECTS = 90
MOST_LIKENESS_FRAMES = 200


@dataclass(frozen=True)
class Trained:
    model: Model
    extras: Extras


def fit_model(
    dataset: Dataset,
    line: Line,
    family_name: str,
    settings: Strict,
    *,
    seconds: float,
    report: Report,
    checkpoints: Path | None = None,
) -> Trained:
    family = family_named(family_name)
    has_finder = any(family_named(candidate.family).role == "finder" for candidate in line.candidates)
    has_regions = any(sample.masks or sample.regions for sample in dataset.manifest.split("train"))
    names_defects = family.role == "classifier" and has_finder and has_regions
    train, validation = dataset.prepared("train"), dataset.prepared("validation")
    if family.role == "finder":
        train, validation = (split.where(lambda sample: sample.located) for split in (train, validation))
    job = Job(
        train=train,
        validation=validation,
        colour=dataset.colour,
        augment=line.augment,
        seed=line.seed,
        seconds=seconds,
        report=report,
        names_defects=names_defects,
        checkpoints=checkpoints,
        false_alarms_per_pixel=line.false_alarms_per_100_m2 / 100 * square_metres(1, line.mm_per_pixel),
    )
    fitted = family.fit(job, settings)
    card = Card(
        role=family.role,
        family=family_name,
        settings=settings.model_dump(mode="json"),
        colour=dataset.colour,
        names_defects=names_defects,
        mm_per_pixel=line.mm_per_pixel,
        preprocess=dataset.preprocess,
        depth=dataset.depth,
        head=family.head,
        head_settings=fitted.head_settings.model_dump(mode="json"),
    )
    model = Model(card, fitted.files)
    if family.role == "finder":
        held_out = dataset.frames("validation")
        model = calibrated(model, held_out, line.false_alarms_per_100_m2, fitted)
        model = model.with_card(likeness=_likeness(dataset))
    return Trained(model, fitted.extras)


def _likeness(dataset: Dataset) -> Likeness:
    measured, shares = [], []
    for split in (dataset.frames("train"), dataset.frames("validation")):
        frames = split.where(lambda sample: sample.located)
        for frame in evenly(frames, MOST_LIKENESS_FRAMES):
            cloth = dataset.cloth_of(frame)
            measured.append(traits(frame.pixels, cloth))
            shares.append(cloth.area / bounds(frame.pixels).area)
    return Likeness.of(measured, shares)


def ranking_frames(dataset: Dataset, role: str, seed: int) -> Iterable[Example]:
    """What every trial and candidate of a role is ranked on: validation frames, with planted defects if needed."""
    frames = dataset.frames("validation")
    if role != "finder":
        return frames
    located = frames.where(lambda sample: sample.located)
    if sum(sample.label != GOOD for sample in located.samples) >= ENOUGH_REAL_DEFECTS:
        return located
    # Odd seeds rank and even seeds gate, so that tuning never sees the gate's defects.
    planted = planted_set(located, dataset.preprocess, 2 * seed + 1, PLANTED_DEFECTS, FAINT_TO_PLAIN)
    return chain(planted, located)

"""Trains `refinedet` and `alexnet-svm` on the `train` folders of TILDA, and measures them on the other folders."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pickglass.config.line import Candidate, Line, Search
from pickglass.data.dataset import Dataset
from pickglass.data.examples import Example
from pickglass.data.layouts import scan
from pickglass.data.manifest import Manifest
from pickglass.evaluation.measure import measure
from pickglass.models import family_named
from pickglass.models.alexnet_svm import GRADERS
from pickglass.progress import say
from pickglass.runtime.geometry import bounds
from pickglass.runtime.images import write_image
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model
from pickglass.runtime.threads import CORES
from pickglass.training.learn import learn

DATA = {"refinedet": "tilda-boxes", "alexnet-svm": "tilda-classes"}
TARGETS = {"refinedet": "mAP@0.5 of 0.80", "alexnet-svm": "macro F1 0.85"}
BOXES = {"split": {"validation": 0.15}}
# A patch is smaller than many defects, so evening its light would remove them.
PATCHES = {"preprocess": {"light_px": 0}, "split": {"validation": 0.1}}
ACCURATE = {"preset": "accurate"}
SWITCHES_OFF = {"settings": {"channel_attention": False, "squeeze_excite": False}}
# The candidate and the line.
VARIANTS: dict[str, dict[str, tuple[dict[str, Any], dict[str, Any]]]] = {
    "refinedet": {
        "default": ({}, {}),
        "accurate": (ACCURATE, BOXES),
        "accurate, switches off": (ACCURATE | SWITCHES_OFF, BOXES),
    },
    "alexnet-svm": {"default": ({}, {}), "default, for patches": ({}, PATCHES), "accurate": (ACCURATE, PATCHES)},
}
# Steps end the training, never the clock, so a busy machine gives the same model.
NO_TIME_LIMIT = Search(minutes=1e6)


def run(family: str, data: Path, work: Path) -> list[dict[str, Any]]:
    """A row for each variant, and for each grader of a classifier. Models and pictures go to `work`."""
    return [row for variant in VARIANTS[family] for row in variant_rows(family, variant, data, work)]


def variant_rows(family: str, variant: str, data: Path, work: Path) -> list[dict[str, Any]]:
    folder, work = data / DATA[family], work / f"{family} {variant}"
    candidate, of_line = VARIANTS[family][variant]
    line = Line(candidates=[Candidate(family=family, **candidate)], search=NO_TIME_LIMIT, **of_line)
    started = time.process_time()
    trained = learn(folder / "train", line)
    seconds = time.process_time() - started
    trained.model.save(work / "model")

    unseen = beyond_train(folder, trained.model)
    frames = list(unseen.frames("test"))
    measures = {variant: measure(trained.model, frames).measures}
    del measures[variant]["mpixels_per_s"]
    extras = family_named(family).explain(trained.model, unseen.prepared("test"))
    for caption, picture in extras.figures.items():
        write_image(work / f"{caption}.png", picture)
    if by_grader := trained.extras.measures | extras.measures:
        for grader in GRADERS:
            own = {name: value for name, value in by_grader.items() if name.endswith(grader)}
            measures[f"{variant}, {grader}"] = {
                name.removeprefix("test ").removesuffix(f" {grader}"): value for name, value in own.items()
            }
    say(f"{family}, {variant}: {measures[variant]}")
    costs = {"train_cpu_s": round(seconds), "threads": CORES, "mpixels_per_s": _speed(trained.model, frames)}
    return [
        {"family": family, "data": DATA[family], "variant": name, "target": TARGETS[family]}
        | {"measures": {key: round(value, 3) for key, value in figures.items()}}
        | costs
        for name, figures in measures.items()
    ]


def beyond_train(folder: Path, model: Model) -> Dataset:
    """The folder, with all that is not in `train` as its test split."""
    samples, orphans = scan(folder)
    for sample in samples:
        sample.split = "train" if sample.split == "train" else "test"
    return Dataset(folder, Manifest.of(folder, samples, orphans), model.card.preprocess)


def _speed(model: Model, frames: Sequence[Example]) -> float:
    """Whole inspections of decoded frames, for each second of processor time."""
    inspector, started = Inspector(model), time.process_time()
    for frame in frames:
        inspector.inspect(frame.pixels)
    return round(sum(bounds(frame.pixels).area for frame in frames) / 1e6 / (time.process_time() - started), 2)

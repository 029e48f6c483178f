"""How far `texture`'s figures on real cloth depend on its seed, on a camera that drifts, and on the cloth."""

import shutil
import tempfile
from collections.abc import Callable
from math import radians, tan
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer
from common import SETS, keep, scored
from labelled_families import beyond_train

from pickglass.config.line import Line
from pickglass.evaluation.measure import measure
from pickglass.files import write_json
from pickglass.runtime.batch import inspect_files
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import as_grey, find_files, read_image, write_image
from pickglass.runtime.inspector import Inspector
from pickglass.training.learn import learn

Change = Callable[[Image], Image]
BUDGETS = (1, 1000)
SKEW = tan(radians(2))


def skewed(image: Image) -> Image:
    """A shear, as turning a strip would leave little of it. What slides in at the sides is cut off."""
    height, width = image.shape
    return cv2.warpAffine(image, np.array([[1, -SKEW, 0], [0, 1, 0]]), (width - round(SKEW * height) - 2, height))


LIGHTS: dict[str, Change] = {
    "20% darker": lambda image: cv2.convertScaleAbs(image, alpha=0.8),
    "20% brighter": lambda image: cv2.convertScaleAbs(image, alpha=1.2),
    "lit from one side": lambda image: cv2.convertScaleAbs(image * np.linspace(0.75, 1.15, image.shape[1])),
}
# These move the masks too.
MOVES: dict[str, Change] = {
    "2° of skew": skewed,
    "edge moved": lambda image: cv2.copyMakeBorder(image, 0, 0, 90, 0, cv2.BORDER_REPLICATE),
}


def figures(inspector: Inspector, dataset: Path, scorer: Path, work: Path) -> dict[str, float]:
    write_json(work / "results.json", inspect_files(inspector, [dataset / "test"], work / "maps"))
    return scored(scorer, dataset, work / "results.json")


def drifted(dataset: Path, drift: str, copy: Path) -> Path:
    shutil.rmtree(copy, ignore_errors=True)
    for folder, change in (("test", (LIGHTS | MOVES)[drift]), ("ground_truth", MOVES.get(drift, np.copy))):
        for path in find_files(dataset / folder):
            write_image(copy / path.relative_to(dataset), change(as_grey(read_image(path))))
    return copy


def rows_of(dataset: Path, scorer: Path, seeds: int, work: Path) -> dict[str, Any]:
    inspectors = [Inspector(learn(dataset, Line(seed=seed)).model) for seed in range(seeds)]
    rows = {f"seed {seed}": figures(inspector, dataset, scorer, work) for seed, inspector in enumerate(inspectors)}
    # Only the strips have edges, and good images.
    if (dataset / "test" / "good").is_dir():
        for drift in LIGHTS | MOVES:
            rows[drift] = figures(inspectors[0], drifted(dataset, drift, work / "drifted"), scorer, work)
            # The copy has no list of tiles, so this would be over other pixels than the seeds' is.
            del rows[drift]["pixel_ap"]
    return rows


def on_boxes(dataset: Path) -> dict[str, Any]:
    rows = {}
    for budget in BUDGETS:
        model = learn(dataset / "train", Line(false_alarms_per_100_m2=budget)).model
        measures = measure(model, beyond_train(dataset, model).frames("test")).measures
        rows[f"budget {budget}"] = {name: measures[name] for name in ("defects", "found", "stray_boxes")}
    return rows


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds aitex-00 and the other sets.")],
    scorer: Annotated[Path, typer.Option(help="The scoring script: SCRIPT DATASET RESULTS.json.")],
    seeds: int = 4,
) -> None:
    with tempfile.TemporaryDirectory() as work:
        rows = {name: rows_of(data / name, scorer, seeds, Path(work)) for name in SETS}
    keep("steadiness", rows | {"tilda-boxes": on_boxes(data / "tilda-boxes")})


if __name__ == "__main__":
    typer.run(main)

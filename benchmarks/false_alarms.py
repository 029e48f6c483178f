"""`texture` at its defaults on long rolls of synthetic cloth that it never saw: alarms, and planted defects found."""

import tempfile
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import typer
from common import keep

from pickglass.config.line import Line
from pickglass.data.synthetic.camera import photograph
from pickglass.data.synthetic.cloth import Style, Weave, make_style, weave_cloth
from pickglass.data.synthetic.datasets import kinds_for, write_finder_set
from pickglass.data.synthetic.defects import plant
from pickglass.evaluation.outcome import square_metres
from pickglass.progress import tracked_map
from pickglass.runtime.inspector import Inspector
from pickglass.training.learn import learn

MM_PER_PIXEL, HEIGHT, WIDTH = 0.25, 512, 1024
TRAINING_FRAMES, DEFECTS = 16, 200
COLOUR: dict[Weave, bool] = {"plain": False, "twill": False, "check": True, "fleece": False}


def learned(style: Style) -> Inspector:
    with tempfile.TemporaryDirectory() as folder:
        counts = {"train_good": TRAINING_FRAMES, "train_defective": 0, "test_good": 0, "test_defective": 0}
        write_finder_set(Path(folder), style, seed=0, height=HEIGHT, width=WIDTH, edges=True, **counts)
        return Inspector(learn(folder, Line(mm_per_pixel=MM_PER_PIXEL)).model)


def roll(style: Style, metres: float) -> dict[str, Any]:
    inspector = learned(style)

    def inspect(job: tuple[int, str | None]) -> tuple[int, int, bool]:
        rng = np.random.default_rng((1, job[0]))
        frame, body = photograph(weave_cloth(style, HEIGHT, WIDTH, rng), rng, edges=True)
        planted = plant(frame, job[1], rng, within=body) if job[1] else None
        result = inspector.inspect(frame)
        found = planted is not None and any(defect.box.within(planted.box).area for defect in result.defects)
        return len(result.defects) + len(result.findings), body.area, found

    clean = [(number, None) for number in range(round(1000 * metres / MM_PER_PIXEL / HEIGHT))]
    alarms, pixels, _ = np.sum(tracked_map(inspect, clean, f"Clean {style.weave}"), axis=0).tolist()
    marked = list(zip(range(DEFECTS), cycle(kinds_for(style.weave))))
    found = sum(found for _, _, found in tracked_map(inspect, marked, f"Marked {style.weave}"))
    area = square_metres(pixels, MM_PER_PIXEL)
    rate = round(100 * alarms / area, 2)
    return {
        "metres": metres,
        "m2": round(area),
        "alarms": alarms,
        "per_100_m2": rate,
        "planted": DEFECTS,
        "found": found,
    }


def main(metres: float = 1000) -> None:
    keep("false-alarms", {weave: roll(make_style(weave, 7, colour=colour), metres) for weave, colour in COLOUR.items()})


if __name__ == "__main__":
    typer.run(main)

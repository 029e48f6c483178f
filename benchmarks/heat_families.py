"""Trains `udcae`, `nndl` and `unet` on real cloth, and measures them on its test split."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from common import mpixels_per_s

from pickglass.config.line import Candidate, Line
from pickglass.data.dataset import Dataset
from pickglass.data.examples import Example, Examples
from pickglass.data.layouts import scan
from pickglass.data.manifest import Manifest
from pickglass.evaluation.measure import measure
from pickglass.models import family_named
from pickglass.runtime.geometry import Floats
from pickglass.runtime.images import as_grey, write_image
from pickglass.runtime.inspector import Inspector
from pickglass.training.learn import learn

HKU, AITEX = ("hku-box", "hku-dot"), ("aitex-00", "aitex-02", "aitex-03")
DATA = {"udcae": HKU, "nndl": AITEX, "unet": HKU}
TARGETS = {
    "udcae": "mean pixel AP 0.60, and defects visibly gone from the reconstructions",
    "nndl": "90% of defective windows found, with under 10% of good ones flagged",
    "unet": "mean Dice 0.75, and no lower than with the three switches off",
}
# udcae's whole `paper` preset takes hours on a processor, so its method runs in the default network.
PAPER_METHOD = ("noise", "planted", "patches", "gate", "grey_residual", "opening_px", "smoothing_px")
VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "udcae": {
        "default": {},
        "noise only": {name: family_named("udcae").presets["paper"][name] for name in PAPER_METHOD},
    },
    "nndl": {"default": {}, "paper": family_named("nndl").presets["paper"]},
    "unet": {"default": {}, "switches off": {"input_links": False, "output_links": False, "dilated": False}},
}
COUNTS = ("found", "defects", "stray_boxes")
COMMON_MEASURES = ("pixel_ap", "dice", *COUNTS, "good_failed")
WINDOW_COUNTS = {
    "windows_found": "defective_windows",
    "windows_found_at_10_percent": "defective_windows",
    "windows_flagged": "good_windows",
}
SPECTRUM_PX = 64
# Strips of one weave come to 0.90 or more, and those of another to 0.31 or less.
LEAST_LIKENESS = 0.6


def run(family: str, data: Path, work: Path) -> list[dict[str, Any]]:
    """A row for each data set and variant, and one for each variant's whole. Models and pictures go to `work`."""
    rows = []
    for variant, settings in VARIANTS[family].items():
        parts = [_measured(family, settings, data / name, work / f"{family} {variant} {name}") for name in DATA[family]]
        for name, figures in [*zip(DATA[family], parts, strict=True), ("all", _together(parts))]:
            labels = {"family": family, "data": name, "variant": variant, "target": TARGETS[family]}
            rows.append(labels | _rounded(figures))
    return rows


def _measured(family: str, settings: dict[str, Any], folder: Path, work: Path) -> dict[str, Any]:
    line, progress = Line(candidates=[Candidate(family=family, settings=settings)]), []
    started = time.process_time()
    model = learn(folder, line, lambda done, measures: progress.append(done)).model
    seconds = time.process_time() - started
    dataset = Dataset(folder, Manifest.of(folder, *scan(folder)), line.preprocess)
    prepared = dataset.prepared("test")
    if family == "nndl":
        prepared = of_the_same_weave(prepared, dataset.prepared("train"))
    frames = dataset.frames("test").where(lambda sample: sample in prepared.samples)
    extras, common = family_named(family).explain(model, prepared), measure(model, frames).measures
    model.save(work / "model")
    for caption, picture in extras.figures.items():
        write_image(work / f"{caption}.png", picture)
    measures = {name: common[name] for name in COMMON_MEASURES if name in common} | extras.measures
    measures |= {"images": len(frames), "share_of_steps": progress[-1]}
    speed = mpixels_per_s(Inspector(model).inspect, [frames[0].pixels])
    return {"measures": measures, "train_cpu_s": seconds, "mpixels_per_s": speed}


def _together(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Means and sums over the data sets, but for the window rates, which pool their windows as the paper does."""
    measured = [part["measures"] for part in parts]
    means = ("pixel_ap", "dice", "mean_dice", "paper_accuracy", "good_failed")
    measures = {name: np.mean([each[name] for each in measured]) for name in means if name in measured[0]}
    measures |= {name: sum(each[name] for each in measured) for name in COUNTS if name in measured[0]}
    for rate, count in WINDOW_COUNTS.items():
        if counted := [each for each in measured if rate in each]:
            measures[count] = sum(each[count] for each in counted)
            measures[rate] = sum(each[rate] * each[count] for each in counted) / measures[count]
    costs = {name: np.mean([part[name] for part in parts]) for name in ("train_cpu_s", "mpixels_per_s")}
    return {"measures": measures} | costs


def _rounded(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: _rounded(x) if isinstance(x, dict) else round(float(x), 3) for name, x in figures.items()}


def weave_spectrum(example: Example) -> Floats:
    """The median amplitude spectrum of the image's squares, of length 1. A median is blind to defects."""
    grey = as_grey(example.pixels).astype(np.float32)
    squares = np.lib.stride_tricks.sliding_window_view(grey, (SPECTRUM_PX,) * 2)[::SPECTRUM_PX, ::SPECTRUM_PX]
    taper = np.outer(*[np.hanning(SPECTRUM_PX)] * 2)
    amplitudes = np.abs(np.fft.rfft2((squares - squares.mean((2, 3), keepdims=True)) * taper))
    spectrum = np.median(amplitudes, (0, 1)).ravel()
    return spectrum / np.linalg.norm(spectrum)


def of_the_same_weave(examples: Examples, train: Examples) -> Examples:
    """The examples whose spectrum is close to a training image's. No model and no label has a say."""
    known = np.array([weave_spectrum(example) for example in train])
    alike = {example.name for example in examples if (known @ weave_spectrum(example)).max() >= LEAST_LIKENESS}
    return examples.where(lambda sample: sample.path in alike)

"""What validation needs to know about each image."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from pickglass.config.preprocess import Preprocess
from pickglass.data.examples import load_example
from pickglass.data.manifest import Manifest, Sample
from pickglass.errors import PickglassError
from pickglass.progress import tracked_map
from pickglass.runtime.cloth import find_cloth
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import as_grey

SATURATED = 254


def _detail(grey: Image) -> float:
    """The contrast of yarn-sized detail. The slight blur keeps sensor noise from passing for sharpness."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    return float(np.abs(cv2.Laplacian(smooth, cv2.CV_32F)).mean() / (smooth.mean() + 1))


def _image_facts(root: Path, sample: Sample, preprocess: Preprocess) -> dict[str, Any]:
    facts: dict[str, Any] = {"file": sample.path, "split": sample.split, "class": sample.label}
    facts |= dict.fromkeys(["unreadable", "misfit_mask", "shows_cloth", "detail", "overexposed"])
    if sample.problem:
        return facts | {"unreadable": sample.problem}
    try:
        frame = load_example(root, sample)
    except PickglassError as error:
        return facts | {"misfit_mask": str(error)}
    grey = as_grey(frame.pixels)
    cloth = find_cloth(grey, preprocess)
    if cloth is None:
        return facts | {"shows_cloth": False}
    body = grey[cloth.core.slices]
    # A defect may itself be a bright hole.
    bright = (body >= SATURATED) if frame.mask is None else (body >= SATURATED) & ~frame.mask[cloth.core.slices]
    return facts | {"shows_cloth": True, "detail": _detail(body), "overexposed": round(float(bright.mean()), 3)}


def image_facts(root: Path, manifest: Manifest, preprocess: Preprocess) -> pd.DataFrame:
    """A row for each image, and for each mask or label file that has no image."""
    rows = tracked_map(lambda sample: _image_facts(root, sample, preprocess), manifest.samples, "Checking images")
    twins = defaultdict(list)
    for sample in manifest.samples:
        twins[sample.digest or sample.path].append(sample)
    trained = Counter(sample.label for sample in manifest.samples if sample.split != "test")
    for row, sample in zip(rows, manifest.samples, strict=True):
        others = twins[sample.digest or sample.path]
        row["copy_in_other_split"] = next((twin.path for twin in others if twin.split != sample.split), None)
        row["copy_in_other_class"] = next((twin.path for twin in others if twin.label != sample.label), None)
        row["class_images"] = trained[sample.label]
        row["class_imbalance"] = max(trained.values(), default=0) / max(trained[sample.label], 1)
    rows += [{"file": orphan, "misfit_mask": "no image has its name"} for orphan in manifest.orphans]
    table = pd.DataFrame(rows).astype({"detail": float, "overexposed": float})
    # Weaves differ tenfold in detail, so an image is compared with the rest of its line.
    return table.assign(sharpness=(table["detail"] / table["detail"].median()).round(3))

"""Inspecting many files, with their heat maps and overlays."""

import os
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from pickglass.errors import ImageError, PickglassError
from pickglass.progress import tracked_map
from pickglass.runtime.geometry import Floats, Image, bounds
from pickglass.runtime.images import find_files, read_image, write_image
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.overlay import draw_overlay
from pickglass.runtime.result import Inspection


def inspect_files(
    inspector: Inspector, paths: Sequence[Path], maps: Path | None = None, overlays: Path | None = None
) -> list[dict[str, Any]]:
    """A JSON record for each image. Maps and overlays mirror the folders that the images are in."""
    if missing := [path for path in paths if not path.exists()]:
        raise PickglassError(f"{missing[0]} does not exist")
    files = [file for path in paths for file in (find_files(path) if path.is_dir() else [path])]
    files = [file for file in dict.fromkeys(files) if not file.name.endswith(".overlay.png")]
    if not files:
        raise PickglassError(f"there are no images in {', '.join(map(str, paths))}")
    common = os.path.commonpath([file.resolve().parent for file in files])

    def inspect(file: Path) -> dict[str, Any]:
        record = {"image": str(file)}
        try:
            frame = read_image(file, inspector.card.depth)
        except ImageError as error:
            return record | inspector.unreadable(error).model_dump(mode="json")
        result, name = inspector.inspect(frame), file.resolve().relative_to(common)
        if maps:
            record["map"] = str(maps / f"{name}.npy")
            Path(record["map"]).parent.mkdir(parents=True, exist_ok=True)
            np.save(record["map"], _whole_map(frame, result))
        if overlays:
            record["overlay"] = str(overlays / f"{name}.overlay.png")
            write_image(Path(record["overlay"]), draw_overlay(frame, result))
        return record | result.model_dump(mode="json")

    return tracked_map(inspect, files, "Inspecting")


def _whole_map(frame: Image, result: Inspection) -> Floats:
    if result.heat is None:
        return np.full((1, 1), result.score, np.float32)
    whole, stride = bounds(frame), max(result.heat.stride // 2, 1)
    return result.heat.over(whole, ceil(whole.width / stride), ceil(whole.height / stride))

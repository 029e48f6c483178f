"""`texture` at its defaults beside anomalib, in one run: accuracy by an independent scorer, then speed."""

import csv
import json
import os
import subprocess
import sys
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import numpy as np
import speed
import typer
from common import PICKGLASS, SETS, keep, mpixels_per_s, scored, timed
from over_http import http_speed, served

from pickglass.config.line import Line
from pickglass.files import write_json
from pickglass.runtime.geometry import Box, Image
from pickglass.runtime.images import as_grey, find_files, read_image
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.threads import CORES
from pickglass.training.learn import training_data

FAST_RIVALS = ("patchcore-resnet18", "padim-resnet18")
SLOW_RIVALS = ("patchcore-wide_resnet50_2", "anomalydino")
ANOMALIB = "anomalib[openvino]==2.9.0"
TILE = 256


def scored_tiles(dataset: Path) -> list[tuple[Path, int]]:
    if not (dataset / "tiles.csv").exists():
        return [(path, 0) for path in find_files(dataset / "test")]
    with (dataset / "tiles.csv").open() as file:
        return [(dataset / row["image"], int(row["x"])) for row in csv.DictReader(file)]


def write_tiles(dataset: Path, folder: Path) -> None:
    """anomalib gets only tiles of cloth: every second one of the training images, and the scorer's own."""
    data, tiles = training_data(dataset, Line()), []
    for frame in (*data.frames("train"), *data.frames("validation")):
        body = data.cloth_of(frame).box
        tiles += [frame.cropped(Box(x, 0, TILE, TILE)) for x in range(body.x, body.right - TILE + 1, 2 * TILE)]
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "train.npz", [as_grey(tile.pixels) for tile in tiles], [tile.mask for tile in tiles])
    images = {path: as_grey(read_image(path)) for path in find_files(dataset / "test")}
    np.save(folder / "test.npy", [images[path][:, x : x + TILE] for path, x in scored_tiles(dataset)])


def rival_results(dataset: Path, folder: Path, rival: str) -> Path:
    """Its tiles' maps, put back in their images."""
    maps = {path: np.zeros(read_image(path).shape[:2], np.float32) for path in find_files(dataset / "test")}
    for (path, x), heat in zip(scored_tiles(dataset), np.load(folder / f"{rival}-maps.npy"), strict=True):
        maps[path][:, x : x + TILE] = heat
    records = []
    for number, (path, heat) in enumerate(maps.items()):
        np.save(folder / f"map-{number}.npy", heat)
        records.append({"image": path, "map": folder / f"map-{number}.npy", "verdict": "pass", "defects": []})
    write_json(folder / "rival.json", records)
    return folder / "rival.json"


def fitted_rivals(dataset: Path, folder: Path, python: Path, rivals: tuple[str, ...]) -> list[str | Path]:
    """The command for anomalib's side. Its fits are kept in the work folder, as they take minutes."""
    side: list[str | Path] = [python, Path(__file__).with_name("anomalib_side.py")]
    write_tiles(dataset, folder)
    for rival in rivals:
        if not (folder / f"{rival}-int8.xml").exists():
            subprocess.run([*side, "fit", folder, rival], check=True, stdout=sys.stderr)
    return side


def agreement(model: Path, other: Path, engine: str, frames: list[Image]) -> dict[str, float]:
    """Another engine's or precision's speed, and how far it agrees with the default."""
    expected = [*map(Inspector.load(model).inspect, frames)]
    with patch.dict(os.environ, PICKGLASS_ENGINE=engine):
        inspect = Inspector.load(other).inspect
        pairs = list(zip(expected, map(inspect, frames), strict=True))
    return {
        "mpixels_per_s": mpixels_per_s(inspect, frames, seconds=1),
        "frames": len(frames),
        "same_verdict": sum(first.verdict == second.verdict for first, second in pairs),
        "largest_score_change": round(max(abs(first.score / second.score - 1) for first, second in pairs), 3),
    }


def _one_process(model: Path, frames: list[Image], start: Any) -> float:
    inspect = Inspector.load(model).inspect
    mpixels_per_s(inspect, frames, seconds=0)
    start.wait()
    return mpixels_per_s(inspect, frames)


def in_processes(model: Path, frames: list[Image]) -> float:
    """A process of one thread on each core, as with a camera each. They share no interpreter lock."""
    context = get_context("spawn")
    with patch.dict(os.environ, PICKGLASS_THREADS="1"), context.Manager() as manager, context.Pool(CORES) as pool:
        return round(sum(pool.starmap(_one_process, [(model, frames, manager.Barrier(CORES))] * CORES, 1)), 1)


def compare(dataset: Path, folder: Path, python: Path, rivals: tuple[str, ...], scorer: Path) -> dict[str, Any]:
    side = fitted_rivals(dataset, folder, python, rivals)
    model, results = folder / "model", folder / "ours.json"
    ours: dict[str, Any] = {"learn": timed(*PICKGLASS, "learn", dataset, "--out", model)}
    timed(*PICKGLASS, "inspect", model, dataset / "test", "--json", results, "--maps", folder / "maps")
    inspector = Inspector.load(model)
    ours |= scored(scorer, dataset, results) | {"cues": list(inspector.card.head_settings["cues"])}
    frames = [read_image(path) for path in find_files(dataset / "test")]
    ours["mpixels_per_s"] = {
        name: mpixels_per_s(inspector.inspect, frames, at_once=count)
        for name, count in (("latency", 1), ("throughput", CORES))
    }
    ours["mpixels_per_s"]["processes"] = in_processes(model, frames)
    ours["onnxruntime"] = agreement(model, model, "onnxruntime", frames)
    with served(model) as port:
        ours["http"] = http_speed(port, frames)
    theirs = {}
    for rival in rivals:
        accuracy = scored(scorer, dataset, rival_results(dataset, folder, rival))
        theirs[rival] = {name: accuracy[name] for name in ("tile_auroc", "pixel_ap") if name in accuracy}
        theirs[rival]["mpixels_per_s"] = json.loads(subprocess.check_output([*side, "time", folder, rival]))
    timed(*PICKGLASS, "learn", dataset, "--out", folder / "fp32", "--set", "int8=false")
    ours["fp32"] = agreement(model, folder / "fp32", "openvino", frames)
    fastest = max(each for rival in theirs.values() for each in rival["mpixels_per_s"].values())
    speeds = ours["mpixels_per_s"] | {"http": ours["http"]["mpixels_per_s"]}
    ratios = {name: round(each / fastest, 1) for name, each in speeds.items()}
    return {"texture": ours, "anomalib": theirs, "times_their_fastest": ratios}


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds aitex-00 and the other sets.")],
    scorer: Annotated[Path, typer.Option(help="The scoring script: SCRIPT DATASET RESULTS.json.")],
    work: Path = Path("build/benchmarks"),
    slow_rivals: Annotated[bool, typer.Option(help="Add WideResNet-50 and AnomalyDINO: 20 minutes more.")] = False,
) -> None:
    python = work.resolve() / "anomalib" / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "--python", sys.executable, python.parent.parent], check=True)
        subprocess.run(["uv", "pip", "install", "--python", python, ANOMALIB], check=True)
    rivals = FAST_RIVALS + SLOW_RIVALS * slow_rivals
    keep("versus-anomalib", {name: compare(data / name, work / name, python, rivals, scorer) for name in SETS})
    speed.main()


if __name__ == "__main__":
    typer.run(main)

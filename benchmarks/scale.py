"""`dvc repro` on many lines, and on one line of many images. The cloth is synthetic."""

import json
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import psutil
import typer
from common import PICKGLASS, keep

from pickglass.data.synthetic.camera import photograph
from pickglass.data.synthetic.cloth import make_style, weave_cloth
from pickglass.progress import tracked
from pickglass.runtime.images import write_image

HEIGHT, WIDTH = 256, 512
# Filters need no training, so the time is the pipeline's own.
FILTERS = {"family": "texture", "settings": {"cues": ["specks", "shades"]}, "space": {}}
DEFAULT = {"family": "texture", "space": {}}


def memory_mb(process: psutil.Process) -> float:
    """Of the process and all that it started, with shared pages counted once."""
    total = 0
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            total += each.memory_full_info().pss
    return total / 2**20


def repro(mill: Path, *options: str) -> dict[str, Any]:
    log, peak, start = mill.with_suffix(".log"), 0.0, time.perf_counter()
    with log.open("w") as output:
        dvc = psutil.Popen([sys.executable, "-m", "dvc", "repro", *options], cwd=mill, stdout=output, stderr=output)
        while dvc.poll() is None:
            peak = max(peak, memory_mb(dvc))
            with suppress(psutil.TimeoutExpired):
                dvc.wait(1)
    return {
        "seconds": round(time.perf_counter() - start, 1),
        "peak_mb": round(peak),
        "lines_rerun": len(set(re.findall(r"Running stage '\w+@(.+)'", log.read_text()))),
        "lines_failed": len(set(re.findall(r"failed to reproduce '\w+@(.+?)'", log.read_text()))),
        "bentos": len(list(mill.glob("build/*/bento/*.bento"))),
    }


def write_cloth(folder: Path, count: int, seed: int) -> None:
    style, rng = make_style(("plain", "twill")[seed % 2], seed, colour=False), np.random.default_rng(seed)
    for number in tracked(range(count), "Weaving"):
        # Weaving is slow, and no two photographs of one piece are the same.
        if number % 25 == 0 or count < 100:
            piece = weave_cloth(style, HEIGHT, WIDTH, rng)
        write_image(folder / f"{number}.png", photograph(piece, rng, edges=False)[0])


def set_lines(mill: Path, lines: dict[str, Any], candidate: dict[str, Any]) -> None:
    defaults = {"promote_first": True, "mm_per_pixel": 0.25, "candidates": [candidate]}
    (mill / "params.yaml").write_text(json.dumps({"defaults": defaults, "lines": lines, "demo": {}}))


def new_mill(mill: Path, images: dict[str, int], candidate: dict[str, Any]) -> Path:
    subprocess.run([*PICKGLASS, "init", mill], check=True)
    for seed, (name, count) in enumerate(images.items()):
        write_cloth(mill / "data" / name, count, seed)
    subprocess.run(
        [sys.executable, "-m", "dvc", "add", "-q", *(f"data/{name}" for name in images)], cwd=mill, check=True
    )
    set_lines(mill, {name: {} for name in images}, candidate)
    return mill


def many_lines(work: Path, count: int) -> dict[str, Any]:
    names = [f"line-{number}" for number in range(count)]
    mill = new_mill(work / f"{count}-lines", dict.fromkeys(names, 16), FILTERS)
    spoiled = mill / "data" / names[0] / "cut.png"
    spoiled.write_bytes(spoiled.with_name("0.png").read_bytes()[:999])
    rows = {"first run, with one line's data bad": repro(mill, "--keep-going")}
    spoiled.unlink()
    rows["that line mended"] = repro(mill)
    rows["nothing to do"] = repro(mill)
    set_lines(mill, {name: {} for name in names} | {names[1]: {"false_alarms_per_100_m2": 2}}, FILTERS)
    return rows | {"one line's setting changed": repro(mill)}


def many_images(work: Path, count: int) -> dict[str, Any]:
    mill = new_mill(work / f"{count}-images", {"plain": count}, DEFAULT)
    return {"first run": repro(mill), "nothing to do": repro(mill)}


def main(
    work: Annotated[Path, typer.Argument(help="A new folder for the workspaces.")],
    lines: Annotated[list[int] | None, typer.Option(help="The default is 4 and 20.")] = None,
    images: Annotated[list[int] | None, typer.Option(help="The default is 1,000 and 10,000.")] = None,
) -> None:
    work.mkdir(parents=True)
    rows = {f"{count} images": many_images(work, count) for count in images or (1000, 10_000)}
    keep("scale", rows | {f"{count} lines": many_lines(work, count) for count in lines or (4, 20)})


if __name__ == "__main__":
    typer.run(main)

"""From images to two factories' bundles, installed with no network, and a synthetic 1,000 m roll through each.

Usage: python benchmarks/factory.py WORK. It needs Linux, `unshare` and `ip`, and writes results/factory.json.
"""

import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import ceil
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import numpy as np
import psutil
from common import keep

from pickglass.data.synthetic.camera import photograph
from pickglass.data.synthetic.cloth import Style, make_style, weave_cloth
from pickglass.data.synthetic.datasets import write_finder_set
from pickglass.data.synthetic.defects import plant
from pickglass.files import write_json
from pickglass.progress import tracked
from pickglass.runtime.geometry import Box, Image
from pickglass.runtime.images import encode_image
from pickglass.runtime.threads import CORES

ROWS, COLUMNS, MM_PER_PIXEL, ROLL_M = 512, 1024, 0.5, 1000
FRAMES = ceil(ROLL_M * 1000 / MM_PER_PIXEL / ROWS)
STYLES = {"shirting": make_style("plain", 1, colour=False), "denim": make_style("twill", 2, colour=False)}
MACHINE = {"table": {"port": 3000, "camera": {"mm_per_pixel": MM_PER_PIXEL}}}
FACTORIES: dict[str, dict[str, Any]] = {
    "north": {"lines": {"shirting": None, "denim": None}, "machines": MACHINE, "grading": {"limit": 40}},
    "south": {
        "lines": {"denim": {"pin": {"finder": 1}}},
        "machines": MACHINE,
        "grading": {"units": "imperial", "limit": 20, "holes": "always_4"},
    },
}
KINDS = ("hole", "stain", "slub", "knot", "missing_pick")
DEFECT_EVERY = 71
# Lines that run through many frames, as (x, y, width, height) in pixels of the whole roll.
RUNNING = (Box(400, 301_400, 5, 6_800), Box(700, 1_204_300, 5, 1_000), Box(250, 1_500_100, 5, 24_000))
OFFLINE = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "--"]


def deploy(work: Path) -> None:
    """What a mill's engineer types."""
    mill = work / "mill"
    if not mill.exists():
        subprocess.run(["pickglass", "init", mill], check=True)
        params = (mill / "params.yaml").read_text().replace("trials: 3", "trials: 1")
        (mill / "params.yaml").write_text(
            params.replace("family: texture", "{family: texture, settings: {steps: 1000}}")
        )
        for line, style in STYLES.items():
            counts = {"train_good": 30, "train_defective": 0, "test_good": 10, "test_defective": 10}
            write_finder_set(work / line, style, seed=1, height=ROWS, width=COLUMNS, edges=True, **counts)
            add = ["pickglass", "line", "add", line, work / line, "--mm-per-pixel", str(MM_PER_PIXEL)]
            subprocess.run(add, cwd=mill, check=True)
    subprocess.run([*OFFLINE, "dvc", "repro"], cwd=mill, check=True)
    for line in STYLES:
        subprocess.run(["pickglass", "promote", line, "1"], cwd=mill, check=True)
    for name, factory in FACTORIES.items():
        write_json(mill / "services" / f"{name}.yaml", factory)
        subprocess.run(["pickglass", "deploy", name, "--out", work / "bundles" / name], cwd=mill, check=True)


@contextmanager
def machine(bundle: Path, home: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """Installed from nothing but the bundle and a bare Python."""
    bare = {"PATH": os.defpath, "PYTHON": str(Path(sys.executable).resolve()), "PICKGLASS_THREADS": str(CORES)}
    subprocess.run([bundle / "install.sh", "table", home], env=bare, check=True)
    server = psutil.Popen([home / "control", "start"], env=bare)
    try:
        with httpx.Client(base_url="http://127.0.0.1:3000", timeout=60, trust_env=False) as client:
            client.event_hooks["response"] = [httpx.Response.raise_for_status]
            while server.poll() is None:
                with suppress(httpx.HTTPError):
                    client.get("/readyz")
                    break
                time.sleep(0.3)
            yield client, server
    finally:
        server.terminate()
        server.wait()


def roll_frame(style: Style, number: int, truth: list[tuple[str, Box]]) -> Image:
    """Fresh cloth. What is planted in it joins `truth`, measured from the cloth's left edge and the roll's start."""
    rng, top = np.random.default_rng((7, number)), number * ROWS
    frame, body = photograph(weave_cloth(style, ROWS, COLUMNS, rng), rng, edges=True)
    parts = [(line, line.within(Box(0, top, COLUMNS, ROWS))) for line in RUNNING]
    for line, part in parts:
        if part.area:
            frame[part.moved(0, -top).slices] //= 2
            truth += [("broken_end", line.moved(-body.x, 0))] * (part.y == line.y)
    if number % DEFECT_EVERY == DEFECT_EVERY // 2 and not any(part.area for _, part in parts):
        planted = plant(frame, KINDS[number % len(KINDS)], rng, strength=1.3, within=body.grown(-16))
        truth.append((planted.kind, planted.box.moved(-body.x, top)))
    return frame


def implied_points(truth: list[tuple[str, Box]], grading: dict[str, Any]) -> int:
    """The four-point rules, applied to what was planted with none of the product's grading code."""
    metric = grading["units"] == "metric"
    unit, sizes, small_hole = (1000, (75, 150, 230), 25) if metric else (914.4, (76.2, 152.4, 228.6), 25.4)
    tally: Counter[int] = Counter()
    for kind, box in truth:
        start, end, longest = (side * MM_PER_PIXEL for side in (box.y, box.bottom, max(box.width, box.height)))
        points = 1 + sum(longest > size for size in sizes)
        if kind == "hole":
            points = 2 if longest <= small_hole and grading["holes"] == "by_size" else 4
        last = ceil(end / unit) if end - start > sizes[-1] else int(start / unit) + 1
        tally.update(dict.fromkeys(range(int(start / unit), last), points))
    return sum(min(points, 4) for points in tally.values())


def box_of(defect: dict[str, Any]) -> Box:
    sides = defect["across_mm"], 1000 * defect["along_m"], defect["width_mm"], defect["length_mm"]
    return Box(*(round(side / MM_PER_PIXEL) for side in sides))


def processes(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children(recursive=True)]


def stream(client: httpx.Client, server: psutil.Process, line: str) -> dict[str, Any]:
    roll = f"/rolls/{line}-{int(time.time())}"
    client.post("/rolls", json={"id": roll.rpartition("/")[2], "style": line})
    truth: list[tuple[str, Box]] = []
    memory = {}
    for number in tracked(range(FRAMES), f"{ROLL_M} m of {line}"):
        frame = roll_frame(STYLES[line], number, truth)
        client.post(f"{roll}/frames?number={number}&width={COLUMNS}&height={ROWS}", content=frame.tobytes())
        if number % 50 == 0:
            client.get("/console/roll")
        if (number + 1) % (FRAMES // 10) == 0:
            resident = sum(process.memory_info().rss for process in processes(server))
            memory[f"{round(ROLL_M * number / FRAMES, -1):.0f} m"] = round(resident / 1e6)
    found = client.post(f"{roll}/close").json()
    report, offsets, false_alarms = found, [], 0
    # The script plays the operator: it names what was planted, and rejects the rest.
    for defect in found["defects"]:
        match = next(((kind, box) for kind, box in truth if box.grown(16).within(box_of(defect)).area), None)
        decision = {"action": "rename", "label": match[0]} if match else {"action": "reject"}
        report = client.post(f"{roll}/defects/{defect['id']}", json=decision | {"by": "benchmark"}).json()
        false_alarms += match is None
        offsets += [np.abs(np.subtract(box_of(defect), match[1])) * MM_PER_PIXEL] if match else []
    boxes = [box_of(defect) for defect in found["defects"]]
    hits = [sum(bool(box.grown(16).within(other).area) for other in boxes) for _, box in truth]
    sides = ("across", "along", "width", "length")
    return {
        "style": line,
        "length_m": found["length_m"],
        "uninspected_m": found["uninspected_m"],
        "planted": len(truth),
        "found": len(hits) - hits.count(0),
        "found_as_one": hits.count(1),
        "false_alarms": false_alarms,
        "median_error_mm": dict(zip(sides, np.median(offsets, axis=0).tolist(), strict=True)),
        "largest_error_mm": dict(zip(sides, np.max(offsets, axis=0).tolist(), strict=True)),
        "implied_points": implied_points(truth, found["grading"]),
        "as_closed": {key: found[key] for key in ("points", "points_at_most", "provisional", "verdict")},
        "reviewed": {key: report[key] for key in ("points", "points_per_100", "limit_per_100", "area_unit", "verdict")},
        "resident_mb": memory,
    }


def throughput(client: httpx.Client, line: str) -> dict[str, Any]:
    """One client, waiting for each reply. The two routes take turns, so that a busy machine slows both alike."""
    frames, size = [roll_frame(STYLES[line], number, []) for number in range(DEFECT_EVERY)], f"{COLUMNS}&height={ROWS}"
    forms = {"png": ("", list(map(encode_image, frames))), "raw": (f"width={size}", [f.tobytes() for f in frames])}
    results = {}
    for form, (query, bodies) in forms.items():
        roll = f"{form}-{int(time.time())}"
        client.post("/rolls", json={"id": roll, "style": line})
        routes = {"inspect": f"/inspect?style={line}&{query}", "roll": f"/rolls/{roll}/frames?{query}"}
        rounds = []
        for _ in tracked(range(7), f"Timing {form} frames"):
            seconds: Counter[str] = Counter()
            for body in bodies:
                for name, route in routes.items():
                    began = time.perf_counter()
                    client.post(route, content=body)
                    seconds[name] += time.perf_counter() - began
            rounds.append(seconds)
        client.post(f"/rolls/{roll}/close")
        rates = {name: median(len(bodies) / seconds[name] for seconds in rounds) for name in routes}
        results[form] = {f"{name}_frames_per_s": round(rate, 1) for name, rate in rates.items()}
        results[form]["roll_to_inspect"] = round(median(s["inspect"] / s["roll"] for s in rounds), 3)
    return results


def measure(work: Path) -> None:
    results: dict[str, Any] = {}
    for name, factory in FACTORIES.items():
        bundle, home, line = work / "bundles" / name, work / "machines" / name, next(iter(factory["lines"]))
        with machine(bundle, home) as (client, server):
            results[name] = {
                "bundle_mb": round(sum(file.stat().st_size for file in bundle.rglob("*")) / 1e6),
                "torch_installed": any(home.glob("environments/*/lib/*/site-packages/torch")),
                "network_interfaces": [name for name, state in psutil.net_if_stats().items() if state.isup],
                "roll": stream(client, server, line),
                "throughput": throughput(client, line),
            }
    setup = {"cloth": "synthetic", "frame_px": [COLUMNS, ROWS], "mm_per_pixel": MM_PER_PIXEL, "frames": FRAMES}
    keep("factory", setup | {"factories": results})


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    if sys.argv[2:] == ["measure"]:
        measure(folder)
    else:
        deploy(folder)
        subprocess.run([*OFFLINE, sys.executable, __file__, folder, "measure"], check=True)

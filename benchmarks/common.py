"""What the benchmarks share: timing, running commands, and keeping results with their hardware."""

import json
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from pickglass.files import write_json
from pickglass.runtime.threads import CORES

RESULTS = Path(__file__).resolve().parent / "results"
SETS = ("aitex-00", "aitex-02", "aitex-03", "hku-box", "hku-dot")
PICKGLASS = [sys.executable, "-m", "pickglass"]
STARTER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps({"seconds": round(time.perf_counter() - start, 2), "peak_mb": round(peak_kb / 1024)}))
"""


def processor() -> str:
    info = Path("/proc/cpuinfo")
    fields = (
        dict(line.replace("\t", "").partition(": ")[::2] for line in info.read_text().splitlines())
        if info.exists()
        else {}
    )
    return f"{fields['model name']}, family {fields['cpu family']}" if "cpu family" in fields else platform.processor()


def keep(name: str, results: Any) -> None:
    write_json(RESULTS / f"{name}.json", {"processor": processor(), "cores": CORES, "rows": results})
    print(json.dumps(results, indent=1))


def scored(scorer: Path, dataset: Path, results: Path) -> dict[str, float]:
    return json.loads(subprocess.check_output([sys.executable, scorer, dataset, results]))


def timed(*command: object) -> dict[str, float]:
    """A command's wall time and peak memory."""
    # A child starts with its parent's peak, so a small process stands between.
    starter = [sys.executable, "-S", "-c", STARTER, *map(str, command)]
    return json.loads(subprocess.check_output(starter))


def mpixels_per_s(
    work: Callable[[Any], object], frames: Sequence[np.ndarray], seconds: float = 3, at_once: int = 1
) -> float:
    """After one pass to warm up. Whole frames count, background included."""

    def feed(seconds: float) -> int:
        end, pixels = time.perf_counter() + seconds, 0
        while not pixels or time.perf_counter() < end:
            for frame in frames:
                work(frame)
                pixels += frame.shape[0] * frame.shape[1]
        return pixels

    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(feed, [0] * at_once))
        start = time.perf_counter()
        return round(sum(pool.map(feed, [seconds] * at_once)) / 1e6 / (time.perf_counter() - start), 1)

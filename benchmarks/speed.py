"""Every family and every interface, on small and large frames of synthetic twill."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import PICKGLASS, keep, mpixels_per_s, timed
from over_http import http_speed, served

from pickglass.config.line import Candidate, Line
from pickglass.data.synthetic.camera import photograph
from pickglass.data.synthetic.cloth import make_style, weave_cloth
from pickglass.data.synthetic.datasets import write_finder_set
from pickglass.models import PACKAGES, family_named
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import write_image
from pickglass.runtime.inspector import Inspector
from pickglass.training.learn import learn

STYLE = make_style("twill", 11, colour=False)
SIZES = {"256x256": (256, 256), "4096x256": (256, 4096), "4096x2048": (2048, 4096)}
HUGE = "16384x8192"
# A network's speed does not depend on how long it was trained. Only `texture` chooses its parts by learning.
BRIEFLY = {"steps": 8, "validations": 1}
COMMAND_FILES = 100


def frames_of(height: int, width: int, count: int) -> list[Image]:
    rng = np.random.default_rng(0)
    return [photograph(weave_cloth(STYLE, height, width, rng), rng, edges=width > 256)[0] for _ in range(count)]


def model_of(family: str, work: Path) -> Path:
    is_network = family != "texture" and "steps" in family_named(family).settings.model_fields
    line = Line(candidates=[Candidate(family=family, settings=BRIEFLY if is_network else {})])
    learn(work / "cloth", line).model.save(work / family)
    return work / family


def interfaces(model: Path, frames: dict[str, list[Image]], work: Path) -> dict[str, Any]:
    """The command's times include its start and the decoding of PNG files."""
    huge = frames_of(8192, 16_384, 1)
    write_image(work / "huge.png", huge[0])
    for number in range(COMMAND_FILES):
        write_image(work / "strips" / f"{number}.png", frames["4096x256"][number % 4])
    with served(model) as port:
        over_http = {size: http_speed(port, each) for size, each in frames.items()}
    return {
        "library": {HUGE: mpixels_per_s(Inspector.load(model).inspect, huge)},
        "command": {
            "one 4096x256": timed(*PICKGLASS, "inspect", model, work / "strips" / "0.png"),
            f"{COMMAND_FILES} of 4096x256": timed(*PICKGLASS, "inspect", model, work / "strips"),
            f"one {HUGE}": timed(*PICKGLASS, "inspect", model, work / "huge.png"),
        },
        "http": over_http,
    }


def main() -> None:
    frames = {size: frames_of(*sides, 4 if sides[0] == 256 else 1) for size, sides in SIZES.items()}
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        counts = {"train_good": 12, "train_defective": 15, "test_good": 0, "test_defective": 0}
        write_finder_set(work / "cloth", STYLE, seed=0, height=256, width=1024, edges=True, **counts)
        library = {}
        for family in PACKAGES:
            inspect = Inspector.load(model_of(family, work)).inspect
            library[family] = {size: mpixels_per_s(inspect, each, seconds=1) for size, each in frames.items()}
        keep("speed", {"library": library, "texture": interfaces(work / "texture", frames, work)})


if __name__ == "__main__":
    main()

"""Trying a new release's models on the good frames of the camera that they are about to judge."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pickglass.errors import PickglassError
from pickglass.factory.bundle import Bundle
from pickglass.progress import tracked
from pickglass.rolls.records import Records
from pickglass.rolls.scale import Look
from pickglass.runtime.depth import Depth
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import decode_image, find_files, read_image
from pickglass.serving.styles import Styles

# The old model passed these frames, and a better one may find something real in a few.
MOST_FAILED_SHARE = 0.1


class Trial(NamedTuple):
    style: str
    frames: int
    failed: int

    @property
    def passed(self) -> bool:
        return self.failed <= MOST_FAILED_SHARE * self.frames

    def __str__(self) -> str:
        if not self.frames:
            return f"{self.style}: not checked, as this camera has no good frames of it yet"
        return f"{self.style}: passed {self.frames - self.failed} of {self.frames} good frames"


def trials(folder: Path, machine: str, records: Path, given: Path | None) -> list[Trial]:
    """`given` has a folder of good frames for each style, to use beside those in the records."""
    bundle = Bundle.read(folder)
    camera, found = bundle.factory.machine(machine).camera, []
    if given and not any(find_files(given / style) for style in bundle.bentos):
        raise PickglassError(f"{given} has no images in a folder named for a style: {', '.join(bundle.bentos)}")
    with tempfile.TemporaryDirectory() as shelf:
        styles = Styles.of_bundle(bundle, folder, Path(shelf))
        for style, bento in tracked(bundle.bentos.items(), "Trying the models"):
            inspector = styles.inspector(style, bento.models)
            frames = _good_frames(style, records, given, inspector.card.depth)
            verdicts = [Look.at(frame, inspector, camera).result.verdict for frame in frames]
            found.append(Trial(style, len(verdicts), len(verdicts) - verdicts.count("pass")))
    return found


def _good_frames(style: str, path: Path, given: Path | None, depth: Depth) -> Iterator[Image]:
    if given:
        yield from (read_image(file, depth) for file in find_files(given / style))
    if path.exists():
        with closing(Records(path, create=False)) as records:
            for roll, number in records.good_frames(style):
                if content := records.picture(roll, number):
                    yield decode_image(content, f"frame {number} of roll {roll}", depth)

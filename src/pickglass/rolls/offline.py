"""Grading a roll with no service: from a folder, a video, or a folder that a camera is writing to."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pickglass.errors import ImageError, PickglassError
from pickglass.progress import tracked, tracked_map
from pickglass.rolls.report import Report, report_of
from pickglass.rolls.roll import MOST_FRAMES, Closing, Header, Roll
from pickglass.rolls.scale import Look, zoom_for
from pickglass.rolls.sighting import Sighting, sighting_of, uninspected
from pickglass.rolls.sources import frame_numbers, video_frames
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import find_files, natural_order, read_image
from pickglass.runtime.inspector import Inspector

POLL_SECONDS = 0.25


class OfflineRoll:
    def __init__(self, header: Header, inspector: Inspector, *, names_count: bool = True) -> None:
        zoom_for(header.camera, inspector.card.mm_per_pixel)
        self.header, self.inspector, self.names_count = header, inspector, names_count
        self.crops: dict[int, bytes | None] = {}
        self._files: dict[Path, Sighting] = {}
        self._video: list[Sighting] = []
        self._marks = 0

    def read(self, source: Path) -> None:
        if not source.exists():
            raise PickglassError(f"{source} does not exist")
        if source.is_dir():
            if not (files := _frames_in(source)):
                raise PickglassError(f"there are no images in {source}")
            self._files = dict(zip(files, tracked_map(self._see_file, files, "Inspecting"), strict=True))
            return
        claimed, frames = video_frames(source)
        _check_count(claimed, source)
        self._video = [self._see(pixels) for pixels in tracked(islice(frames, MOST_FRAMES), "Inspecting", claimed)]
        self._video += [uninspected(f"{source.name} ends early")] * (claimed - len(self._video))

    def watch(self, folder: Path, idle_seconds: float) -> Iterator[None]:
        """Inspect files as they come, pausing after each batch, until none has come for a while."""
        if not folder.is_dir():
            raise PickglassError(f"{folder} is not a folder")
        before: dict[Path, tuple[int, int]] = {}
        taken: dict[Path, tuple[int, int]] = {}
        last_change = time.monotonic()
        while not taken or time.monotonic() < last_change + idle_seconds or before.items() - taken.items():
            time.sleep(POLL_SECONDS)
            states = _states(folder)
            # A file is read once it has stopped growing, and again if the camera had only paused.
            ready = [file for file, state in states.items() if before.get(file) == state != taken.get(file)]
            for file in ready:
                self._files[file], taken[file] = self._see_file(file), states[file]
            if ready or states != before:
                last_change = time.monotonic()
            before = states
            if ready:
                yield

    def take_the_rest(self, folder: Path) -> None:
        """When a watch is stopped, no frame that has come may be left out."""
        for file in _frames_in(folder):
            if file not in self._files or self._files[file].frame.problem:
                self._files[file] = self._see_file(file)

    def report(self, closing: Closing | None) -> Report:
        files = sorted(self._files, key=natural_order)
        sightings = self._video or [self._files[file] for file in files]
        numbers = frame_numbers(files) if files and self.names_count else range(len(sightings))
        roll = Roll(self.header, closing=closing)
        for number, sighting in zip(numbers, sightings, strict=True):
            roll.frames.append(sighting.frame._replace(number=number))
            for mark, crop in sighting.marks:
                roll.marks.append(mark._replace(id=len(roll.marks) + 1, frame=number))
                self.crops[len(roll.marks)] = crop
        return report_of(roll)

    def _see(self, pixels: Image) -> Sighting:
        camera = self.header.camera
        sighting = sighting_of(Look.at(pixels, self.inspector, camera), camera).within_limit(self._marks)
        self._marks += len(sighting.marks)
        return sighting

    def _see_file(self, file: Path) -> Sighting:
        try:
            return self._see(read_image(file, self.inspector.card.depth))
        except ImageError as error:
            return uninspected(str(error).replace(str(file), file.name))


def _check_count(frames: int, source: Path) -> None:
    if frames > MOST_FRAMES:
        raise PickglassError(f"{source} has {frames:,} frames, past the limit of {MOST_FRAMES:,} a roll")


def _frames_in(folder: Path) -> list[Path]:
    files = [file for file in find_files(folder) if not file.name.endswith(".overlay.png")]
    _check_count(len(files), folder)
    return files


def _states(folder: Path) -> dict[Path, tuple[int, int]]:
    states = {}
    for file in _frames_in(folder):
        with suppress(FileNotFoundError):
            facts = file.stat()
            states[file] = facts.st_size, facts.st_mtime_ns
    return states

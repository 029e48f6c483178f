"""A roll's frames in a folder or a video."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import cv2

from pickglass.errors import PickglassError
from pickglass.rolls.roll import MOST_FRAMES
from pickglass.runtime.geometry import Image

VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm")


def frame_numbers(files: Sequence[Path]) -> list[int]:
    """The place of each file, in order. Where the names count, a number left out is a missing frame."""
    in_order = list(range(len(files)))
    names = [re.split(r"([0-9]+)", file.with_suffix("").as_posix()) for file in files]
    if len({len(parts) for parts in names}) != 1:
        return in_order
    varying = [index for index, column in enumerate(zip(*names, strict=True)) if len(set(column)) > 1]
    # The counter is the one part that varies, or among several numbers (such as a time) the one that steps by 1.
    for index in (index for index in varying if index % 2):
        counts = [int(parts[index]) for parts in names]
        steps = [later - earlier for earlier, later in pairwise(counts)]
        step = min(steps)
        counting = step == 1 or (step > 1 and len(varying) == 1 and 2 * steps.count(step) >= len(steps))
        if counting and not any(size % step for size in steps) and sum(steps) // step < MOST_FRAMES:
            return [(count - counts[0]) // step for count in counts]
    return in_order


def video_frames(path: Path) -> tuple[int, Iterator[Image]]:
    """The number of frames that the file claims, and those that can be decoded."""
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise PickglassError(f"{path} is neither a folder nor a video ({', '.join(VIDEO_SUFFIXES)})")
    video = cv2.VideoCapture(str(path.resolve()))
    if not video.isOpened():
        raise PickglassError(f"{path} cannot be read as a video")

    def frames() -> Iterator[Image]:
        while (pixels := video.read()[1]) is not None:
            yield cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
        video.release()

    return max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0), frames()

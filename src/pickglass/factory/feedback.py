"""Bringing what a factory reviewed into its lines' data."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from pickglass.data.examples import Example
from pickglass.data.manifest import FLOOR
from pickglass.data.sheets import contact_sheet, with_labels
from pickglass.errors import PickglassError
from pickglass.factory.regions import WINDOW_PX, Lesson, Lessons
from pickglass.files import replacing, write_json
from pickglass.progress import say, tracked
from pickglass.rolls.records import Records
from pickglass.rolls.roll import Header
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import encode_image, write_image
from pickglass.runtime.result import GOOD
from pickglass.runtime.tiling import shrunk_to
from pickglass.workspace.layout import LinePaths, Workspace
from pickglass.workspace.tools import dvc, git

# The first roll is held out, since that is where the threshold is set.
SPLITS = ("validation", "train")
MOST_ON_SHEET = 240


@dataclass
class Intake:
    paths: LinePaths
    rolls: int = 0
    good: int = 0
    labelled: int = 0
    left_out: int = 0
    pictures: list[tuple[str, Image]] = field(default_factory=list)

    @property
    def sheet(self) -> Path:
        return self.paths.build / "feedback.png"


def bring_in(workspace: Workspace, files: Sequence[Path], *, dry_run: bool = False) -> list[Intake]:
    """Each line's .dvc file is staged as it was before, so git shows the change and can undo it."""
    intakes: dict[str, Intake] = {}
    for file in files:
        Records(file, create=False).close()
    for file in files:
        with closing(Records(file, create=False)) as records:
            for roll in map(records.roll, tracked(records.reviewed_rolls(), f"Reading {file.name}")):
                line = roll.header.style
                try:
                    lessons = Lessons(records, roll, workspace.params.line(line).mm_per_pixel)
                    if line not in intakes:
                        intakes[line] = _begin(workspace, line, dry_run)
                except PickglassError as error:
                    say(f"Roll {roll.header.id} is left out: {error}")
                    continue
                _take(intakes[line], roll.header, lessons, dry_run)
    for intake in intakes.values():
        if intake.pictures:
            write_image(intake.sheet, contact_sheet(intake.pictures, columns=6))
        if not dry_run:
            dvc(workspace.root, "add", "--quiet", str(intake.paths.data))
    return list(intakes.values())


def _begin(workspace: Workspace, line: str, dry_run: bool) -> Intake:
    paths = workspace.paths(line)
    if line in workspace.params.demo:
        raise PickglassError(f"the pipeline weaves the images of {line} anew, so it keeps no others")
    if not paths.data.is_dir():
        raise PickglassError(f"{paths.data} is not here; run `dvc pull`")
    if not dry_run:
        dvc(workspace.root, "add", "--quiet", str(paths.data))
        git(workspace.root, "add", str(paths.data_pointer))
    return Intake(paths)


def _name_of(header: Header) -> str:
    """Two machines may use one roll id, and so may two years."""
    digest = sha256(f"{header.station} {header.id} {header.opened_at}".encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', header.id)}-{digest}"


def _split_for(floor: Path, name: str, has_good: bool) -> str:
    """A roll stays where it is. A new one goes to the split with fewer rolls of its kind."""

    def rolls(split: str, kind: str) -> set[str]:
        return {file.stem.rpartition("_")[0] for file in (floor / split).glob(f"{kind}/*.png")}

    kind = GOOD if has_good else "images"
    return min(SPLITS, key=lambda split: (name not in rolls(split, "*"), len(rolls(split, kind))))


def _take(intake: Intake, header: Header, source: Lessons, dry_run: bool) -> None:
    lessons, name, floor = list(source), _name_of(header), intake.paths.data / FLOOR
    good = sum(not lesson.regions for lesson in lessons)
    split = _split_for(floor, name, has_good=good > 0)
    intake.rolls += 1
    intake.good += good
    intake.labelled += len(lessons) - good
    intake.left_out += source.left_out
    for lesson in lessons[: MOST_ON_SHEET - len(intake.pictures)]:
        label = lesson.regions[0].label if lesson.regions else GOOD
        picture = with_labels(Example(name, lesson.pixels, label, None, tuple(lesson.regions)))
        intake.pictures.append((f"{label}: {header.id} no. {lesson.mark}", shrunk_to(picture, WINDOW_PX)))
    if not dry_run:
        for lesson in lessons:
            _write(floor / split, f"{name}_{lesson.mark}", lesson)


def _write(folder: Path, stem: str, lesson: Lesson) -> None:
    # A revision may have turned good cloth into a defect, or the reverse.
    for stale in folder.glob(f"*/{stem}.*"):
        stale.unlink()
    image = folder / ("images" if lesson.regions else GOOD) / f"{stem}.png"
    with replacing(image) as draft:
        draft.write_bytes(encode_image(lesson.pixels))
    if lesson.regions:
        height, width = lesson.pixels.shape[:2]
        shapes = [
            {"label": label, "shape_type": "rectangle", "points": [[box.x, box.y], [box.right, box.bottom]]}
            for box, label, _ in lesson.regions
        ]
        labelme = {"imagePath": image.name, "imageData": None, "imageHeight": height, "imageWidth": width}
        write_json(image.with_suffix(".json"), labelme | {"shapes": shapes})

"""Every grader's measures on test images, and the activation map of each depth."""

import cv2
import numpy as np

from pickglass.data.examples import Examples
from pickglass.data.sheets import contact_sheet
from pickglass.models.alexnet_svm import GRADERS
from pickglass.models.alexnet_svm.subjects import Subject, grading_measures, subjects_in
from pickglass.models.family import Extras
from pickglass.runtime.geometry import Floats, Image, bounds
from pickglass.runtime.heads.class_network import ClassNetwork, windows_over
from pickglass.runtime.model import Model
from pickglass.runtime.result import GOOD

SHOWN_PX = 128
SHOWN_A_CLASS, MOST_SHOWN = 2, 16


def explain(model: Model, examples: Examples) -> Extras:
    head = model.head
    assert isinstance(head, ClassNetwork)
    subjects, classes = subjects_in(examples, model.card.names_defects), head.settings.classes
    if not subjects:
        return Extras()
    logits = np.stack([head.logits_of(examples[number].pixels, box) for number, box, _ in subjects])
    if model.card.names_defects:
        # As in service, a defect is never named good.
        logits[..., [label == GOOD for label in classes]] = -np.inf
    measures = {
        f"test {name} {grader}": value
        for number, grader in enumerate(GRADERS)
        for name, value in grading_measures(logits[:, number], classes, subjects).items()
    }
    shown: list[Subject] = []
    for label in sorted({subject.label for subject in subjects}):
        members = [subject for subject in subjects if subject.label == label]
        shown += members[:: -(-len(members) // SHOWN_A_CLASS)]
    rows = [_row(head, examples[subject.example].pixels, subject) for subject in shown[:MOST_SHOWN]]
    sheet = contact_sheet([picture for row in rows for picture in row], columns=len(rows[0]))
    return Extras(measures, {"Mean activation at each depth, from its least (dark) to its most (bright)": sheet})


def _row(head: ClassNetwork, pixels: Image, subject: Subject) -> list[tuple[str, Image]]:
    windows = windows_over(subject.box, bounds(pixels), head.settings.window)
    window = pixels[windows[len(windows) // 2].slices]
    maps = [(f"depth {depth}", _coloured(part)) for depth, part in enumerate(head.outputs_for(window)[1:], 1)]
    return [
        (caption, cv2.resize(picture, (SHOWN_PX, SHOWN_PX), interpolation=cv2.INTER_NEAREST))
        for caption, picture in [(subject.label, window), *maps]
    ]


def _coloured(activation: Floats) -> Image:
    levels = cv2.normalize(activation, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)

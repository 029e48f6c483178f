"""What the classifier is asked about, and how well each grader answers. This needs no torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from pickglass.data.examples import Example
from pickglass.runtime.geometry import Box, Floats, bounds


class Subject(NamedTuple):
    """A whole image or a labelled region, by the number of its example."""

    example: int
    box: Box
    label: str


def subjects_in(examples: Sequence[Example], names_defects: bool) -> list[Subject]:
    if names_defects:
        return [
            Subject(number, region.box, region.label)
            for number, example in enumerate(examples)
            for region in example.regions
        ]
    return [Subject(number, bounds(example.pixels), example.label) for number, example in enumerate(examples)]


def grading_measures(logits: Floats, classes: list[str], subjects: Sequence[Subject]) -> dict[str, float]:
    """Accuracy and macro F1, from a row of logits for each subject."""
    truth, given = np.array([subject.label for subject in subjects]), np.array(classes)[logits.argmax(axis=1)]
    macro_f1 = f1_score(truth, given, labels=np.unique(truth), average="macro")
    return {"accuracy": float(np.mean(truth == given)), "macro_f1": float(macro_f1)}

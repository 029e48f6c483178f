"""Inspecting a frame with a line's finder, its classifier, or both."""

from pathlib import Path

import numpy as np

from pickglass.errors import ImageError, PickglassError
from pickglass.runtime.cloth import Cloth, find_cloth
from pickglass.runtime.geometry import Box, Image
from pickglass.runtime.heads import ClassifierHead, Detection
from pickglass.runtime.images import as_grey
from pickglass.runtime.locating import locate
from pickglass.runtime.model import Model
from pickglass.runtime.prepare import prepare
from pickglass.runtime.result import GOOD, Defect, Finding, Grade, Inspection
from pickglass.runtime.threads import one_frame


class Inspector:
    """A classifier alone grades the whole frame. Beside a finder, it names the finder's defects."""

    def __init__(self, *models: Model) -> None:
        by_role = {model.card.role: model for model in models}
        if not models or len(by_role) < len(models):
            raise PickglassError("give one finder, one classifier, or one of each")
        self.finder, self.classifier = by_role.get("finder"), by_role.get("classifier")
        self.card = (self.finder or models[0]).card
        self.stamps = [model.stamp for model in models]

    @classmethod
    def load(cls, *folders: Path | str) -> "Inspector":
        return cls(*(Model.load(folder) for folder in folders))

    @one_frame()
    def inspect(self, frame: Image, *, least_score: float = 1) -> Inspection:
        """Inspect 8-bit grey or RGB pixels.

        A `least_score` below 1 also lists a box-finding model's weaker boxes, for precision-recall
        curves. They never change the verdict.
        """
        if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (3,)):
            raise ImageError(f"a frame must be 8-bit grey or RGB, not {frame.dtype} of shape {frame.shape}")
        cloth = find_cloth(as_grey(frame), self.card.preprocess) if frame.size else None
        if cloth is None:
            return Inspection(verdict="no_cloth", models=self.stamps)
        result = Inspection(verdict="pass", cloth=cloth.box, models=self.stamps)
        if self.card.likeness:
            result.findings = self.card.likeness.findings(frame, cloth)
        if self.finder:
            result.heat, detections = locate(self.finder, frame, cloth, least_score)
            result.score = round(result.heat.peak, 4)
            if self.classifier and detections:
                names = name_regions(self.classifier, frame, cloth, [found.box for found in detections])
                detections = [found._replace(label=name) for found, name in zip(detections, names, strict=True)]
            result.defects = [self._defect(found) for found in sorted(detections, key=lambda d: -d.score)]
        elif self.classifier:
            result.grade = _grade(self.classifier, frame, cloth)
            result.score = round(1 - result.grade.probabilities.get(GOOD, 0), 4)
            if result.grade.label != GOOD:
                detail = f"The frame is graded '{result.grade.label}'."
                result.findings.append(Finding(reason="rejected_grade", detail=detail))
        if result.findings or any(defect.score >= 1 for defect in result.defects):
            result.verdict = "fail"
        return result

    def unreadable(self, error: ImageError) -> Inspection:
        finding = Finding(reason="unreadable", detail=str(error))
        return Inspection(verdict="unreadable", findings=[finding], models=self.stamps)

    def _defect(self, found: Detection) -> Defect:
        scale = self.card.mm_per_pixel
        size_mm = (round(found.box.width * scale, 2), round(found.box.height * scale, 2)) if scale else None
        return Defect(box=found.box, score=round(found.score, 4), label=found.label, size_mm=size_mm)


def name_regions(classifier: Model, frame: Image, cloth: Cloth, boxes: list[Box]) -> list[str]:
    """The finder decides that something is a defect, so `good` is never its name."""
    assert isinstance(classifier.head, ClassifierHead)
    in_cloth = [box.moved(-cloth.box.x, -cloth.box.y) for box in boxes]
    pixels = prepare(frame, cloth.box, classifier.card.preprocess, classifier.card.colour)
    chances = classifier.head.classify_regions(pixels, in_cloth)
    return [max(sorted(chance.keys() - {GOOD}), key=chance.__getitem__) for chance in chances]


def _grade(classifier: Model, frame: Image, cloth: Cloth) -> Grade:
    assert isinstance(classifier.head, ClassifierHead)
    chances = classifier.head.classify(prepare(frame, cloth.core, classifier.card.preprocess, classifier.card.colour))
    rounded = {label: round(chance, 4) for label, chance in chances.items()}
    return Grade(label=max(chances, key=chances.__getitem__), probabilities=rounded)

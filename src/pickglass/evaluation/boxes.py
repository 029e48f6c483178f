"""Mean average precision of boxes with classes, by the COCO evaluator."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pickglass.data.manifest import Region
from pickglass.evaluation.outcome import Outcome
from pickglass.runtime.result import Defect


def add_box_measures(outcome: Outcome, truths: Sequence[Sequence[Region]], answers: Sequence[Sequence[Defect]]) -> None:
    """Add mAP at an IoU of 0.5, and each class's AP and curve."""
    classes = sorted({region.label for regions in truths for region in regions})

    def collection(frames: Sequence[Sequence[Any]]) -> COCO:
        known = [(frame, item) for frame, items in enumerate(frames) for item in items if item.label in classes]
        coco = COCO()
        coco.dataset = {
            "images": [{"id": frame} for frame in range(len(frames))],
            "categories": [{"id": index} for index in range(len(classes))],
            "annotations": [
                {"id": number, "image_id": frame, "category_id": classes.index(item.label), "iscrowd": 0}
                | {"bbox": list(item.box), "area": item.box.area, "score": getattr(item, "score", 1)}
                for number, (frame, item) in enumerate(known, 1)
            ],
        }
        coco.createIndex()
        return coco

    with redirect_stdout(io.StringIO()):
        evaluator = COCOeval(collection(truths), collection(answers), "bbox")
        evaluator.params.iouThrs, evaluator.params.maxDets = np.array([0.5]), [100]
        evaluator.params.areaRng, evaluator.params.areaRngLbl = [[0, 1e10]], ["all"]
        evaluator.evaluate()
        evaluator.accumulate()
    precision = evaluator.eval["precision"][0, :, :, 0, 0]
    outcome.measures["map50"] = float(precision.mean())
    for label, curve in zip(classes, precision.T.tolist(), strict=True):
        outcome.measures[f"ap50 {label}"] = float(np.mean(curve))
        points = zip(evaluator.params.recThrs.tolist(), curve, strict=True)
        outcome.curves[f"boxes: {label}"] = [{"recall": r, "precision": p} for r, p in points]

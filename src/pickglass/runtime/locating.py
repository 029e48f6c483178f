"""Running a finder over the cloth of one frame."""

from math import ceil

import numpy as np

from pickglass.errors import PickglassError
from pickglass.runtime.cloth import Cloth
from pickglass.runtime.defects import detections_in
from pickglass.runtime.geometry import Box, Floats, Image, bounds
from pickglass.runtime.heads import Detection, Evidence, FinderHead
from pickglass.runtime.heat import HeatMap
from pickglass.runtime.model import Model
from pickglass.runtime.pieces import joined
from pickglass.runtime.prepare import prepare
from pickglass.runtime.tiling import Tile

OUTLINE = 0.7
# Each band is seen with this much of its neighbours, so that no border shows between them.
BAND_OVERLAP_PX = 48


def locate(finder: Model, frame: Image, cloth: Cloth, least_score: float) -> tuple[HeatMap, list[Detection]]:
    assert isinstance(finder.head, FinderHead)
    card, area = finder.card, cloth.box
    seen = [band.grown(BAND_OVERLAP_PX).within(Box(band.x, area.y, band.width, area.height)) for band in cloth.bands]
    evidence = [finder.head.locate(prepare(frame, box, card.preprocess, card.colour)) for box in seen]
    first = evidence[0]
    values = first.heat if len(evidence) == 1 else _one_map(cloth, seen, evidence)
    if card.threshold != 1:
        values = values / np.float32(card.threshold)
    heat = HeatMap(values, first.stride, area, OUTLINE if first.outline is None else first.outline / card.threshold)
    if not np.isfinite(heat.peak):
        raise PickglassError(f"model {finder.id} gave scores that are not numbers; train it again")
    if first.detections is None:
        return heat, detections_in(heat)
    in_bands = [
        [
            Detection(found.box.moved(box.x, box.y).within(box), found.score / card.threshold, found.label)
            for found in part.detections or []
        ]
        for box, part in zip(seen, evidence, strict=True)
    ]
    whole = joined(list(map(Tile, seen, cloth.bands)), in_bands)
    return heat, [found for found in whole if found.score >= least_score]


def _one_map(cloth: Cloth, seen: list[Box], evidence: list[Evidence]) -> Floats:
    area, stride = cloth.box, evidence[0].stride
    whole = np.zeros((ceil(area.height / stride), ceil(area.width / stride)), np.float32)
    for band, box, part in zip(cloth.bands, seen, evidence, strict=True):
        placed = bounds(part.heat).moved(round((box.x - area.x) / stride), round((box.y - area.y) / stride))
        rows = Box.between(0, (band.y - area.y) // stride, whole.shape[1], ceil((band.bottom - area.y) / stride))
        kept = placed.within(rows)
        whole[kept.slices] = part.heat[kept.moved(-placed.x, -placed.y).slices]
    return whole

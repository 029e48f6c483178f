"""Scoring a network on a fixed part of the validation split while it trains."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import nn

from pickglass.data.examples import Example
from pickglass.data.planting import with_defects
from pickglass.evaluation.curves import Ranking
from pickglass.models.blocks.pictures import VIEW_PX, close_ups
from pickglass.models.family import Job
from pickglass.runtime.engine import as_batch
from pickglass.runtime.geometry import Floats, bounds
from pickglass.runtime.tiling import padded_to_multiple, tiles
from pickglass.training.loop import device

MOST_REAL_VIEWS = 24
# With fewer views of real defects than this, views with planted ones are added.
ENOUGH_REAL_VIEWS = 5
PLANTED_VIEWS = 16


class HeldOut:
    """The same views whatever the settings, so that a search can compare its trials."""

    def __init__(self, job: Job) -> None:
        self.views = list(
            islice(close_ups(job.validation.where(lambda s: bool(s.masks or s.regions))), MOST_REAL_VIEWS)
        )
        if len(self.views) < ENOUGH_REAL_VIEWS:
            rng = np.random.default_rng(job.seed)
            for turn in range(PLANTED_VIEWS):
                example = job.validation[turn % len(job.validation)]
                places = tiles(bounds(example.pixels), VIEW_PX, VIEW_PX, margin=0)
                self.views.append(with_defects(example.cropped(places[int(rng.integers(len(places)))].kept), rng))

    def heats(self, network: nn.Module, align: int) -> Iterator[tuple[Example, Floats]]:
        for view in self.views:
            outputs = network(torch.as_tensor(as_batch([padded_to_multiple(view.pixels, align)]), device=device()))
            yield view, outputs[0][0, 0].cpu().numpy()[bounds(view.pixels).slices]


def pixel_ap(heats: list[tuple[Example, Floats]]) -> float:
    ranking = Ranking.empty()
    for view, heat in heats:
        assert view.mask is not None
        ranking.count(heat, view.mask)
    return ranking.average_precision if ranking.measurable else 0

"""Scoring a network on a fixed part of the validation split while it trains."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from pickglass.data.examples import Example
from pickglass.data.planting import with_defects
from pickglass.evaluation.curves import Ranking
from pickglass.models.blocks.crops import labelled, surveyed
from pickglass.models.blocks.pictures import VIEW_PX, close_ups
from pickglass.models.family import Job
from pickglass.runtime.engine import as_batch
from pickglass.runtime.geometry import Floats, Image, bounds
from pickglass.runtime.tiling import padded_to_multiple, tiles
from pickglass.training.loop import device

# With fewer views of real defects than this, views with planted ones are added.
ENOUGH_REAL_VIEWS = 5
PLANTED_VIEWS = 16


def held_out_views(job: Job) -> list[Example]:
    """Views of defects. They are the same whatever the settings, so that a search can compare its trials."""
    views = list(close_ups(surveyed(labelled(job.validation))))
    if len(views) < ENOUGH_REAL_VIEWS:
        rng = np.random.default_rng(job.seed)
        for turn in range(PLANTED_VIEWS):
            example = job.validation[turn % len(job.validation)]
            places = tiles(bounds(example.pixels), VIEW_PX, VIEW_PX, margin=0)
            views.append(with_defects(example.cropped(places[int(rng.integers(len(places)))].kept), rng))
    return views


def output_for(network: nn.Module, pixels: Image, align: int, output: int = 0) -> Floats:
    """One of the network's outputs, as (channels, height, width)."""
    outputs = network(torch.as_tensor(as_batch([padded_to_multiple(pixels, align)]), device=device()))
    return outputs[output][0, :, : pixels.shape[0], : pixels.shape[1]].cpu().numpy()


def pixel_ap(views: Sequence[Example], heats: Sequence[Floats]) -> float:
    ranking = Ranking.empty()
    for view, heat in zip(views, heats, strict=True):
        assert view.mask is not None
        ranking.count(heat, view.mask)
    return ranking.average_precision if ranking.measurable else 0

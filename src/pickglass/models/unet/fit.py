"""Training the U-Net, and cross-validating it."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pickglass.models.blocks.crops import grey_levels
from pickglass.models.blocks.held_out import held_out_views, output_for, pixel_ap
from pickglass.models.blocks.u_network import UNetwork
from pickglass.models.family import Extras, Fitted, Job
from pickglass.models.unet import EVEN_ODDS, Settings
from pickglass.models.unet.batches import Batches
from pickglass.models.unet.explain import dice, paper_measures
from pickglass.models.unet.folds import folds_of, summary
from pickglass.runtime.engine import NETWORK_FILE
from pickglass.runtime.heads.heat_network import HeatNetwork
from pickglass.training.export import export_onnx
from pickglass.training.loop import seed_torch, train_network

# Few pixels are defects. Starting from that spares the first steps.
FIRST_LOGIT = -2.5


class Segmenter(nn.Module):
    def __init__(self, settings: Settings, levels: tuple[float, float], channels: int) -> None:
        super().__init__()
        self.logits = UNetwork(
            settings, levels, channels, 1, input_links=settings.input_links, output_links=settings.output_links
        )
        assert self.logits.last.bias is not None
        nn.init.constant_(self.logits.last.bias, FIRST_LOGIT)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (functional.softplus(self.logits(pixels)),)

    def loss(self, pixels: Tensor, masks: Tensor) -> Tensor:
        logits = self.logits(pixels)
        chances = torch.sigmoid(logits)
        overlap = (2 * (chances * masks).sum() + 1) / (chances.sum() + masks.sum() + 1)
        return functional.binary_cross_entropy_with_logits(logits, masks) + 1 - overlap


def fit(job: Job, settings: Settings) -> Fitted:
    folds = folds_of(job.train, settings.folds, job.seed) if settings.folds else []
    job = replace(job, seconds=job.seconds / (len(folds) + 1))
    head_settings = settings.head_settings(outline=EVEN_ODDS)
    # The model comes first, so that a search can stop a poor trial before its folds.
    network = _trained(job, settings)
    measured = []
    for number, (kept, held_out) in enumerate(folds, 1):
        checkpoints = job.checkpoints and job.checkpoints / f"fold-{number}"
        fold_job = replace(job, train=kept, checkpoints=checkpoints, report=lambda done, measures: None)
        measured.append(paper_measures(HeatNetwork(head_settings, _trained(fold_job, settings)), held_out))
    return Fitted(head_settings, {NETWORK_FILE: network}, EVEN_ODDS, extras=Extras(summary(measured)))


def _trained(job: Job, settings: Settings) -> bytes:
    seed_torch(job.seed)
    channels = 3 if job.colour else 1
    network, views = Segmenter(settings, grey_levels(job.train), channels), held_out_views(job)

    def validate() -> dict[str, float]:
        heats = [output_for(network, view.pixels, settings.align)[0] for view in views]
        precision, overlap = pixel_ap(views, heats), float(np.mean(list(map(dice, views, heats))))
        return {"score": (precision + overlap) / 2, "pixel_ap": precision, "dice": overlap}

    train_network(network, job, settings, batch_of=Batches(job, settings), loss_of=network.loss, validate=validate)
    return export_onnx(network, (channels, 2 * settings.align, 3 * settings.align), any_size=True)

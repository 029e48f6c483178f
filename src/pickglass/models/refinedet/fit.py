"""Training RefineDet, validated by mAP through the head that will serve it."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from pickglass.evaluation.boxes import add_box_measures
from pickglass.evaluation.outcome import Outcome
from pickglass.models.family import Fitted, Job
from pickglass.models.refinedet import Settings
from pickglass.models.refinedet.crops import Crops
from pickglass.models.refinedet.losses import Truth, detection_loss
from pickglass.models.refinedet.network import RefineDet
from pickglass.runtime.engine import NETWORK_FILE, Engine
from pickglass.runtime.heads.box_network import LEAST_THRESHOLD, BoxNetwork, BoxNetworkSettings
from pickglass.runtime.looks import looks_of
from pickglass.runtime.result import Defect
from pickglass.sampling import evenly
from pickglass.training.export import export_onnx
from pickglass.training.loop import device, seed_torch, train_network

MOST_VALIDATION_FRAMES = 120


class _TorchEngine(Engine):
    def __init__(self, network: RefineDet) -> None:
        self.network = network

    # The head calls this from other threads, each of which has its own gradient mode.
    @torch.no_grad()
    def _run(self, batch: NDArray[Any]) -> list[NDArray[Any]]:
        return [output.cpu().numpy() for output in self.network(torch.as_tensor(batch, device=device()))]


def fit(job: Job, settings: Settings) -> Fitted:
    seed_torch(job.seed)
    crops = Crops(job, settings)
    network = RefineDet(settings, len(crops.classes), job.train)
    # Attention pools over all that it sees, so a tile is not much larger than a training crop.
    head_settings = BoxNetworkSettings(
        classes=crops.classes,
        scale=crops.scale,
        tile=settings.crop * 3 // 2,
        margin=settings.crop // 4,
        looks=looks_of(settings.looks, flips=job.augment.flip, transposes=crops.transposes),
    )
    head = BoxNetwork(head_settings, _TorchEngine(network))
    frames = evenly(job.validation, MOST_VALIDATION_FRAMES)

    def loss_of(pixels: Tensor, unlabelled: Tensor, *truth: Tensor) -> Tensor:
        refined, detected = network.stages(pixels)
        return detection_loss(settings.loss, refined, detected, Truth(*truth), unlabelled)

    def validate() -> dict[str, float]:
        truths, outcome = [frame.regions for frame in frames], Outcome()
        if not any(truths):
            # With no defect held out, every validation ties and the last weights are kept.
            return {"score": 0}
        answers = [[Defect(**found._asdict()) for found in head.detect(frame.pixels)] for frame in frames]
        add_box_measures(outcome, truths, answers)
        return {"score": outcome.measures["map50"]} | outcome.measures

    train_network(network, job, settings, batch_of=crops.batch, loss_of=loss_of, validate=validate)
    exported = export_onnx(network, (3 if job.colour else 1, settings.crop, settings.crop), any_size=True)
    return Fitted(head_settings, {NETWORK_FILE: exported}, least_threshold=LEAST_THRESHOLD)

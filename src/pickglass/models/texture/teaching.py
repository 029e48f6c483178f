"""Training and exporting the network cue."""

import numpy as np
import torch

from pickglass.evaluation.curves import Ranking
from pickglass.models.family import Job
from pickglass.models.texture import Settings
from pickglass.models.texture.integers import in_integers
from pickglass.models.texture.lessons import make_lessons
from pickglass.models.texture.network import WeaveNetwork
from pickglass.training.export import check_export
from pickglass.training.loop import device, seed_torch, train_network

SHOWINGS_OF_A_CROP = 4
MOST_CROPS, EXAM_CROPS, RANGING_CROPS = 24_000, 240, 256
# The same for every trial, so that a search can compare them.
EXAM = Settings(faintest=0.3, other_weaves=0)
# As a share of the largest output.
ROUNDING_TOLERANCE = 0.03


def taught_network(job: Job, settings: Settings) -> bytes:
    crops = min(-(-settings.steps * settings.batch // SHOWINGS_OF_A_CROP), MOST_CROPS)
    lessons = make_lessons(job.train, job.augment, settings, crops, (job.seed, 0))
    exam = make_lessons(job.validation, job.augment, EXAM, EXAM_CROPS, (job.seed, 1))
    # Its steps are too small to share out, and one thread gives the same weights whatever the number of cores.
    seed_torch(job.seed, most_threads=1)
    network = WeaveNetwork(settings.channels)

    def validate() -> dict[str, float]:
        presence, outline = network(torch.as_tensor(exam.cells, device=device()))
        heat = torch.pixel_shuffle(presence.sigmoid() * outline.permute(0, 3, 1, 2), 2)
        ranking = Ranking.empty()
        ranking.count(heat.cpu().numpy(), exam.cover >= 0.5)
        return {"score": ranking.average_precision}

    train_network(
        network,
        job,
        settings,
        batch_of=lambda rng: lessons.batch(rng, settings.batch),
        loss_of=network.loss,
        validate=validate,
    )
    exported = in_integers(network, torch.as_tensor(lessons.cells[:RANGING_CROPS]))
    check_export(exported, network, torch.as_tensor(exam.cells[:16]), ROUNDING_TOLERANCE, spread=np.mean)
    return exported

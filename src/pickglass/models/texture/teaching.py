"""Training and exporting the network cue."""

import cv2
import numpy as np
import torch

from pickglass.data.examples import Examples
from pickglass.evaluation.curves import Ranking
from pickglass.models.family import Job
from pickglass.models.texture import Settings
from pickglass.models.texture.export import as_onnx
from pickglass.models.texture.lessons import make_lessons
from pickglass.models.texture.network import WeaveNetwork
from pickglass.runtime.images import as_grey
from pickglass.sampling import evenly
from pickglass.training.export import check_export
from pickglass.training.loop import device, seed_torch, train_network

SHOWINGS_OF_A_CROP = 4
MOST_CROPS, EXAM_CROPS, RANGING_CROPS = 24_000, 240, 256
# The same for every trial, so that a search can compare them.
EXAM = Settings(faintest=0.3, other_weaves=0)
FOR_PLAIN, FOR_PATTERN = {"channels": 16, "other_weaves": 0.35}, {"channels": 32, "other_weaves": 0.05}
# What is left of the contrast once the yarns are blurred away, as a share of the brightness.
PATTERN_CONTRAST = 0.045
# As a share of the largest output.
ROUNDING_TOLERANCE = 0.03


def _suited(settings: Settings, examples: Examples) -> Settings:
    sample = evenly(examples, 8)
    greys = [as_grey(example.pixels[:1024, :1024]) for example in sample]
    contrast = np.median([cv2.GaussianBlur(grey, (0, 0), 3).std() / grey.mean() for grey in greys])
    suited = FOR_PATTERN if contrast > PATTERN_CONTRAST else FOR_PLAIN
    return settings.model_copy(
        update={name: value for name, value in suited.items() if getattr(settings, name) is None}
    )


def taught_network(job: Job, settings: Settings) -> bytes:
    settings = _suited(settings, job.train)
    assert settings.channels
    crops = min(-(-settings.steps * settings.batch // SHOWINGS_OF_A_CROP), MOST_CROPS)
    lessons = make_lessons(job.train, job.augment, settings, crops, (job.seed, 0))
    exam = make_lessons(job.validation, job.augment, EXAM, EXAM_CROPS, (job.seed, 1))
    # Its steps are too small to share out, and one thread gives the same weights whatever the number of cores.
    seed_torch(job.seed, most_threads=1)
    network = WeaveNetwork(settings.channels, lessons.cells[:RANGING_CROPS])

    def validate() -> dict[str, float]:
        features = network.features(torch.as_tensor(exam.cells, device=device()))
        heat = torch.pixel_shuffle(network.presence(features).sigmoid() * network.outline(features).sigmoid(), 2)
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
    exported = as_onnx(network, torch.as_tensor(lessons.cells[:RANGING_CROPS]), settings.int8)
    check_export(exported, network, torch.as_tensor(exam.cells[:16]), ROUNDING_TOLERANCE, spread=np.mean)
    return exported

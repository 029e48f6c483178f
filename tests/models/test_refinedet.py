from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from support import finder_with

from pickglass.config.line import Augment, Candidate
from pickglass.data.examples import Example, Examples
from pickglass.data.manifest import Region, Sample
from pickglass.data.masks import mask_of
from pickglass.models.candidates import settings_of
from pickglass.models.family import Job
from pickglass.models.refinedet import Settings
from pickglass.models.refinedet.anchors import decoded, encoded
from pickglass.models.refinedet.crops import Crops
from pickglass.models.refinedet.fit import fit
from pickglass.models.refinedet.losses import LOSSES, Truth, detection_loss
from pickglass.models.refinedet.network import ChannelAttention, RefineDet, SqueezeExcite
from pickglass.runtime.cloth import Cloth
from pickglass.runtime.engine import Engine
from pickglass.runtime.geometry import Box
from pickglass.runtime.heads import load_head
from pickglass.runtime.heads.box_network import LEAST_THRESHOLD, BoxNetwork, BoxNetworkSettings
from pickglass.runtime.locating import locate

SMALL = {"backbone": "test_resnet", "weights": "random", "frozen_stages": 0, "channels": 16, "crop": 64}
LEVELS = {"hole": 220, "stain": 20}


def marked(*regions, shape=(96, 128)):
    pixels = np.random.default_rng(regions[0].box).normal(100, 4, shape).astype(np.uint8)
    for box, label, _ in regions:
        pixels[box.slices] = LEVELS[label]
    return Example("cloth", pixels, regions[0].label, mask_of(regions, *shape), regions, rough=True)


def job_of(examples):
    samples = [
        Sample(path=example.name, label=example.label, source=str(index), regions=example.regions)
        for index, example in enumerate(examples)
    ]
    train = Examples(samples, lambda sample: examples[int(sample.source)])
    return Job(train, train[:4], False, Augment(), seed=0, seconds=1e6, report=lambda done, measures: None)


def overlap(one, other):
    shared = one.within(other).area
    return shared / (one.area + other.area - shared)


class BrightBoxes(Engine):
    """Stands in for a network: a sure box around each bright patch, with its class in doubt."""

    def _run(self, batch):
        corners = cv2.connectedComponentsWithStats((batch[0, 0] > 160).view(np.uint8))[2][None, 1:, :4].astype(float)
        corners[..., 2:] += corners[..., :2]
        logits = np.full(corners.shape[:2], 3.0)
        return [corners, logits, logits, np.full((*logits.shape, 2), [0.55, 0.45])]


def test_a_defect_that_crosses_many_tiles_is_one_box_with_one_name():
    boxes = [Box(40, 250, 880, 20), Box(236, 40, 30, 30), Box(236, 90, 30, 30), Box(700, 300, 24, 380)]
    pixels = marked(*(Region(box, "hole") for box in boxes), shape=(700, 1000)).pixels
    head = BoxNetwork(BoxNetworkSettings(classes=["hole", "stain"], scale=0.5, tile=128, margin=32), BrightBoxes())
    evidence = head.locate(pixels)
    alarms = sorted(found for found in evidence.detections if found.score >= LEAST_THRESHOLD)
    assert [(found.box, found.label) for found in alarms] == [(box, "hole") for box in boxes]
    assert evidence.heat.max() == pytest.approx(alarms[0].score)
    assert not evidence.heat[:, :5].any()
    assert head.locate(np.full((20, 17), 100, np.uint8)).detections == []


def test_a_defect_across_the_bands_of_a_skewed_frame_is_one_box():
    box, cloth = Box(300, 100, 24, 400), Cloth((Box(0, 0, 600, 300), Box(40, 300, 600, 300)))
    settings = BoxNetworkSettings(classes=["hole", "stain"], scale=1, tile=999, margin=32)
    model = finder_with(BoxNetwork(settings, BrightBoxes()))
    _, found = locate(model, marked(Region(box, "hole"), shape=(600, 640)).pixels, cloth, least_score=1)
    assert [each.box for each in found] == [box]


def test_offsets_lead_back_to_their_box():
    anchors, boxes = torch.tensor([[0.0, 0, 32, 16]]), torch.tensor([[5.0, -3, 11, 60]])
    assert torch.allclose(decoded(encoded(boxes, anchors), anchors), boxes, atol=1e-4)


def test_crops_keep_their_boxes_on_the_defects():
    crops = Crops(job_of([marked(Region(Box(40, 30, 36, 24), "hole"))]), Settings(**SMALL, scale=0.8))
    assert crops.transposes
    for seed in range(6):
        pixels, _, images, corners, _ = crops.batch(np.random.default_rng(seed))
        assert len(images)
        for image, (left, top, right, bottom) in zip(images, corners.astype(int), strict=True):
            assert pixels[image, 0, top:bottom, left:right].mean() > 170


def test_lines_that_keep_a_direction_are_not_transposed_and_specks_are_not_shrunk():
    crops = Crops(job_of([marked(Region(Box(40, 0, 2, 16), "hole"))]), Settings(**SMALL))
    assert not crops.transposes
    assert crops.scale == 1


@pytest.mark.parametrize("on", [True, False])
def test_the_switches_add_a_block_to_each_level(on):
    settings = Settings(**SMALL, stretch_contrast=False, channel_attention=on, squeeze_excite=not on)
    kinds = [type(module) for module in RefineDet(settings, 2, []).modules()]
    assert (kinds.count(ChannelAttention), kinds.count(SqueezeExcite)) == ((4, 0) if on else (0, 4))


@pytest.mark.parametrize("kind", LOSSES)
def test_a_batch_of_good_cloth_has_a_loss(kind):
    stages = RefineDet(Settings(**SMALL, stretch_contrast=False), 2, []).stages(torch.rand(2, 1, 64, 64))
    nothing = Truth(torch.zeros(0).long(), torch.zeros(0, 4), torch.zeros(0).long())
    assert 0 < detection_loss(kind, *stages, nothing, torch.zeros(2, 64, 64, dtype=torch.bool)) < 1


def test_the_paper_preset_has_the_published_levels():
    settings = settings_of(Candidate(family="refinedet", preset="paper", settings={"weights": "random"}))
    with torch.no_grad():
        corners = RefineDet(settings, 4, []).eval()(torch.zeros(1, 3, 320, 320))[0]
    assert corners.shape == (1, 3 * (40**2 + 20**2 + 10**2 + 5**2), 4)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_export_finds_and_names_defects_in_a_larger_frame(loss):
    rng = np.random.default_rng(0)
    boxes = [Box(*rng.integers(8, 60, 2).tolist(), *rng.integers(16, 30, 2).tolist()) for _ in range(16)]
    examples = [marked(Region(box, label)) for box in boxes for label in LEVELS]
    fitted = fit(job_of(examples), Settings(**SMALL, loss=loss, steps=120, learning_rate=5e-3, validations=1))
    head = load_head("box_network", fitted.head_settings.model_dump(), fitted.files)
    regions = Region(Box(30, 100, 24, 20), "hole"), Region(Box(200, 40, 20, 26), "stain")
    found = sorted(head.locate(marked(*regions, shape=(150, 270)).pixels).detections, key=lambda d: -d.score)
    for box, label, _ in regions:
        assert overlap(next(d.box for d in found if d.label == label), box) > 0.5


def test_the_tightest_copy_of_a_photograph_is_drawn_most():
    sides = {"a.rf.1.jpg": 30, "a.rf.2.jpg": 20, "b.jpg": 40}
    examples = [replace(marked(Region(Box(9, 9, side, side), "hole")), name=name) for name, side in sides.items()]
    loose, tight, alone = Crops(job_of(examples), Settings(**SMALL)).weights["hole"]
    assert 0 < loose < alone < tight

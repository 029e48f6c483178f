from itertools import product

import numpy as np
import pytest
import torch

from pickglass.config.line import Candidate, Line
from pickglass.data.examples import Example, Examples
from pickglass.data.manifest import Region, Sample
from pickglass.data.synthetic.cloth import make_style
from pickglass.data.synthetic.datasets import write_finder_set
from pickglass.errors import PickglassError
from pickglass.models.unet import FAMILY, Settings
from pickglass.models.unet.explain import paper_measures
from pickglass.models.unet.fit import Segmenter
from pickglass.models.unet.folds import folds_of
from pickglass.runtime.geometry import Box
from pickglass.training.learn import learn, training_data

LEVELS = (100.0, 20.0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twill")
    counts = {"train_good": 3, "train_defective": 10, "test_good": 0, "test_defective": 0}
    write_finder_set(folder, make_style("twill", 1, colour=False), seed=1, height=64, width=96, edges=False, **counts)
    return folder


def learned(folder, **candidate):
    return learn(folder, Line(candidates=[Candidate(family="unet", **candidate)]))


def test_it_learns_to_outline_defects(folder):
    model = learned(folder, settings={"steps": 120, "crop_px": 32, "poolings": 2, "validations": 1}).model
    extras = FAMILY.explain(model, training_data(folder, Line()).prepared("validation"))
    assert extras.measures["best_dice"] >= extras.measures["mean_dice"] > 0.5
    assert "Labels, probabilities and masks" in extras.figures


def test_the_paper_preset_cross_validates(folder):
    measures = learned(folder, preset="paper", settings={"steps": 1, "width": 2, "folds": 2}).extras.measures
    assert measures["folds_mean_dice"] == (measures["fold_1_mean_dice"] + measures["fold_2_mean_dice"]) / 2


def test_folds_keep_a_photographs_copies_together():
    samples = [
        Sample(path=f"{source}-{copy}", source=str(source), label="hole", masks=["mask"] if source < 4 else [])
        for source, copy in product(range(9), range(3))
    ]
    examples = Examples(samples, load=None)
    folds = folds_of(examples, 4, seed=0)
    assert sorted(sample.path for _, held_out in folds for sample in held_out.samples) == [s.path for s in samples]
    for kept, held_out in folds:
        assert len(kept) + len(held_out) == len(samples)
        assert not {sample.source for sample in kept.samples} & {sample.source for sample in held_out.samples}
        assert any(sample.masks for sample in held_out.samples)
    with pytest.raises(PickglassError, match="lower `folds`"):
        folds_of(examples, 5, seed=0)


def reach_of(settings):
    """How far from its own pixel any output of one pooled cell draws on the input."""
    network = Segmenter(settings, LEVELS, 1).double().eval()
    for weight in network.parameters():
        torch.nn.init.constant_(weight, 0.1)
    side, reaches = settings.align, []
    for column in range(16 * side, 17 * side):
        # Each pixel in turn would be the maximum of its pool in a ramp one way or the other.
        for slope in (0.01, -0.01):
            pixels = (200 + slope * torch.arange(32.0 * side).double()).repeat(1, 1, side, 1).requires_grad_()
            network.logits(pixels)[0, 0, 0, column].backward()
            reaches.append((pixels.grad[0, 0].sum(0).nonzero() - column).abs().max().item())
    return max(reaches)


def test_the_tiles_margin_covers_what_the_network_sees_and_dilation_widens_it():
    dilated, plain = (Settings(width=1, poolings=2, dilated=on) for on in (True, False))
    assert reach_of(plain) <= plain.head_settings().margin < reach_of(dilated) <= dilated.head_settings().margin


def test_each_link_adds_weights_that_the_output_depends_on():
    sizes = set()
    for inputs, outputs in product([False, True], repeat=2):
        network = Segmenter(Settings(width=4, poolings=4, input_links=inputs, output_links=outputs), LEVELS, 3)
        network.loss(255 * torch.rand(2, 3, 64, 96), torch.ones(2, 1, 64, 96)).backward()
        assert all(weight.grad.any() for weight in network.parameters())
        sizes.add(sum(weight.numel() for weight in network.parameters()))
    assert len(sizes) == 4


def test_the_papers_accuracy_wants_half_the_dice_or_a_clean_good_image():
    class Echo:
        def map_of(self, pixels):
            return pixels.astype(np.float32)

    def example(sample):
        marked, labelled = (np.arange(8)[None] < int(count) for count in sample.path)
        regions = (Region(Box.around(labelled), "hole"),) if labelled.any() else ()
        return Example(sample.path, marked.astype(np.uint8), sample.label, labelled, regions)

    # Pixels marked, then pixels labelled.
    samples = [Sample(path=counts, source=counts, label="good") for counts in ("44", "17", "00", "10")]
    measures = paper_measures(Echo(), Examples(samples, example))
    assert measures == {"paper_accuracy": 0.5, "mean_dice": (1 + 0.25) / 2, "best_dice": 1}

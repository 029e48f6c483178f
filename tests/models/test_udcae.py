import numpy as np
import pytest
import torch

from pickglass.config.line import Candidate, Line
from pickglass.data.examples import Example
from pickglass.data.synthetic.cloth import make_style
from pickglass.data.synthetic.datasets import write_finder_set
from pickglass.models.blocks.corruption import with_patch
from pickglass.models.udcae import FAMILY, Settings
from pickglass.models.udcae.explain import paper_mask, reconstruction
from pickglass.models.udcae.network import Autoencoder
from pickglass.training.learn import learn, training_data

LEVELS = (100.0, 20.0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    counts = {"train_good": 0, "train_defective": 10, "test_good": 0, "test_defective": 0}
    write_finder_set(folder, make_style("plain", 1, colour=True), seed=1, height=100, width=140, edges=False, **counts)
    return folder


def learned(folder, **candidate):
    return learn(folder, Line(candidates=[Candidate(family="udcae", **candidate)])).model


def test_it_learns_from_defective_images_alone_to_paint_out_a_blot(folder):
    model = learned(folder, settings={"steps": 150, "crop_px": 32, "poolings": 2, "validations": 1})
    validation = training_data(folder, Line()).prepared("validation")
    clean = validation[0].pixels
    blotted = clean.copy()
    blotted[40:50, 60:70] //= 4
    errors = [np.abs(pixels.astype(int) - clean) for pixels in (blotted, reconstruction(model.head, blotted))]
    assert errors[1][40:50, 60:70].mean() < errors[0][40:50, 60:70].mean() / 2
    assert np.median(errors[1]) <= 2
    extras = FAMILY.explain(model, validation)
    assert extras.measures["paper_precision"] > 0.3
    assert extras.measures["paper_recall"] > 0.3
    assert "Reconstructions and residuals" in extras.figures


def test_the_paper_preset_trains_and_exports(folder):
    model = learned(folder, preset="paper", settings={"steps": 1, "width": 4})
    heat = model.head.locate(np.full((37, 90, 3), 100, np.uint8)).heat
    assert heat.shape == (37, 90)
    assert heat.min() >= 0


@pytest.mark.parametrize("gate", [True, False])
def test_labelled_pixels_are_no_target(gate):
    network = Autoencoder(Settings(width=2, gate=gate), LEVELS, 1)
    pixels, known = torch.full((2, 1, 32, 32), 100.0), torch.ones(2, 1, 32, 32)
    known[..., :8] = 0
    losses = [network.loss(pixels, clean, 0 * known, known) for clean in (pixels, pixels * known, pixels / 2)]
    assert losses[0] == losses[1] != losses[2]


def test_only_the_colour_residual_sees_a_change_of_hue():
    same_grey = torch.tensor([71.54, -21.25, 0]).view(1, 3, 1, 1).expand(1, 3, 8, 8)
    grey, colour = (Autoencoder(Settings(width=2, grey_residual=on), LEVELS, 3) for on in (True, False))
    assert grey._residual(same_grey).max() < 1e-3
    assert colour._residual(same_grey).max() > 30


def test_the_papers_mask_keeps_a_blot_and_drops_a_speck():
    residual = np.zeros((40, 40), np.float32)
    assert not paper_mask(residual).any()
    residual[10:16, 10:16] = 30
    blot = residual > 0
    residual[30, 30] = 200
    np.testing.assert_array_equal(paper_mask(residual), blot)


@pytest.mark.parametrize("shape", [(32, 96), (64, 32, 3)])
def test_patches_are_marked_and_leave_the_original_alone(shape):
    rng = np.random.default_rng(0)
    pixels = rng.integers(60, 140, shape, np.uint8)
    crop = Example("a", pixels.copy(), "good", np.zeros(shape[:2], bool))
    patched = [with_patch(crop, rng) for _ in range(60)]
    changed = np.array([np.atleast_3d(np.abs(each.pixels.astype(int) - pixels)).mean(2) for each in patched])
    masks = np.array([each.mask for each in patched])
    assert changed[masks].mean() > 20 > 1 > changed[~masks].mean()
    assert np.array_equal(crop.pixels, pixels)
    assert not crop.mask.any()

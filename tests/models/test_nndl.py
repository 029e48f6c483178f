from itertools import islice, pairwise

import numpy as np
import pytest
import torch
from support import frame_of

from pickglass.config.line import Candidate, Line
from pickglass.data.examples import Example, Examples
from pickglass.data.manifest import Sample
from pickglass.data.synthetic.cloth import make_style, weave_cloth
from pickglass.data.synthetic.datasets import write_finder_set
from pickglass.data.synthetic.defects import WOVEN_KINDS, plant
from pickglass.data.synthetic.weaves import unsteady
from pickglass.errors import PickglassError
from pickglass.models.candidates import settings_of
from pickglass.models.nndl import FAMILY, Settings
from pickglass.models.nndl.dictionary import dictionaries, good_windows
from pickglass.models.nndl.explain import entropy_index
from pickglass.models.nndl.network import Approximator
from pickglass.runtime.geometry import Box
from pickglass.runtime.heads.heat_network import HeatNetwork
from pickglass.runtime.inspector import Inspector
from pickglass.training.learn import learn, training_data

STYLE = make_style("twill", 1, colour=False)
SMALL = {"atoms": 8, "training_windows": 400, "iterations": 4}


def only(pixels, mask):
    sample = Sample(path="a.png", label="stain", source="a", masks=["a_mask.png"])
    return Examples([sample], lambda _: Example("a.png", pixels, "stain", mask))


def cloth(height, width):
    return weave_cloth(STYLE, height, width, np.random.default_rng(5))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twill")
    counts = {"train_good": 6, "train_defective": 6, "test_good": 0, "test_defective": 0}
    write_finder_set(folder, STYLE, seed=1, height=130, width=200, edges=False, **counts)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return learn(folder, Line(candidates=[Candidate(family="nndl", settings=SMALL | {"surround_px": 32})])).model


def test_factorisation_is_non_negative_and_recovers_a_low_rank_matrix():
    rng = np.random.default_rng(0)
    windows = rng.random((36, 3)) @ rng.random((3, 80))
    rounds = list(islice(dictionaries(windows, 3, rng), 40))
    errors = [error for _, error in rounds]
    assert rounds[-1][0].min() >= 0
    assert all(later <= earlier + 1e-6 for earlier, later in pairwise(errors))
    assert errors[-1] < 0.02 * windows.std()


def test_windows_avoid_labelled_pixels():
    mask = np.zeros((60, 90), bool)
    mask[20:30, 40:50] = True
    examples = only(np.where(mask, 255, 100).astype(np.uint8), mask)
    windows = good_windows(examples, 16, 300, np.random.default_rng(0))
    assert windows.shape == (256, 300)
    assert windows.max() == 100
    with pytest.raises(PickglassError, match="window_px"):
        good_windows(examples, 64, 300, np.random.default_rng(0))


@pytest.mark.parametrize("side", [16, 26, 32])
def test_the_papers_cue_is_each_windows_least_squares_error(side):
    rng = np.random.default_rng(0)
    atoms, image = rng.random((side * side, 8)), rng.uniform(0, 255, (side, 2 * side))
    settings = settings_of(Candidate(family="nndl", preset="paper", settings={"window_px": side}))
    cues, _ = Approximator(settings, atoms, colour=False).cues(torch.tensor(image[None, None]).float())
    squares = [np.linalg.lstsq(atoms, window.ravel())[1][0] for window in np.hsplit(image, 2)]
    np.testing.assert_allclose(cues.ravel(), np.sqrt(squares) / side, rtol=1e-4)


def test_overlap_must_divide_the_window():
    with pytest.raises(ValueError, match="must divide"):
        Settings(window_px=26)


def test_entropy_index_runs_from_a_flat_fit_to_a_perfect_one():
    grey = np.arange(256, dtype=np.float32)
    assert entropy_index(grey, grey - 128) == 0
    assert entropy_index(grey, grey % 16) == pytest.approx(0.5)
    assert entropy_index(grey, 0 * grey) == 1


def test_report_has_window_rates_and_atoms(folder, model):
    extras = FAMILY.explain(model, training_data(folder, Line()).prepared("validation"))
    assert extras.measures["windows_flagged"] == pytest.approx(Settings().flagged_share, abs=0.02)
    assert extras.measures["window_auroc"] > 0.8
    assert 0 < extras.measures["entropy_index"] < 1
    assert "The dictionary's atoms" in extras.figures


@pytest.fixture(scope="module")
def default_inspector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide twill")
    counts = {"train_good": 10, "train_defective": 0, "test_good": 0, "test_defective": 0}
    write_finder_set(folder, STYLE, seed=1, height=256, width=512, edges=False, **counts)
    return Inspector(learn(folder, Line(candidates=[Candidate(family="nndl")])).model)


def new_frame(seed):
    return frame_of(STYLE, seed, 256, 512, edges=False)[0]


@pytest.mark.parametrize("kind", WOVEN_KINDS)
def test_the_default_finds_a_plain_defect_and_nothing_else(default_inspector, kind):
    pixels = new_frame(WOVEN_KINDS.index(kind))
    planted = plant(pixels, kind, np.random.default_rng(0))
    defects = default_inspector.inspect(pixels).defects
    assert defects and all(defect.box.within(planted.box).area for defect in defects)


def test_a_stain_wider_than_a_window_is_found(default_inspector):
    """The dictionary rebuilds its middle, so only its edge is hot."""
    pixels, stain = new_frame(0), Box(200, 100, 56, 56)
    pixels[stain.slices] = 0.8 * pixels[stain.slices]
    defects = default_inspector.inspect(pixels).defects
    assert defects and all(defect.box.within(stain).area for defect in defects)


def test_the_default_passes_good_cloth_with_streaks_and_an_uneven_feed(default_inspector):
    # The top and bottom rows of unsteady cloth may be mirrored, which breaks a twill.
    frames = [unsteady(new_frame(seed), np.random.default_rng(seed))[8:-8] for seed in range(20)]
    assert not any(default_inspector.inspect(frame).defects for frame in frames)


def test_a_frame_that_ends_within_a_step_is_not_mirrored(model):
    """Mirrored twill runs the other way, which the dictionary cannot rebuild."""
    pixels = cloth(136, 200)
    whole, cut = (model.head.map_of(part, output=1) for part in (pixels, pixels[:129, :193]))
    assert np.abs(cut[-1]).mean() < 1.3 * np.abs(whole[-1]).mean()
    assert np.abs(cut[:, -1]).mean() < 1.3 * np.abs(whole[:, -1]).mean()


def test_tiles_leave_no_seam_and_a_frame_may_be_smaller_than_a_window(model):
    pixels = cloth(64, 1000)
    tiled = HeatNetwork(model.head.settings.model_copy(update={"tile": 256}), model.files["network.onnx"])
    np.testing.assert_allclose(tiled.locate(pixels).heat, model.head.locate(pixels).heat, atol=1e-3)
    assert model.head.locate(pixels[:9, :41]).heat.shape == (2, 6)

"""What every family must do. A new family joins by a line of small settings here."""

import numpy as np
import pytest
from support import frame_of

from pickglass.config.line import Candidate, Line
from pickglass.data.dataset import Dataset
from pickglass.data.examples import load_example
from pickglass.data.layouts import scan
from pickglass.data.manifest import Manifest
from pickglass.data.synthetic.cloth import make_style
from pickglass.data.synthetic.datasets import write_finder_set, write_nap_set
from pickglass.errors import PickglassError
from pickglass.evaluation.measure import measure
from pickglass.models import PACKAGES, family_named
from pickglass.models.candidates import check_candidate
from pickglass.runtime.images import as_grey, as_rgb
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model
from pickglass.training import export
from pickglass.training.learn import learn

NO_DOWNLOAD = {"backbone": "test_resnet", "weights": "random", "validations": 1}
SMALL = {
    "texture": {"steps": 200},
    "udcae": {"steps": 200, "crop_px": 64, "validations": 2},
    "nndl": {"atoms": 12, "training_windows": 1000, "iterations": 8},
    "unet": {"steps": 200, "crop_px": 64, "validations": 2},
    "refinedet": NO_DOWNLOAD | {"frozen_stages": 0, "channels": 16, "crop": 64, "steps": 400, "learning_rate": 0.005},
    "alexnet-svm": NO_DOWNLOAD
    | {"batch": 16, "steps": 150, "input_px": 64, "learning_rate": 0.003, "svm_windows": 256},
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Grey and colour cloth for finders, and colour fleece for classifiers."""
    root = tmp_path_factory.mktemp("conformance")
    counts = {"train_good": 8, "train_defective": 20, "test_good": 6, "test_defective": 10}
    for name in ("grey", "colour"):
        style = make_style("plain", 1, colour=name == "colour")
        write_finder_set(root / name, style, seed=1, height=136, width=220, edges=False, **counts)
    write_nap_set(root / "nap", seed=1, size=96, train_each=30, test_each=10)
    return root


def fit(folder, family, seed=0, **changes):
    return learn(folder, Line(seed=seed, candidates=[Candidate(family=family, settings=SMALL[family] | changes)])).model


def briefly(family):
    return {"steps": 4} if "steps" in SMALL[family] else {}


@pytest.fixture(scope="module", params=PACKAGES)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def folder(folders, family):
    return folders / ("grey" if family_named(family).role == "finder" else "nap")


@pytest.fixture(scope="module")
def model(folder, family, tmp_path_factory):
    saved = tmp_path_factory.mktemp("model")
    fit(folder, family).save(saved)
    return Model.load(saved)


def held_back(folder):
    return [load_example(folder, sample) for sample in scan(folder)[0] if sample.split == "test"]


def test_it_learns(model, folder):
    measures = measure(model, held_back(folder)).measures
    assert measures["image_auroc" if model.card.role == "finder" else "macro_f1"] >= 0.8


def test_it_explains_itself_where_it_says_so(model, folder, family):
    dataset = Dataset(folder, Manifest.of(folder, *scan(folder)), model.card.preprocess)
    assert bool(family_named(family).explain(model, dataset.prepared("test")).figures) == family_named(family).explains


@pytest.mark.parametrize("size", [(16, 16), (33, 47), (301, 90), (120, 1501)])
@pytest.mark.parametrize("convert", [as_grey, as_rgb])
def test_it_inspects_any_size_in_grey_and_colour(model, size, convert):
    frame = convert(frame_of(make_style("plain", 1, colour=True), 0, *size, edges=False)[0])
    result = Inspector(model).inspect(frame)
    assert result.verdict in ("pass", "fail") and result.cloth == (0, 0, size[1], size[0])
    if result.heat:
        assert result.heat.values.shape == tuple(-(-side // result.heat.stride) for side in size)
        assert result.heat.values.min() >= 0


def test_both_engines_agree(model, folder, monkeypatch):
    monkeypatch.setenv("PICKGLASS_ENGINE", "onnxruntime")
    other = Inspector(Model(model.card, model.files))
    for frame in held_back(folder)[::3]:
        first, second = Inspector(model).inspect(frame.pixels), other.inspect(frame.pixels)
        assert first.verdict == second.verdict and first.score == pytest.approx(second.score, abs=0.02, rel=0.03)


def test_a_seed_repeats_its_result_on_colour_cloth(folders, family):
    folder = folders / ("colour" if family_named(family).role == "finder" else "nap")
    first, again, other = (fit(folder, family, seed, **briefly(family)) for seed in (1, 1, 2))
    assert first.card.colour and first.id == again.id != other.id


def test_an_export_that_differs_from_the_trained_network_is_refused(folder, family, monkeypatch):
    """Every export is compared with torch. Spoiling the engine's answer shows that this family's is too."""
    load_engine = export.load_engine

    def spoiled(network):
        engine = load_engine(network)
        return lambda *inputs: [output + 0.05 * max(np.abs(output).max(), 1) for output in engine(*inputs)]

    monkeypatch.setattr(export, "load_engine", spoiled)
    with pytest.raises(PickglassError, match="does not give the trained network's output"):
        fit(folder, family, **briefly(family))


def test_its_presets_and_search_space_are_valid(family):
    assert family_named(family).space and (family == "texture" or "paper" in family_named(family).presets)
    for preset in (None, *family_named(family).presets):
        check_candidate(Candidate(family=family, preset=preset))

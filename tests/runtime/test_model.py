import json
import shutil

import pytest

from pickglass.errors import PickglassError
from pickglass.runtime.model import Model


@pytest.fixture
def folder(finder_folder, tmp_path):
    return shutil.copytree(finder_folder, tmp_path / "model")


def edit_card(folder, **changes):
    card = folder / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | changes))


def test_identity_follows_content_and_not_its_spelling(folder, tmp_path):
    model = Model.load(folder)
    edit_card(folder)
    Model.load(folder).save(tmp_path / "copy")
    assert Model.load(tmp_path / "copy").id == model.id != model.with_card(threshold=2.0).id


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "network.onnx").write_bytes(b"x"), "network.onnx is missing or damaged"),
        (lambda folder: (folder / "network.onnx").unlink(), "network.onnx is missing or damaged"),
        (lambda folder: (folder / "card.json").write_text("{"), "card.json is damaged"),
        (lambda folder: (folder / "card.json").unlink(), "not a model folder"),
        (lambda folder: edit_card(folder, threshold=99), "was edited"),
        (lambda folder: edit_card(folder, format=2), "upgrade Pickglass"),
    ],
)
def test_a_damaged_model_is_refused(folder, damage, message):
    damage(folder)
    with pytest.raises(PickglassError, match=message):
        Model.load(folder)


def test_saving_replaces_a_model_but_nothing_else(folder):
    model = Model.load(folder)
    model.save(folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(PickglassError, match="holds more than a model"):
        model.save(folder)
    assert (folder / "notes.txt").read_text() == "mine"

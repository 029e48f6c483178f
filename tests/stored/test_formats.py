"""What an earlier release stored must open whole. The folders beside this file are never written again."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from pickglass.factory.bundle import Bundle
from pickglass.rolls.records import Records
from pickglass.rolls.reviewing import Decision, decide
from pickglass.runtime.card import Card
from pickglass.runtime.geometry import Box
from pickglass.runtime.heads.box_network import BoxNetworkSettings
from pickglass.runtime.heads.class_network import ClassNetworkSettings
from pickglass.runtime.images import read_image
from pickglass.runtime.inspector import Inspector


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name)
def stored(request):
    return request.param


def result_of(stored, name):
    return json.loads((stored / "results" / f"{name}.json").read_bytes())


@pytest.mark.parametrize("family", ["texture", "nndl"])
def test_a_model_judges_as_it_did(stored, family):
    inspector = Inspector.load(stored / "models" / family)
    for name, then in result_of(stored, family).items():
        now = inspector.inspect(read_image(stored / "frames" / name))
        assert (now.verdict, now.models[0].id) == (then["verdict"], then["models"][0]["id"])
        assert now.score == pytest.approx(then["score"], rel=0.05)
        for found, earlier in zip(now.defects, then["defects"], strict=True):
            assert found.box == pytest.approx(Box(*earlier["box"]), abs=8)


@pytest.mark.parametrize(
    ("family", "settings"), [("refinedet", BoxNetworkSettings), ("alexnet-svm", ClassNetworkSettings)]
)
def test_the_card_of_a_model_too_large_to_keep_here_is_read_whole(stored, family, settings):
    content = json.loads((stored / "cards" / f"{family}.json").read_bytes())
    del content["id"]
    card = Card.model_validate(content)
    assert card.model_dump(mode="json", exclude_unset=True) == content
    assert settings.model_validate(card.head_settings).model_dump(mode="json", exclude_unset=True) == card.head_settings


def test_rolls_keep_their_reports_and_pictures_and_can_still_be_reviewed(stored, tmp_path):
    with closing(Records(Path(shutil.copy(stored / "records.sqlite", tmp_path)))) as records:
        for roll in ("closed", "open"):
            then = result_of(stored, f"{roll}-roll")
            assert records.report(roll).model_dump(mode="json", include=set(then)) == then
            assert records.picture(roll, 1) == (stored / "frames" / "hole.jpg").read_bytes()
        rejected = decide(records, "closed", 1, Decision(action="reject", by="operator"))
        assert (rejected.revision, rejected.points) == (2, 0)


def test_a_bundle_is_read_whole(stored):
    content = json.loads((stored / "bundle.json").read_bytes())
    assert Bundle.read(stored).model_dump(mode="json", exclude_unset=True) == content

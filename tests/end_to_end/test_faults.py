"""`dvc repro` killed in every stage, beside an undisturbed run whose connections are watched."""

import re
import shutil
from pathlib import Path

import pytest
from connections import beyond_loopback, watching_offline
from mills import assert_all_end, family_of, finder, kill, new_mill, repro, runs_of, set_params
from support import needs, run, started, until

from pickglass.models.backbones import Backbone
from pickglass.models.transfer import Transfer
from pickglass.runtime.images import find_files
from pickglass.serving.contents import Contents

# A real network, so that a kill meets checkpoints and curves.
CANDIDATE = {"family": "texture", "settings": {"steps": 300}, "space": {}}
DEMO = {"plain": {"weave": "plain", "width": 512, "train_good": 12, "test_good": 4, "test_defective": 4}}


def woven_mill(folder, cloth_folder):
    mill = new_mill(folder, cloth_folder)
    run(mill, "dvc", "remove", "data/plain.dvc", "--outs")
    set_params(mill, CANDIDATE, demo=DEMO)
    return mill


@pytest.fixture(scope="module")
def undisturbed(cloth_folder, tmp_path_factory):
    needs("strace", "unshare", "ip")
    root = tmp_path_factory.mktemp("undisturbed")
    mill = woven_mill(root / "mill", cloth_folder)
    run(mill, *watching_offline(root / "calls.log"), "dvc", "repro")
    return mill


def test_the_pipeline_opens_no_connection_beyond_loopback(undisturbed):
    log = undisturbed.parent / "calls.log"
    assert "127.0.0.1" in log.read_text() and beyond_loopback(log) == []


def test_the_service_opens_none(undisturbed, tmp_path):
    image = find_files(undisturbed / "data/plain/test")[0]
    visit = f"""
import sys
sys.path.append({str(Path(__file__).parent.parent)!r})
from support import serving
with serving(".", "pickglass", "serve", "plain", ready="/readyz") as client:
    print(client.post("/inspect", content=open({str(image)!r}, "rb").read()).json()["verdict"], client.get("/"))
"""
    printed = run(undisturbed, *watching_offline(tmp_path / "log"), "python", "-c", visit)
    assert re.search(r"(pass|fail) <Response \[200", printed) and beyond_loopback(tmp_path / "log") == []


def test_cached_weights_are_loaded_without_one(tmp_path):
    needs("strace", "unshare", "ip")
    Backbone(Transfer(stretch_contrast=False), [])
    load = "from pickglass.models.backbones import *; print(Backbone(Transfer(stretch_contrast=False), []).channels)"
    assert "320" in run(
        tmp_path, *watching_offline(tmp_path / "log"), "env", "-u", "HF_HUB_OFFLINE", "python", "-c", load
    )
    assert beyond_loopback(tmp_path / "log") == []


def test_a_kill_in_each_stage_changes_nothing(undisturbed, cloth_folder, tmp_path):
    mill = woven_mill(tmp_path / "mill", cloth_folder)

    def kill_when(stage, sign, everything=True):
        log = tmp_path / f"{stage}.log"
        with started(mill, "dvc", "repro", log=log) as dvc:
            until(lambda: f"pipelines/{stage}.py" in log.read_text() and any(mill.glob(sign)), dvc, pause=0.002)
            processes = family_of(dvc)
            kill(processes if everything else processes[:1])
        assert_all_end(processes)

    kill_when("plan", "build/.plan.*")
    kill_when("weave", "data/.plain.*/*/*/*/*.png")
    kill_when("ingest", "splits/*")
    kill_when("validate", "build/plain/.data-docs.*")
    kill_when("preprocess", "build/plain/preprocess/cloth.json")
    kill_when("augment", "build/plain/augment/recipe.json")
    # DVC alone, as when a terminal or a scheduler gives up on it. The stage and Ray must follow.
    kill_when("train", ".pickglass/searches/plain/*/*/*/reports.json", everything=False)
    kill_when("evaluate", "build/plain/metrics.json")
    kill_when("register", ".pickglass/artifacts/plain/*/artifacts/report.html")
    kill_when("package", "build/plain/.bento.*")
    assert repro(mill) == {"package@plain"} and repro(mill) == set()

    assert Contents.find(mill / "build/plain/bento").tag == Contents.find(undisturbed / "build/plain/bento").tag
    assert (mill / "splits/plain.json").read_text() == (undisturbed / "splits/plain.json").read_text()
    assert finder(mill).champion.number == 1 and list(mill.rglob("*.draft")) == []
    assert {each.info.status for each in runs_of(mill)} == {"FINISHED", "KILLED"}


def test_a_damaged_bento_is_refused_and_built_again(undisturbed, tmp_path):
    mill = shutil.copytree(undisturbed, tmp_path / "mill")
    archive = mill / "build/plain/bento/plain.bento"
    archive.write_bytes(archive.read_bytes()[:-500])
    assert "plain.bento is damaged" in run(mill, "pickglass", "serve", "plain", fails=True)
    assert repro(mill) == {"package@plain"} and Contents.find(archive.parent).is_whole(archive.parent)


def test_a_damaged_model_is_refused_and_restored(undisturbed, tmp_path):
    mill = shutil.copytree(undisturbed, tmp_path / "mill")
    model = mill / "build/plain/models/finder/model"
    (model / "network.onnx").write_bytes(b"half")
    inspect = "pickglass", "inspect", model, "data/plain/test"
    assert "network.onnx is missing or damaged" in run(mill, *inspect, fails=True)
    assert "train@plain" not in repro(mill)
    run(mill, *inspect)

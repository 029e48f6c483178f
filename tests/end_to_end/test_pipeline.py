"""The whole spine, with the real DVC, Great Expectations, Ray, MLflow and BentoML."""

import json
import re
import shutil

import pytest
from mills import finder, repro
from support import ENVIRONMENT, run, serving

from pickglass.data.examples import load_example
from pickglass.data.manifest import Manifest
from pickglass.evaluation.measure import measure
from pickglass.runtime.images import decode_image, find_files
from pickglass.runtime.model import Model
from pickglass.serving.contents import Contents
from pickglass.workspace.code import PACKAGE

DEMO = """
  demo-twill:
    promote_first: true
    search: {trials: 1}
    candidates: [{family: texture, settings: {cues: [specks, shades]}}]
demo:
  demo-twill: {weave: twill, width: 512, train_good: 10, test_good: 4, test_defective: 0}
"""


def edit(workspace, old, new):
    params = workspace / "params.yaml"
    text, count = re.subn(old, new, params.read_text(), count=1, flags=re.DOTALL)
    assert count
    params.write_text(text)


@pytest.fixture(scope="module")
def built(cloth_folder, tmp_path_factory):
    """A workspace after its first `dvc repro`, and what that printed."""
    root = tmp_path_factory.mktemp("pipeline")
    run(root, "pickglass", "init", "mill")
    run(root / "mill", "pickglass", "line", "add", "plain", cloth_folder, "--mm-per-pixel", "0.25")
    edit(root / "mill", "- family: texture", "- {family: texture, settings: {steps: 300}}")
    edit(root / "mill", r"\n+(# Synthetic[^\n]*\n)?demo:.*", DEMO)
    return root / "mill", run(root / "mill", "dvc", "repro")


@pytest.fixture
def workspace(built, tmp_path):
    return shutil.copytree(built[0], tmp_path / "the mill")


def test_a_demo_line_is_promoted_and_another_waits_for_a_person(built):
    workspace, printed = built
    assert "Next: pickglass promote plain 1" in printed and Contents.find(workspace / "build/plain/bento") is None
    assert "demo-twill-finder version 1 passed the gate on synthetic defects" in printed
    assert "tuning never saw" in (workspace / "build/demo-twill/report.html").read_text()
    status = run(workspace, "pickglass", "status")
    assert "pickglass promote plain 1" in status and "pickglass serve demo-twill" in status
    assert repro(workspace) == set()


def test_the_search_and_the_version_are_on_record(built):
    workspace, _ = built
    registered = finder(workspace, "plain")
    runs = registered.client.search_runs([registered.registry.experiment("plain")])
    assert {each.info.status for each in runs} == {"FINISHED"}
    trials = [each for each in runs if "mlflow.parentRunId" in each.data.tags]
    assert len({trial.data.params["faintest"] for trial in trials}) == 3
    assert len(registered.client.get_metric_history(trials[-1].info.run_id, "loss")) == 4
    tags = registered.challenger.tags
    assert tags["data_hash"] == Manifest.read(workspace / "build/plain/manifest.json").data_hash and tags["git_commit"]
    (record,) = (each for each in runs if "model_id" in each.data.tags)
    assert record.data.params["model.steps"] == "300" and record.data.metrics["recall"] == 1
    assert {"report.html", "data.dvc"} <= {item.path for item in registered.client.list_artifacts(record.info.run_id)}


def test_dvc_shows_metrics_and_plots(built, tmp_path):
    shown = json.loads(run(built[0], "dvc", "metrics", "show", "--json"))[""]["data"]
    twill = shown["build/demo-twill/metrics.json"]["data"]
    assert "recall" not in twill["finder"] and twill["finder_synthetic"]["recall"] >= 0.7
    run(built[0], "dvc", "plots", "show", "--out", tmp_path)
    assert "finder pixel" in (tmp_path / "index.html").read_text()


def test_evaluation_the_command_and_the_service_give_the_same_defects(workspace):
    run(workspace, "pickglass", "promote", "plain", "1")
    assert repro(workspace) == {"package@plain"}
    model, data = workspace / "build/plain/models/finder/model", workspace / "data/plain"
    run(workspace, "pickglass", "inspect", model, data / "test", "--json", "results.json")
    records = json.loads((workspace / "results.json").read_text())
    with serving(workspace, "pickglass", "serve", "plain", ready="/readyz") as client:
        for record in records:
            content = (workspace / record["image"]).read_bytes()
            reply = client.post("/inspect", files={"image": content}).json()
            assert (reply["verdict"], reply["defects"]) == (record["verdict"], record["defects"])
            assert reply["models"] == [record["models"][0] | {"version": 1}]
        assert decode_image(client.post("/overlay", content=content).content, "overlay").shape == (256, 768, 3)
        refusal = client.post("/inspect", files={"image": ("cut.png", content[:900])})
        assert refusal.status_code == 422 and "cut.png is truncated" in refusal.text
        assert "Inspection" in client.get("/docs.json").json()["components"]["schemas"]
        assert 'pickglass_frames_total{line="plain",verdict="pass"} 4' in client.get("/metrics").text
    # With its labels taken away, every box that evaluation sees is listed as a false alarm.
    samples = Manifest.read(workspace / "build/plain/manifest.json").split("test")
    unlabelled = [load_example(data, sample.model_copy(update={"label": "good", "masks": []})) for sample in samples]
    evaluated = [(list(case.box), case.score) for case in measure(Model.load(model), unlabelled).false_alarms]
    assert evaluated == [(found["box"], found["score"]) for record in records for found in record["defects"]]
    metrics = json.loads((workspace / "build/plain/metrics.json").read_text())["finder"]
    assert metrics["found"] == sum(record["verdict"] == "fail" for record in records) == 5


def test_a_new_version_never_moves_the_champion_and_a_failed_one_needs_an_override(workspace):
    bento = workspace / "build/demo-twill/bento"
    first = Contents.find(bento)
    edit(workspace, r"\[specks, shades\]\}\}\]", "[shades]}}]")
    assert {stage.partition("@")[2] for stage in repro(workspace)} == {"demo-twill"}
    registered = finder(workspace, "demo-twill")
    assert (registered.champion.number, registered.challenger.number, Contents.find(bento)) == (1, 1, first)
    assert "the champion's" in registered.version(2).tags["gate_reasons"]
    registered.client.set_registered_model_alias(registered.name, "champion", "2")
    assert "--override" in run(workspace, "dvc", "repro", fails=True) and Contents.find(bento) == first
    run(workspace, "pickglass", "promote", "demo-twill", "2", "--override", "A trial run")
    assert repro(workspace) == {"package@demo-twill"} and Contents.find(bento).models[0].version == 2
    run(workspace, "pickglass", "rollback", "demo-twill")
    assert repro(workspace) == {"package@demo-twill"} and Contents.find(bento).tag == first.tag


def test_a_lost_registry_is_filled_again_without_training(workspace):
    before = finder(workspace, "plain").challenger.model_id
    shutil.rmtree(workspace / ".pickglass")
    assert {stage.partition("@")[0] for stage in repro(workspace)} <= {"register", "package"}
    assert json.loads((workspace / "build/plain/registered.json").read_text())["finder"]["model_id"] == before
    assert "pickglass promote plain 1" in run(workspace, "pickglass", "status")


def test_an_upgrade_reruns_only_the_stages_whose_code_changed(workspace, tmp_path, monkeypatch):
    upgraded = shutil.copytree(PACKAGE, tmp_path / "site" / "pickglass")
    with (upgraded / "evaluation/assets/report.html").open("a") as page:
        page.write("<p>Upgraded</p>")
    monkeypatch.setitem(ENVIRONMENT, "PYTHONPATH", str(upgraded.parent))
    assert repro(workspace, "evaluate@plain") == {"evaluate@plain"}
    assert "Upgraded" in (workspace / "build/plain/report.html").read_text()


def test_bad_settings_and_bad_images_stop_the_work_and_are_named(workspace):
    image = find_files(workspace / "data/plain/train")[0]
    image.with_name("half copied.png").write_bytes(image.read_bytes()[:4000])
    edit(workspace, "trials: 3", "trails: 3")
    printed = run(workspace, "dvc", "repro", fails=True)
    assert "did you mean 'trials'" in printed and "ingest" not in printed
    edit(workspace, "trails: 3", "trials: 3")
    pointer = (workspace / "data/plain.dvc").read_text()
    printed = run(workspace, "dvc", "repro", fails=True)
    assert "half copied.png is truncated" in printed and "train@plain" not in printed
    assert (workspace / "data/plain.dvc").read_text() != pointer

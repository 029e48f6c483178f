import pytest
import timm
from safetensors.torch import save_file

from pickglass.config.line import Candidate, Line, Search
from pickglass.data.synthetic.datasets import write_nap_set
from pickglass.errors import PickglassError
from pickglass.registry.runs import search_runs
from pickglass.registry.store import Registry
from pickglass.training.cluster import ray_running
from pickglass.training.learn import training_data
from pickglass.training.trial import TrialResult, Trials
from pickglass.workspace.layout import Workspace


@pytest.fixture(scope="module")
def searched(cloth_folder, tmp_path_factory):
    """Searches a candidate on the real Ray. Gives its best trial, and the status of each trial's run."""
    root = tmp_path_factory.mktemp("search")
    (root / "params.yaml").write_text("lines: {}")
    registry, dataset = Registry(Workspace(root)), training_data(cloth_folder, Line())
    with ray_running(None):
        from pickglass.training.search import search

        def run(name, data=dataset, shared_disk=True, **candidate):
            with search_runs(registry, name, name, {}) as log:
                trials = Trials(data, Line(), Candidate(**candidate), 60, root / name)
                best = search(trials, Search(trials=2), log, shared_disk=shared_disk)
            runs = registry.client.search_runs([registry.experiment(name)])
            return TrialResult.read(best), {run.info.status for run in runs if "mlflow.parentRunId" in run.data.tags}

        yield run


def test_a_family_that_reports_no_score_while_it_fits_can_be_searched(searched):
    settings = {"training_windows": 500, "iterations": 3}
    best, statuses = searched("nndl", family="nndl", settings=settings, space={"atoms": {"low": 4, "high": 12}})
    assert 4 <= best.sampled["atoms"] <= 12 and best.score > 0.2 and statuses == {"FINISHED"}


def test_one_failing_trial_does_not_end_the_search(searched):
    best, statuses = searched("mixed", space={"cues": {"choices": [["tints"], ["specks"]]}})
    assert best.sampled == {"cues": ["specks"]} and statuses == {"FAILED", "FINISHED"}


def test_when_every_trial_fails_the_cause_is_named(searched):
    with pytest.raises(PickglassError, match="needs colour images"):
        searched("hopeless", settings={"cues": ["tints"]}, space={})


def test_a_far_trial_gets_the_weights_file_from_the_driver(searched, tmp_path, monkeypatch):
    write_nap_set(tmp_path / "nap", seed=0, size=64, train_each=6, test_each=0)
    save_file(timm.create_model("test_resnet").state_dict(), tmp_path / "own.safetensors")
    # Ray's workers are already running in another folder, where this path leads nowhere.
    monkeypatch.chdir(tmp_path)
    settings = {"backbone": "test_resnet", "weights": "own.safetensors", "steps": 2, "svm_windows": 16}
    data = training_data(tmp_path / "nap", Line())
    assert searched("far", data, False, family="alexnet-svm", settings=settings, space={})[1] == {"FINISHED"}


def test_a_node_with_other_code_is_refused(searched, monkeypatch):
    monkeypatch.setattr("pickglass.training.depot.code_hash", lambda *modules: "the driver's")
    with pytest.raises(PickglassError, match="another version of Pickglass"):
        searched("stale", shared_disk=False, space={})

import shutil

import mlflow
import pytest
from support import frame_with

from pickglass.errors import PickglassError
from pickglass.registry.publish import publish
from pickglass.registry.runs import SearchRuns, search_runs
from pickglass.registry.store import Registry
from pickglass.registry.versions import RegisteredModel
from pickglass.runtime.images import encode_image
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model
from pickglass.workspace.layout import Workspace


def finder(root):
    return RegisteredModel(Registry(Workspace(root)), "plain", "finder")


def add(registered, model, gate="passed"):
    return publish(registered, model, params={}, measures={"ap50 油/%": 1}, tags={"gate": gate}, artifacts={})


@pytest.fixture(scope="module")
def filled(finder_folder, tmp_path_factory):
    """Versions 1 and 2 passed the gate, and 3 failed it."""
    root = tmp_path_factory.mktemp("registry")
    (root / "params.yaml").write_text("lines: {}")
    for threshold, gate in ((1.0, "passed"), (1.1, "passed"), (9.0, "failed")):
        add(finder(root), Model.load(finder_folder).with_card(threshold=threshold), gate)
    return root.rename(root.with_name("moved"))


@pytest.fixture
def root(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "a copy")


def test_the_same_model_is_never_registered_twice(root, finder_folder):
    assert add(finder(root), Model.load(finder_folder)).number == 1


def test_a_moved_store_loads_its_models_with_pyfunc(root, finder_folder, style):
    finder(root).promote(1)
    frame, _ = frame_with("hole", style, 0)
    expected = Inspector.load(finder_folder).inspect(frame).model_dump(mode="json")
    loaded = mlflow.pyfunc.load_model("models:/plain-finder@champion")
    assert loaded.predict(frame) == loaded.predict([encode_image(frame)]) == [expected]


def test_a_version_that_failed_the_gate_needs_a_recorded_override(root):
    with pytest.raises(PickglassError, match="--override"):
        finder(root).promote(3)
    finder(root).promote(3, "The buyer agreed")
    assert finder(root).champion.tags["gate_override"] == "The buyer agreed"


def test_rollback_walks_back_through_champions_set_anywhere(root):
    finder(root).promote(2)
    finder(root).client.set_registered_model_alias("plain-finder", "champion", "1")
    finder(root).promote(3, "A trial")
    assert [finder(root).roll_back().number for _ in range(2)] == [1, 2]
    with pytest.raises(PickglassError, match="no earlier champion"):
        finder(root).roll_back()


def test_the_identity_changes_only_when_work_is_lost(root):
    registered = finder(root)
    before = registered.identity()
    registered.set_tag("newest", registered.version(2).model_id)
    assert finder(root).identity() == before
    registered.client.delete_model_version("plain-finder", "2")
    assert finder(root).identity() != before


def test_runs_left_open_by_a_killed_search_are_closed_by_the_next(root):
    registry = Registry(Workspace(root))
    experiment = registry.experiment("plain")
    SearchRuns(registry, experiment, "texture", {}).start("trial 1", {})
    with search_runs(registry, "plain", "texture", {}):
        pass
    statuses = [run.info.status for run in registry.client.search_runs([experiment])]
    assert "RUNNING" not in statuses and statuses.count("KILLED") == 2

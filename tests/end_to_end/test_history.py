"""Experiments, and the way back from a version to its data."""

import json

from mills import commit, finder, repro, stages_in
from support import run

from pickglass.data.layouts import scan
from pickglass.data.manifest import Manifest
from pickglass.data.splits import assign_splits
from pickglass.runtime.images import find_files


def test_experiments_move_no_alias_until_one_is_kept_and_old_data_comes_back(mill):
    repro(mill)
    commit(mill)
    budget = "lines.plain.false_alarms_per_100_m2"
    run(mill, "dvc", "exp", "run", "--temp", "--name", "aside", "-S", f"+{budget}=20")
    ran = stages_in(run(mill, "dvc", "exp", "run", "--name", "here", "-S", f"+{budget}=5"))
    assert "train@plain" in ran and "validate@plain" not in ran
    assert {"aside", "here"} <= set(run(mill, "dvc", "exp", "list", "--name-only").split())
    assert "finder.recall" in run(mill, "dvc", "exp", "show", "--csv")
    registered = finder(mill)
    assert (registered.champion.number, registered.challenger.number) == (1, 1)
    assert registered.load(registered.version(2)).card.calibration.budget_per_100_m2 == 20

    find_files(mill / "data/plain/train")[0].rename(mill / "gone.png")
    run(mill, "dvc", "add", "data/plain")
    run(mill, "pickglass", "line", "checkout", "plain", "1")
    folder = mill / "build/plain/checkouts/finder-1"
    samples, orphans = scan(folder / "images")
    assign_splits(samples, {"validation": 0.3, "test": 0.2}, json.loads((folder / "splits.json").read_text())["splits"])
    assert Manifest.of(folder / "images", samples, orphans).data_hash == registered.champion.tags["data_hash"]

    run(mill, "git", "restore", "data/plain.dvc")
    run(mill, "dvc", "checkout", "data/plain.dvc")
    assert repro(mill) == {"register@plain", "package@plain"}
    assert (finder(mill).champion.number, finder(mill).challenger.number) == (1, 3)

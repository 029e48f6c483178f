"""A real Ray cluster on loopback, whose workers cannot see the workspace."""

import re
from contextlib import ExitStack

import psutil
import pytest
from connections import beyond_loopback, watching
from mills import assert_all_end, family_of, kill, runs_of, set_params
from support import ENVIRONMENT, free_port, needs, run, started, until

from pickglass.runtime.model import Model

CANDIDATE = {"family": "texture", "settings": {"steps": 300}, "space": {"faintest": {"choices": [0.3, 0.4]}}}


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "RAY_AUTH_TOKEN", "0f" * 32)
    monkeypatch.setitem(ENVIRONMENT, "RAY_AUTH_MODE", "token")
    # As on a machine whose Ray was kept to loopback until now.
    monkeypatch.setitem(ENVIRONMENT, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")


def test_a_search_outlives_its_nodes_and_gives_the_model_of_one_machine(mill, tmp_path, token):
    needs("unshare", "strace")
    port = free_port()
    address, log = f"127.0.0.1:{port}", tmp_path / "repro.log"
    blind = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'mount -t tmpfs none {mill} && exec "$@"', "-"]
    set_params(mill, CANDIDATE, ray_address=address)
    assert f"Ray at {address} cannot be reached" in run(mill, "dvc", "repro", fails=True)
    with ExitStack() as stack:

        def node(name, *command):
            process = stack.enter_context(
                started(tmp_path, *watching(tmp_path / f"{name}.calls"), *command, log=tmp_path / name)
            )
            until(lambda: "Ray runtime started" in (tmp_path / name).read_text(), process)
            return process

        node("head", "pickglass", "node", "--port", port, "--cpus", "0")
        workers = [node(name, *blind, "pickglass", "node", "--join", address, "--cpus", "1") for name in "ab"]
        dvc = stack.enter_context(
            started(mill, *watching(tmp_path / "dvc.calls"), "dvc", "repro", "train@plain", log=log)
        )
        until(lambda: any(mill.glob(".pickglass/searches/plain/*/*/*/loop.safetensors")), dvc)
        # The trial moves to the other worker, and then waits for a new one.
        for _ in "ab":
            until(lambda: any(map(runs_a_trial, workers)), dvc)
            workers.remove(busy := next(filter(runs_a_trial, workers)))
            kill(processes := family_of(busy))
            assert_all_end(processes)
        node("c", *blind, "pickglass", "node", "--join", address, "--cpus", "1")
        assert dvc.wait(600) == 0, log.read_text()
    assert "trial 1 lost its process or node" in log.read_text() and not re.search("failed|Traceback", log.read_text())
    assert [each.info.status for each in runs_of(mill)] == ["FINISHED"] * 3
    assert [beyond_loopback(tmp_path / f"{name}.calls") for name in ("head", *"abc", "dvc")] == [[]] * 5
    on_cluster = Model.load(mill / "build/plain/models/finder/model")

    set_params(mill, CANDIDATE)
    run(mill, "env", "PICKGLASS_THREADS=1", "dvc", "repro", "--force", "--single-item", "train@plain")
    assert Model.load(mill / "build/plain/models/finder/model").id == on_cluster.id


def runs_a_trial(worker):
    try:
        return any("ImplicitFunc" in " ".join(process.cmdline()) for process in family_of(worker))
    except psutil.NoSuchProcess:
        return False

"""A search as an MLflow run, with one nested run a trial."""

import re
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from mlflow.entities import Metric, Param

from pickglass.registry.store import Registry


def as_metrics(measures: Mapping[str, float]) -> dict[str, float]:
    """Class names are users' text, and MLflow takes only some characters in a metric's name."""
    return {re.sub(r"[^\w -]", "_", name): value for name, value in measures.items()}


def as_params(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in settings.items():
        flat |= as_params(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: str(value)}
    return flat


def owner_tags(registry: Registry) -> dict[str, str]:
    """Marks the runs of this copy of the workspace. On a shared server, others' open runs may be alive."""
    return {"pickglass.owner": sha256(f"{socket.gethostname()} {registry.home}".encode()).hexdigest()[:12]}


def close_abandoned_runs(registry: Registry, experiment: str) -> None:
    """DVC runs one stage at a time in a workspace, so a run of its own that is still open was killed."""
    ((name, owner),) = owner_tags(registry).items()
    for run in registry.client.search_runs([experiment], f"status = 'RUNNING' and tags.`{name}` = '{owner}'"):
        registry.client.set_terminated(run.info.run_id, "KILLED")


class SearchRuns:
    def __init__(self, registry: Registry, experiment: str, title: str, tags: dict[str, str]) -> None:
        self._client, self._experiment, self._title = registry.client, experiment, title
        self._tags = tags | owner_tags(registry)
        self.parent = self._client.create_run(experiment, run_name=f"search {title}", tags=self._tags).info.run_id
        self._open: dict[str, str] = {}

    def start(self, trial: str, settings: Mapping[str, Any]) -> None:
        tags = self._tags | {"mlflow.parentRunId": self.parent}
        run = self._client.create_run(self._experiment, run_name=f"{self._title} {trial}", tags=tags).info.run_id
        self._open[trial] = run
        self._client.log_batch(run, params=[Param(*item) for item in as_params(settings).items()])

    def log(self, trial: str | None, step: int, measures: Mapping[str, float]) -> None:
        now = int(1000 * time.time())
        metrics = [Metric(name, value, now, step) for name, value in as_metrics(measures).items()]
        self._client.log_batch(self._open[trial] if trial else self.parent, metrics=metrics)

    def end(self, trial: str, ending: str, failed: bool = False) -> None:
        run = self._open.pop(trial)
        self._client.set_tag(run, "ending", ending[:4000])
        self._client.set_terminated(run, "FAILED" if failed else "FINISHED")

    def close(self, status: str) -> None:
        for run in self._open.values():
            self._client.set_terminated(run, "KILLED")
        self._client.set_terminated(self.parent, status)


@contextmanager
def search_runs(registry: Registry, line: str, title: str, tags: dict[str, str]) -> Iterator[SearchRuns]:
    with registry.reaching():
        experiment = registry.experiment(line)
        close_abandoned_runs(registry, experiment)
        runs, status = SearchRuns(registry, experiment, title, tags), "FAILED"
        try:
            yield runs
            status = "FINISHED"
        finally:
            runs.close(status)

"""The connection to MLflow: a server, or the workspace's own SQLite store."""

import logging
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NoReturn

import mlflow
from mlflow.exceptions import MlflowException

from pickglass.errors import PickglassError
from pickglass.workspace.layout import Workspace

# The columns in which MLflow keeps absolute paths.
PATH_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}

# MLflow's own default retries a server that is down for several minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
logging.getLogger("mlflow").setLevel(logging.ERROR)


class Registry:
    def __init__(self, workspace: Workspace) -> None:
        self.home = workspace.root
        self.server = workspace.params.tracking_uri
        self.database = workspace.state / "mlflow.db"
        self.artifacts = workspace.state / "artifacts"
        self.uri = self.server or f"sqlite:///{self.database}"
        # An experiment is a trial of settings. It must not change what factories get.
        self.moves_aliases = not workspace.in_experiment
        if not self.server:
            workspace.state.mkdir(exist_ok=True)
            _follow_move(self.database, self.artifacts)
        mlflow.set_tracking_uri(self.uri)
        mlflow.set_registry_uri(self.uri)
        with self.reaching():
            self.client = mlflow.MlflowClient()

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except MlflowException as error:
            cause = "it does not answer" if "API request to" in error.message else error.message
            raise PickglassError(f"MLflow at {self.uri} cannot be used: {cause}") from None

    def experiment(self, line: str) -> str:
        found = self.client.get_experiment_by_name(line)
        if found is None:
            location = None if self.server else (self.artifacts / line).as_uri()
            return self.client.create_experiment(line, location, {"mlflow.experimentKind": "custom_model_development"})
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return found.experiment_id

    def become_ui(self, port: int) -> NoReturn:
        """Replace this process with MLflow's server. One worker and no job runner take a seventh of the memory."""
        command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", self.uri]
        command += ["--default-artifact-root", self.artifacts.as_uri(), "--no-serve-artifacts"]
        command += ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
        os.execve(sys.executable, command, os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"})


def _follow_move(database: Path, artifacts: Path) -> None:
    """Point a store that was moved or copied at the artifacts that came with it."""
    marker = database.with_name("artifacts.uri")
    old, new = marker.read_text() if marker.exists() else None, artifacts.as_uri()
    if old == new:
        return
    if old and database.exists():
        with closing(sqlite3.connect(database)) as connection, connection:
            for table, column in PATH_COLUMNS.items():
                connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))
    marker.write_text(new)

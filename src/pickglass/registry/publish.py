"""Recording a model in MLflow, with what it was made from."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mlflow

from pickglass.registry.runs import as_metrics, as_params, close_abandoned_runs, owner_tags
from pickglass.registry.versions import MODEL_FOLDER, RegisteredModel, Version
from pickglass.runtime.model import Model
from pickglass.serving.requirements import RUNTIME_LIBRARIES, pinned
from pickglass.workspace.code import copy_code, modules_in

LOADER = "pickglass.runtime.pyfunc"


def publish(
    registered: RegisteredModel,
    model: Model,
    *,
    params: Mapping[str, Any],
    measures: Mapping[str, float],
    tags: dict[str, str],
    artifacts: Mapping[str, bytes],
) -> Version:
    """A new version, unless the same model is there already."""
    if version := registered.with_id(model.id):
        return version
    registry, tags = registered.registry, tags | {"model_id": model.id, "family": model.card.family}
    experiment = registry.experiment(registered.line)
    close_abandoned_runs(registry, experiment)
    name = f"{registered.role} {model.id}"
    with (
        tempfile.TemporaryDirectory() as scratch,
        mlflow.start_run(experiment_id=experiment, run_name=name, tags=tags | owner_tags(registry)) as run,
    ):
        mlflow.log_params(as_params(params))
        for file, content in artifacts.items():
            Path(scratch, file).write_bytes(content)
        mlflow.log_artifacts(scratch)
        model.save(Path(scratch, MODEL_FOLDER))
        # The runtime travels with the model: a requirement named pickglass would fetch a stranger's package.
        logged = mlflow.pyfunc.log_model(
            name=registered.role,
            loader_module=LOADER,
            data_path=str(Path(scratch, MODEL_FOLDER)),
            code_paths=[str(copy_code([LOADER, *modules_in("pickglass.runtime.heads")], Path(scratch)))],
            pip_requirements=pinned(RUNTIME_LIBRARIES),
        )
        mlflow.log_metrics(as_metrics(measures), model_id=logged.model_id)
    description = model.card.calibration.in_words() if model.card.calibration else None
    created = registry.client.create_model_version(
        registered.name, logged.model_uri, run.info.run_id, tags, description=description, model_id=logged.model_id
    )
    return registered.version(int(created.version))

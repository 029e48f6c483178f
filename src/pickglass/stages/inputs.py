"""Reading what earlier stages wrote."""

from pathlib import Path

from pydantic import TypeAdapter

from pickglass.data.dataset import Dataset
from pickglass.data.manifest import Manifest
from pickglass.runtime.cloth import Cloth
from pickglass.runtime.result import Role
from pickglass.stages import Stage


def dataset_of(stage: Stage) -> Dataset:
    paths = stage.paths
    cloths = TypeAdapter(dict[str, Cloth]).validate_json(paths.cloth.read_bytes())
    return Dataset(paths.data, Manifest.read(paths.manifest), stage.line.preprocess, cloths)


def winners(stage: Stage) -> dict[Role, Path]:
    """The folder of the best trial of each role that was trained."""
    roles: tuple[Role, ...] = ("finder", "classifier")
    return {role: stage.paths.models / role for role in roles if (stage.paths.models / role).is_dir()}

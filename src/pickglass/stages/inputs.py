"""Reading what earlier stages wrote."""

from pathlib import Path

from pydantic import BaseModel

from pickglass.config.preprocess import Preprocess
from pickglass.data.dataset import Dataset
from pickglass.data.manifest import Manifest
from pickglass.runtime.cloth import Cloth
from pickglass.runtime.result import Role
from pickglass.stages import Stage


class Measured(BaseModel):
    """What the preprocess stage found."""

    settings: Preprocess
    cloths: dict[str, Cloth]


def dataset_of(stage: Stage) -> Dataset:
    paths = stage.paths
    measured = Measured.model_validate_json(paths.cloth.read_bytes())
    return Dataset(paths.data, Manifest.read(paths.manifest), measured.settings, measured.cloths)


def winners(stage: Stage) -> dict[Role, Path]:
    """The folder of the best trial of each role that was trained."""
    roles: tuple[Role, ...] = ("finder", "classifier")
    return {role: stage.paths.models / role for role in roles if (stage.paths.models / role).is_dir()}

"""Where things lie in a workspace. dvc.yaml names the same paths."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pickglass.config.params import Params, load_params
from pickglass.errors import PickglassError


@dataclass(frozen=True)
class LinePaths:
    root: Path
    name: str

    @property
    def data(self) -> Path:
        return self.root / "data" / self.name

    @property
    def data_pointer(self) -> Path:
        return self.root / "data" / f"{self.name}.dvc"

    @property
    def splits(self) -> Path:
        return self.root / "splits" / f"{self.name}.json"

    @property
    def build(self) -> Path:
        return self.root / "build" / self.name

    @property
    def manifest(self) -> Path:
        return self.build / "manifest.json"

    @property
    def cloth(self) -> Path:
        return self.build / "preprocess" / "cloth.json"

    @property
    def recipe(self) -> Path:
        return self.build / "augment" / "recipe.json"

    @property
    def models(self) -> Path:
        return self.build / "models"

    @property
    def metrics(self) -> Path:
        return self.build / "metrics.json"

    @property
    def report(self) -> Path:
        return self.build / "report.html"

    @property
    def registered(self) -> Path:
        return self.build / "registered.json"

    @property
    def bento(self) -> Path:
        return self.build / "bento"

    def plan(self, stage: str) -> Path:
        return self.root / "build" / "plan" / self.name / f"{stage}.json"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls) -> "Workspace":
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file():
                return cls(folder)
        raise PickglassError(f"{Path.cwd()} is not in a workspace; make one with `pickglass init DIR`")

    @cached_property
    def params(self) -> Params:
        return load_params(self.root / "params.yaml")

    @property
    def in_experiment(self) -> bool:
        return "DVC_EXP_BASELINE_REV" in os.environ

    @property
    def state(self) -> Path:
        """The registry and other things that git does not keep. An experiment in a copy uses the original's."""
        home = Path(os.environ.get("DVC_ROOT", self.root)) if self.in_experiment else self.root
        return home / ".pickglass"

    def paths(self, line: str) -> LinePaths:
        self.params.line(line)
        return LinePaths(self.root, line)

"""Trials on nodes that share no disk with the workspace. They read and keep their files through the driver's node."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pickglass.errors import PickglassError
from pickglass.files import replacing
from pickglass.models.candidates import loaded_by_name, weights_file
from pickglass.training.trial import REPORTS_FILE, Tell, Trials
from pickglass.workspace.code import code_hash

READS_AT_ONCE = 8


def _files_in(folder: Path) -> dict[Path, bytes]:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {name: (folder / name).read_bytes() for name in names if not name.parts[0].startswith(".")}


def _write(folder: Path, files: Mapping[Path, bytes]) -> None:
    # The reports say how far a trial has come, so they must never be ahead of its other files.
    for name in sorted(files, key=lambda name: name.name == REPORTS_FILE):
        with replacing(folder / name) as draft:
            draft.write_bytes(files[name])


class _Depot:
    def read(self, path: Path) -> bytes:
        return path.read_bytes()

    def files_in(self, folder: Path) -> dict[Path, bytes]:
        return _files_in(folder)

    def keep(self, folder: Path, files: Mapping[Path, bytes]) -> None:
        _write(folder, files)


@dataclass(frozen=True)
class _DriverPath:
    depot: Any
    path: Any

    def __truediv__(self, name: str) -> "_DriverPath":
        return _DriverPath(self.depot, self.path / name)

    def __str__(self) -> str:
        return str(self.path)

    def read_bytes(self) -> bytes:
        return ray.get(self.depot.read.remote(self.path))


class FarTrials:
    """Made on the driver, and run on any node. Each report saves the trial's state, so another node can carry on."""

    def __init__(self, trials: Trials) -> None:
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        actor = ray.remote(_Depot).options(num_cpus=0, max_concurrency=READS_AT_ONCE, scheduling_strategy=here)
        self._depot: Any = actor.remote()
        self._trials, self._code = trials, _code_of(trials)
        self._weights = (file := weights_file(trials.candidate)) and file.absolute()

    def run(self, sampled: dict[str, Any], tell: Tell) -> None:
        if _code_of(self._trials) != self._code:
            node = ray.util.get_node_ip_address()
            raise PickglassError(f"the node at {node} has another version of Pickglass; install the workspace's")
        home = self._trials.folder_of(sampled)
        with tempfile.TemporaryDirectory() as scratch:
            trials = self._moved_to(Path(scratch))
            folder, kept = trials.folder_of(sampled), ray.get(self._depot.files_in.remote(home))
            _write(folder, kept)

            def keep_and_tell(step: int, measures: Mapping[str, float]) -> None:
                changed = {name: content for name, content in _files_in(folder).items() if kept.get(name) != content}
                ray.get(self._depot.keep.remote(home, changed))
                kept.update(changed)
                tell(step, measures)

            trials.run(sampled, keep_and_tell)

    def _moved_to(self, scratch: Path) -> Trials:
        dataset, candidate = self._trials.dataset, self._trials.candidate
        if self._weights:
            (copy := scratch / self._weights.name).write_bytes(_DriverPath(self._depot, self._weights).read_bytes())
            candidate = candidate.model_copy(update={"settings": candidate.settings | {"weights": str(copy)}})
        dataset = replace(dataset, root=_DriverPath(self._depot, dataset.root))
        return replace(self._trials, dataset=dataset, candidate=candidate, folder=scratch)


def _code_of(trials: Trials) -> str:
    return code_hash(__name__, *loaded_by_name(trials.candidate.family))

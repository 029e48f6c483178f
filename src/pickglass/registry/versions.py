"""One role's registered model: its versions, its aliases and its past champions."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from pickglass.errors import PickglassError
from pickglass.registry.store import Registry
from pickglass.runtime.model import Model
from pickglass.runtime.result import Role

CHAMPION, CHALLENGER = "champion", "challenger"
MISSING = "RESOURCE_DOES_NOT_EXIST"
MODEL_FOLDER = "model"
MOST_PAST_CHAMPIONS = 100


@dataclass(frozen=True)
class Version:
    role: Role
    number: int
    tags: dict[str, str]
    run_id: str

    @property
    def model_id(self) -> str:
        return self.tags.get("model_id", "")

    @property
    def may_be_packaged(self) -> bool:
        return self.tags.get("gate") == "passed" or bool(self.tags.get("gate_override", "").strip())


class RegisteredModel:
    def __init__(self, registry: Registry, line: str, role: Role) -> None:
        self.registry, self.client = registry, registry.client
        self.line, self.role, self.name = line, role, f"{line}-{role}"
        with registry.reaching():
            try:
                found = self.client.get_registered_model(self.name)
            except MlflowException as error:
                if error.error_code != MISSING:
                    raise
                found = self.client.create_registered_model(self.name)
        self._tags: dict[str, str] = dict(found.tags)
        self._aliases = {alias: int(number) for alias, number in found.aliases.items()}
        self._note_champion()

    def _version(self, found: ModelVersion) -> Version:
        return Version(self.role, int(found.version), dict(found.tags), found.run_id or "")

    def version(self, number: int) -> Version:
        with self.registry.reaching():
            try:
                return self._version(self.client.get_model_version(self.name, str(number)))
            except MlflowException as error:
                if error.error_code != MISSING:
                    raise
        raise PickglassError(f"{self.name} has no version {number}; see `pickglass status`")

    def with_id(self, model_id: str) -> Version | None:
        if not model_id.isalnum():
            return None
        found = self.client.search_model_versions(f"name = '{self.name}' and tag.model_id = '{model_id}'")
        return self._version(found[0]) if found else None

    @property
    def champion(self) -> Version | None:
        return self.version(self._aliases[CHAMPION]) if CHAMPION in self._aliases else None

    @property
    def challenger(self) -> Version | None:
        return self.version(self._aliases[CHALLENGER]) if CHALLENGER in self._aliases else None

    @property
    def newest(self) -> Version | None:
        """The version that the pipeline last made or met again."""
        return self.with_id(self._tags.get("pickglass.newest", ""))

    @property
    def past_champions(self) -> list[int]:
        """Oldest first, ending with the present one. MLflow itself keeps no history of an alias."""
        return json.loads(self._tags.get("pickglass.champions", "[]"))

    def set_tag(self, name: str, value: str) -> None:
        self.client.set_registered_model_tag(self.name, f"pickglass.{name}", value)
        self._tags[f"pickglass.{name}"] = value

    def tag_version(self, version: Version, **tags: str) -> None:
        for name, value in tags.items():
            self.client.set_model_version_tag(self.name, str(version.number), name, value)

    def set_alias(self, alias: str, version: Version | None) -> None:
        if version:
            self.client.set_registered_model_alias(self.name, alias, str(version.number))
            self._aliases[alias] = version.number
        elif self._aliases.pop(alias, None):
            self.client.delete_registered_model_alias(self.name, alias)
        self._note_champion()

    def _note_champion(self) -> None:
        if CHAMPION in self._aliases and self.past_champions[-1:] != [self._aliases[CHAMPION]]:
            self.set_tag(
                "champions", json.dumps([*self.past_champions, self._aliases[CHAMPION]][-MOST_PAST_CHAMPIONS:])
            )

    def identity(self) -> str:
        """A token that changes when the registry loses the pipeline's work, so that it is registered again."""
        if "pickglass.identity" not in self._tags or (self._tags.get("pickglass.newest") and not self.newest):
            self.set_tag("identity", uuid4().hex)
            self.set_tag("newest", "")
        return self._tags["pickglass.identity"]

    def load(self, version: Version) -> Model:
        with self.registry.reaching(), tempfile.TemporaryDirectory() as scratch:
            folder = mlflow.artifacts.download_artifacts(f"models:/{self.name}/{version.number}", dst_path=scratch)
            model = Model.load(f"{folder}/data/{MODEL_FOLDER}", version.number)
        if model.id != version.model_id:
            raise PickglassError(f"version {version.number} of {self.name} does not hold the model it was given")
        return model

    def artifact(self, version: Version, name: str) -> bytes:
        with self.registry.reaching(), tempfile.TemporaryDirectory() as scratch:
            return Path(self.client.download_artifacts(version.run_id, name, scratch)).read_bytes()

    def refusal(self, version: Version) -> str | None:
        """Why the version may not be packaged, and what to do about it."""
        if version.may_be_packaged:
            return None
        return (
            f"version {version.number} of {self.name} did not pass the gate ({version.tags.get('gate_reasons')}). "
            f"To use it all the same: {self._promote_command(version)} --override 'your reason'"
        )

    def refused_champion(self) -> str | None:
        return self.refusal(champion) if (champion := self.champion) else None

    def promote(self, number: int, override: str | None = None) -> None:
        version = self.version(number)
        if refusal := self.refusal(version):
            if not (override or "").strip():
                raise PickglassError(refusal)
            self.tag_version(version, gate_override=str(override))
        self.set_alias(CHAMPION, version)

    def roll_back(self) -> Version:
        past = self.past_champions[: -1 if CHAMPION in self._aliases else None]
        existing = {int(found.version): found for found in self.client.search_model_versions(f"name = '{self.name}'")}
        while past:
            version = self._version(existing[past[-1]]) if past[-1] in existing else None
            if version and version.may_be_packaged and version.number != self._aliases.get(CHAMPION):
                self.set_alias(CHAMPION, version)
                self.set_tag("champions", json.dumps(past))
                return version
            past.pop()
        raise PickglassError(f"{self.name} has no earlier champion to go back to")

    def next_step(self) -> str | None:
        """What a person has to do before the pipeline's latest work can be served."""
        champion, challenger = self.champion, self.challenger
        if champion and (refusal := self.refusal(champion)):
            return refusal
        if challenger and challenger.number not in self.past_champions and challenger == self.newest:
            return self._promote_command(challenger)
        if champion:
            return None
        newest = self.newest
        return (self.refusal(newest) or self._promote_command(newest)) if newest else "dvc repro"

    def _promote_command(self, version: Version) -> str:
        return f"pickglass promote {self.line} {version.number}" + " --role classifier" * (self.role == "classifier")

"""params.yaml: the workspace's settings, and each line's on top of the defaults."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, NonNegativeInt, field_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from pickglass.config.line import Line
from pickglass.config.strict import Strict, naming_mistakes, unknown
from pickglass.errors import PickglassError

MAX_YAML_BYTES = 1 << 20


def check_name(name: str) -> str:
    """Names become folders, DVC stages and Bento tags, so they take what all three allow."""
    if not re.fullmatch(r"[a-z0-9]([a-z0-9_-]{0,46}[a-z0-9])?", name):
        raise ValueError(f"'{name}' must be up to 48 lower-case letters and digits, with - or _ between them")
    return name


Name = Annotated[str, AfterValidator(check_name)]


class Demo(Strict):
    """A line whose images are woven by the pipeline."""

    weave: Literal["plain", "twill", "check", "fleece"]
    task: Literal["find", "grade"] = "find"
    colour: bool = False
    seed: NonNegativeInt = 0
    height: Annotated[int, Field(ge=64, le=4096)] = 256
    width: Annotated[int, Field(ge=64, le=16384)] = 1024
    edges: bool = True
    train_good: NonNegativeInt = 16
    train_defective: NonNegativeInt = 0
    test_good: NonNegativeInt = 10
    test_defective: NonNegativeInt = 15


class Params(Strict):
    tracking_uri: str | None = None
    ray_address: str | None = None
    demo: dict[Name, Demo] = Field(default_factory=dict)
    defaults: Line = Line()
    lines: dict[Name, Line]

    @field_validator("tracking_uri")
    @classmethod
    def _holds_no_credential(cls, uri: str | None) -> str | None:
        parts = urlsplit(uri or "http://none")
        if "@" in parts.netloc or parts.query:
            raise ValueError("a credential here would reach git; set MLFLOW_TRACKING_PASSWORD or _TOKEN instead")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("give the MLflow server's address, which starts with http:// or https://")
        return uri

    def line(self, name: str) -> Line:
        if name not in self.lines:
            raise PickglassError(unknown("line", name, list(self.lines)))
        return self.lines[name]


def parse_value(text: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError:
        raise PickglassError(f"'{text}' is not a YAML value") from None


def read_yaml(path: Path, most_bytes: int = MAX_YAML_BYTES) -> dict[str, Any]:
    if path.stat().st_size > most_bytes:
        raise PickglassError(f"{path} is past the limit of {most_bytes >> 20} MB")
    try:
        with path.open("rb") as file:
            content = YAML(typ="safe", pure=True).load(file)
    except (YAMLError, RecursionError) as error:
        raise PickglassError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise PickglassError(f"{path} must hold keys and their values")
    return content


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(changes, dict):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def load_params(path: Path) -> Params:
    given = read_yaml(path)
    defaults = _merged(Line().model_dump(), given.get("defaults") or {})
    with naming_mistakes(str(path), "defaults"):
        Line.model_validate(defaults)
    if isinstance(lines := given.get("lines"), dict):
        given["lines"] = {str(name): _merged(defaults, line or {}) for name, line in lines.items()}
    with naming_mistakes(str(path)):
        return Params.model_validate(given | {"defaults": defaults})

"""A candidate's settings and search space, checked against its family."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pickglass.config.line import Candidate, Dimension, Line
from pickglass.config.strict import Strict, naming_mistakes, unknown
from pickglass.data.manifest import Manifest
from pickglass.errors import PickglassError
from pickglass.models import family_named
from pickglass.runtime.result import Role
from pickglass.workspace.code import modules_in


def _fixed(candidate: Candidate) -> dict[str, Any]:
    presets = family_named(candidate.family).presets
    if candidate.preset is not None and candidate.preset not in presets:
        raise PickglassError(f"{candidate.family}: {unknown('preset', candidate.preset, list(presets))}")
    return presets.get(candidate.preset or "", {}) | candidate.settings


def settings_of(candidate: Candidate, sampled: Mapping[str, Any] | None = None) -> Strict:
    with naming_mistakes(f"the candidate '{candidate.title}'", "settings"):
        return family_named(candidate.family).settings.model_validate({**_fixed(candidate), **(sampled or {})})


def space_of(candidate: Candidate) -> dict[str, Dimension]:
    """The family's own space leaves alone what a preset or a setting has fixed."""
    if candidate.space is not None:
        return candidate.space
    fixed = _fixed(candidate)
    return {name: part for name, part in family_named(candidate.family).space.items() if name not in fixed}


def weights_file(candidate: Candidate) -> Path | None:
    weights = getattr(settings_of(candidate), "weights", "random")
    return None if weights in ("pretrained", "random") else Path(weights)


def loaded_by_name(family_name: str) -> list[str]:
    """The modules that train and run a family, which no import statement leads to."""
    family = family_named(family_name)
    return [*modules_in(family.package), f"pickglass.runtime.heads.{family.head}"]


def check_candidate(candidate: Candidate) -> None:
    if (file := weights_file(candidate)) and not file.is_file():
        raise PickglassError(f"the weights file {file} does not exist")
    for name, part in space_of(candidate).items():
        for value in part.choices or (part.low, part.high):
            settings_of(candidate, {name: value})


def roles_of(line: Line) -> list[Role]:
    return sorted({family_named(candidate.family).role for candidate in line.candidates}, reverse=True)


def check_labels(family_name: str, manifest: Manifest) -> None:
    """Refuse before any training if the labels cannot teach this family."""
    family, train = family_named(family_name), manifest.split("train")
    if family.needs == "good" and not any(sample.located for sample in train):
        lack = "good images, or defective ones with masks or boxes"
    elif family.needs == "regions" and not any(sample.masks or sample.regions for sample in train):
        lack = "training images with masks or boxes"
    elif family.needs == "classes" and len({sample.label for sample in train}) < 2:
        lack = "training images of two classes or more"
    elif not any(sample.located or family.role != "finder" for sample in manifest.split("validation")):
        lack = "more images, from separate photographs, so that some can be held out"
    else:
        return
    raise PickglassError(f"{family_name} cannot learn from these images: it needs {lack}")

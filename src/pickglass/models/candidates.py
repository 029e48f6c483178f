"""A candidate's settings and search space, checked against its family."""

from collections.abc import Mapping
from typing import Any

from pickglass.config.line import Candidate, Dimension
from pickglass.config.strict import Strict, naming_mistakes, unknown
from pickglass.errors import PickglassError
from pickglass.models import family_named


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


def check_candidate(candidate: Candidate) -> None:
    settings_of(candidate)
    for name, part in space_of(candidate).items():
        for value in part.choices or (part.low, part.high):
            settings_of(candidate, {name: value})

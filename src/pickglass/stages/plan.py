"""The first stage. It writes a small file for each line and stage, whose change is what reruns that stage."""

import json
from typing import Any

from pickglass.config.line import Line
from pickglass.errors import PickglassError
from pickglass.files import checksum, clear_drafts, replacing, write_json
from pickglass.models import family_named
from pickglass.models.candidates import check_candidate, loaded_by_name, roles_of, weights_file
from pickglass.registry.store import Registry
from pickglass.registry.versions import RegisteredModel
from pickglass.serving.requirements import SERVICE_LIBRARIES, pinned, service_modules
from pickglass.workspace.code import code_hash
from pickglass.workspace.layout import LinePaths, Workspace
from pickglass.workspace.tools import check_no_dvc_secret

SETTINGS_USED = {
    "ingest": {"split"},
    "validate": {"checks", "preprocess"},
    "preprocess": {"preprocess"},
    "augment": {"augment", "seed"},
    "train": {"mm_per_pixel", "false_alarms_per_100_m2", "seed", "preprocess", "candidates", "search"},
    "evaluate": set(),
    "register": {"gate", "promote_first"},
    "package": set(),
}


def plan(workspace: Workspace) -> Registry:
    _check(workspace)
    registry = Registry(workspace)
    clear_drafts(folder := workspace.root / "build" / "plan")
    with replacing(folder) as draft, registry.reaching():
        draft.mkdir()
        for name, demo in workspace.params.demo.items():
            write_json(draft / name / "weave.json", {"demo": demo, "code": code_hash("pickglass.stages.weave")})
        for name, line in workspace.params.lines.items():
            if not workspace.in_experiment:
                _forget_experiment(workspace.paths(name))
            models = [RegisteredModel(registry, name, role) for role in roles_of(line)]
            for stage, content in _line_plan(line, models).items():
                write_json(draft / name / f"{stage}.json", content)
    return registry


def _check(workspace: Workspace) -> None:
    params = workspace.params
    check_no_dvc_secret(workspace.root)
    if strays := params.demo.keys() - params.lines.keys():
        raise PickglassError(f"params.yaml: demo.{min(strays)} has no entry under `lines`")
    for name, line in params.lines.items():
        try:
            for candidate in line.candidates:
                check_candidate(candidate)
        except PickglassError as error:
            raise PickglassError(f"params.yaml: lines.{name}.candidates: {error}") from None
        paths = workspace.paths(name)
        if name not in params.demo and not paths.data.exists() and not paths.data_pointer.exists():
            raise PickglassError(f"params.yaml: lines.{name} has no images in {paths.data}; see `pickglass line add`")


def _forget_experiment(paths: LinePaths) -> None:
    """An experiment moves no alias. If its settings are kept, `register` has to run again to name a challenger."""
    if paths.registered.exists() and json.loads(paths.registered.read_bytes()).get("experiment"):
        paths.registered.unlink()


def _line_plan(line: Line, models: list[RegisteredModel]) -> dict[str, dict[str, Any]]:
    families = [family_named(candidate.family) for candidate in line.candidates]
    heads = [f"pickglass.runtime.heads.{family.head}" for family in families]
    unseen_imports = {
        "train": [module for candidate in line.candidates for module in loaded_by_name(candidate.family)],
        "evaluate": [f"{family.package}.explain" for family in families] + heads,
        "register": heads,
        "package": service_modules(),
    }
    plans: dict[str, dict[str, Any]] = {
        stage: {
            "settings": line.model_dump(mode="json", include=used),
            "code": code_hash(f"pickglass.stages.{stage}", *sorted(unseen_imports.get(stage, []))),
        }
        for stage, used in SETTINGS_USED.items()
    }
    plans["validate"]["families"] = sorted({candidate.family for candidate in line.candidates})
    plans["train"]["weights"] = [checksum(file) for candidate in line.candidates if (file := weights_file(candidate))]
    plans["register"]["registry"] = {model.role: model.identity() for model in models}
    plans["package"]["champions"] = {model.role: _champion(model, line) for model in models}
    plans["package"]["libraries"] = pinned(SERVICE_LIBRARIES)
    return plans


def _champion(model: RegisteredModel, line: Line) -> object:
    """An automatic first promotion happens after this stage, so it must read the same before and after."""
    champion = model.champion
    if line.promote_first and (
        champion.tags.get("promoted") == "automatically" if champion else not model.past_champions
    ):
        return "first to pass"
    return champion and [champion.number, champion.model_id, champion.may_be_packaged]

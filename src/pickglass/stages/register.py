"""Registering the models, and letting the gate choose the challenger."""

import json

from pickglass.data.dataset import Dataset
from pickglass.evaluation.gate import gate_frames, objections
from pickglass.evaluation.measure import measure
from pickglass.files import write_json
from pickglass.progress import say
from pickglass.registry.publish import publish
from pickglass.registry.store import Registry
from pickglass.registry.versions import CHALLENGER, CHAMPION, RegisteredModel, Version
from pickglass.runtime.model import Model
from pickglass.stages import Stage
from pickglass.stages.inputs import dataset_of, winners
from pickglass.workspace.checkout import data_record
from pickglass.workspace.tools import git_commit


def register(stage: Stage) -> None:
    paths, dataset, registry = stage.paths, dataset_of(stage), Registry(stage.workspace)
    metrics = json.loads(paths.metrics.read_bytes())
    settings = json.loads((paths.models / "settings.json").read_bytes())
    provenance = {"data_hash": dataset.manifest.data_hash, "git_commit": git_commit(paths.root)}
    artifacts = {paths.report.name: paths.report.read_bytes()} | data_record(paths)
    outcomes = {}
    with registry.reaching():
        for role, folder in winners(stage).items():
            model, registered = Model.load(folder / "model"), RegisteredModel(registry, paths.name, role)
            synthetic = metrics.get(f"{role}_synthetic", {})
            version = publish(
                registered,
                model,
                params=settings | {"family": model.card.family, "model": model.card.settings},
                measures=metrics[role] | {f"synthetic_{name}": value for name, value in synthetic.items()},
                tags=provenance,
                artifacts=artifacts,
            )
            reasons = _gate(stage, dataset, registered, version, synthetic or metrics[role], bool(synthetic))
            outcomes[role] = {"version": version.number, "model_id": model.id, "objections": reasons}
    write_json(paths.registered, outcomes | {"experiment": stage.workspace.in_experiment})


def _gate(
    stage: Stage,
    dataset: Dataset,
    registered: RegisteredModel,
    version: Version,
    measures: dict[str, float],
    synthetic: bool,
) -> list[str]:
    line, role, champion = stage.line, registered.role, registered.champion
    rival = None
    if champion and champion.model_id != version.model_id:
        outcome = measure(registered.load(champion), gate_frames(dataset, role))
        rival = {name: round(value, 4) for name, value in outcome.measures.items()}
    reasons = objections(line.gate, role, measures, rival)
    defects = "synthetic defects, since no test image has a real one" if synthetic else "the test images"
    verdict = f"failed the gate on {defects}: {'; '.join(reasons)}" if reasons else f"passed the gate on {defects}"
    say(f"{registered.name} version {version.number} {verdict}.")
    moves_aliases = registered.registry.moves_aliases
    # A version that has served keeps its verdict, so that a rollback stays possible.
    if "gate" not in version.tags or (moves_aliases and not (reasons and version.number in registered.past_champions)):
        gate = "failed" if reasons else "passed"
        registered.tag_version(version, gate=gate, gate_reasons="; ".join(reasons) or "none", gate_judged_on=defects)
    if not moves_aliases:
        return reasons
    registered.set_tag("newest", version.model_id)
    challenger = registered.challenger
    if not reasons:
        registered.set_alias(CHALLENGER, version)
        if line.promote_first and not registered.past_champions:
            registered.tag_version(version, promoted="automatically")
            registered.set_alias(CHAMPION, version)
    elif challenger and challenger.number == version.number:
        registered.set_alias(CHALLENGER, None)
    return reasons

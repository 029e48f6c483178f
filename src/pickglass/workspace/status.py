"""Where each line stands, and what to do next."""

import json
from dataclasses import dataclass

from pickglass.config.line import Line
from pickglass.data.manifest import Manifest
from pickglass.models.candidates import roles_of
from pickglass.registry.store import Registry
from pickglass.registry.versions import RegisteredModel, Version
from pickglass.serving.contents import Contents
from pickglass.stages.plan import plan
from pickglass.workspace.layout import Workspace
from pickglass.workspace.tools import dvc


@dataclass(frozen=True)
class LineStatus:
    line: str
    data: str
    challenger: str
    champion: str
    bento: str
    next_step: str


def status(workspace: Workspace) -> list[LineStatus]:
    registry = plan(workspace)
    changed = {stage.partition("@")[2] for stage in json.loads(dvc(workspace.root, "status", "--json"))}
    return [_status(workspace, registry, name, line, name in changed) for name, line in workspace.params.lines.items()]


def _status(workspace: Workspace, registry: Registry, name: str, line: Line, changed: bool) -> LineStatus:
    paths = workspace.paths(name)
    models = [RegisteredModel(registry, name, role) for role in roles_of(line)]
    contents = Contents.find(paths.bento)

    def shown(versions: list[Version | None]) -> str:
        named = [f"{version.role} " * (len(models) > 1) + f"v{version.number}" for version in versions if version]
        return ", ".join(named) or "none"

    steps = [step for model in models if (step := model.next_step())]
    if changed and not any(model.refused_champion() for model in models):
        steps = ["dvc repro"]
    return LineStatus(
        line=name,
        data=Manifest.read(paths.manifest).data_hash[:8] if paths.manifest.exists() else "none",
        challenger=shown([model.challenger for model in models]),
        champion=shown([model.champion for model in models]),
        bento=contents.tag if contents else "none",
        next_step="; ".join(steps) or f"pickglass serve {name}",
    )

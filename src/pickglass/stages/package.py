"""A line's champions as one Bento."""

from pickglass.errors import PickglassError
from pickglass.files import replacing, write_json
from pickglass.progress import say
from pickglass.registry.store import Registry
from pickglass.registry.versions import RegisteredModel
from pickglass.serving.bento import build_bento
from pickglass.stages import Stage


def package(stage: Stage) -> None:
    paths, registry = stage.paths, Registry(stage.workspace)
    roles = [RegisteredModel(registry, paths.name, role) for role in stage.plan["champions"]]
    if refusals := [refusal for role in roles if (refusal := role.refused_champion())]:
        raise PickglassError(f"the Bento was left as it was, because its champion, {refusals[0]}")
    models = [role.load(champion) for role in roles if (champion := role.champion)]
    steps = [step for role in roles if (step := role.next_step())]
    # A classifier that only names defects cannot serve without the finder, which comes first.
    if roles[0].champion:
        contents = build_bento(paths.name, models, paths.root / "services" / "service.py", paths.bento)
        say(f"{paths.name}: the Bento is {contents.tag}. Try it with: pickglass serve {paths.name}")
    else:
        with replacing(paths.bento) as draft:
            write_json(draft / "waiting.json", {"next": steps})
        say(f"{paths.name}: there is no Bento until a person promotes a version.")
    for step in steps:
        say(f"Next: {step}, then `dvc repro`.")

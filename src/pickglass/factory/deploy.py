"""From a factory's file and the registry to its bundle."""

from pathlib import Path

from pickglass.config.factory import Factory, FactoryLine
from pickglass.config.params import check_name, read_yaml
from pickglass.config.strict import naming_mistakes, unknown
from pickglass.errors import PickglassError
from pickglass.factory.bundle import Bundle
from pickglass.factory.packing import Style, write_bundle
from pickglass.models.candidates import roles_of
from pickglass.registry.store import Registry
from pickglass.registry.versions import RegisteredModel
from pickglass.runtime.model import Model
from pickglass.workspace.layout import Workspace

SUFFIXES = (".yaml", ".yml")


def load_factory(workspace: Workspace, given: str) -> tuple[str, Factory]:
    """By its name in services/, or by its file."""
    known = {path.stem: path for path in sorted((workspace.root / "services").glob("*")) if path.suffix in SUFFIXES}
    path = Path(given) if given.endswith(SUFFIXES) else known.get(given)
    if path is None:
        raise PickglassError(f"{unknown('factory', given, list(known))} (each is a YAML file in services/)")
    try:
        name = check_name(path.stem)
    except ValueError as error:
        raise PickglassError(f"{path}: the name {error}") from None
    with naming_mistakes(str(path)):
        factory = Factory.model_validate(read_yaml(path))
    if strays := factory.lines.keys() - workspace.params.lines.keys():
        raise PickglassError(f"{path}: {unknown('line', min(strays), list(workspace.params.lines))}")
    return name, factory


def deploy(workspace: Workspace, given: str, out: Path, *, wheels: bool) -> Bundle:
    name, factory = load_factory(workspace, given)
    registry = Registry(workspace)
    styles = {
        line: Style(_models(workspace, registry, line, settings), workspace.paths(line).bento)
        for line, settings in factory.lines.items()
    }
    entry_point = workspace.root / "services" / "service.py"
    return write_bundle(name, factory, styles, entry_point, out, workspace.state / "wheels" if wheels else None)


def _models(workspace: Workspace, registry: Registry, line: str, settings: FactoryLine) -> list[Model]:
    roles = roles_of(workspace.params.line(line))
    if strays := settings.pin.keys() - set(roles):
        raise PickglassError(f"{line} has no {min(strays)} to pin")
    models: list[Model] = []
    for role in roles:
        registered = RegisteredModel(registry, line, role)
        version = registered.version(settings.pin[role]) if role in settings.pin else registered.champion
        if version is None:
            # A finder serves without its classifier, as it does in the pipeline's Bento.
            if models:
                continue
            raise PickglassError(f"{registered.name} has no champion yet. Next: {registered.next_step()}")
        if refusal := registered.refusal(version):
            raise PickglassError(refusal)
        models.append(registered.load(version))
    return models

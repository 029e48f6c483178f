"""Writing a factory's bundle."""

import platform
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pickglass.config.factory import Factory
from pickglass.errors import PickglassError
from pickglass.factory.bundle import BUNDLE_FILE, CHECKSUMS_FILE, Bundle, bento_folder
from pickglass.factory.wheels import copy_wheels, locked_libraries
from pickglass.files import checksum, replacing, write_json
from pickglass.progress import tracked
from pickglass.rolls.scale import zoom_for
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model
from pickglass.serving.bento import build_bento
from pickglass.serving.requirements import service_modules
from pickglass.workspace.code import copy_code

TEMPLATES = Path(__file__).parent / "assets"
SCRIPTS = ("install.sh", "start.sh", "control", "containerize.sh")


class Style(NamedTuple):
    models: Sequence[Model]
    # Where the pipeline has built a Bento, which is used if it holds these very models.
    built: Path | None = None


def write_bundle(
    name: str, factory: Factory, styles: Mapping[str, Style], entry_point: Path, out: Path, wheel_cache: Path | None
) -> Bundle:
    """With no wheel cache, the bundle has no wheels."""
    _check_replaceable(out)
    for line, style in styles.items():
        _check_scales(line, Inspector(*style.models).card.mm_per_pixel, factory)
    with replacing(out.resolve()) as draft:
        bentos = {}
        for line, style in tracked(styles.items(), "Packing Bentos"):
            if style.built and style.built.is_dir():
                shutil.copytree(style.built, bento_folder(draft, line))
            bentos[line] = build_bento(line, style.models, entry_point, bento_folder(draft, line))
        bundle, libraries = Bundle(name=name, factory=factory, bentos=bentos), locked_libraries()
        write_json(draft / BUNDLE_FILE, bundle)
        (draft / "requirements.txt").write_text("\n".join(libraries) + "\n")
        if wheel_cache:
            copy_wheels(libraries, wheel_cache, draft / "wheels")
        copy_code(["pickglass.factory.control", *service_modules()], draft / "tools")
        _write_scripts(bundle, draft)
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        sums = [f"{checksum(path)}  {path.relative_to(draft).as_posix()}\n" for path in files]
        (draft / CHECKSUMS_FILE).write_text("".join(sums), newline="\n")
    return bundle


def _check_replaceable(out: Path) -> None:
    """The whole folder is replaced, so it must hold nothing but an earlier bundle."""
    if not out.exists():
        return
    sums = (out / CHECKSUMS_FILE).read_text().splitlines() if (out / BUNDLE_FILE).is_file() else []
    own = {CHECKSUMS_FILE, *(line.partition("  ")[2] for line in sums)} if sums else set()
    if out.is_file() or any(path.is_file() and path.relative_to(out).as_posix() not in own for path in out.rglob("*")):
        raise PickglassError(f"{out} exists and holds more than a bundle; choose another folder")


def _check_scales(line: str, trained: float | None, factory: Factory) -> None:
    if trained is None:
        raise PickglassError(
            f"the model of {line} has no scale, so no camera can be checked against it. "
            f"Set lines.{line}.mm_per_pixel in params.yaml, run `dvc repro` and promote the new version"
        )
    for name, machine in factory.machines.items():
        try:
            zoom_for(machine.camera, trained)
        except PickglassError as error:
            raise PickglassError(f"machine {name} cannot inspect {line}: {error}") from None


def _write_scripts(bundle: Bundle, folder: Path) -> None:
    # Every name that goes into these has been checked to be letters, digits, - and _.
    templates = Environment(loader=FileSystemLoader(TEMPLATES), undefined=StrictUndefined, keep_trailing_newline=True)
    python = ".".join(platform.python_version_tuple()[:2])

    def write(template: str, path: Path, **more: Any) -> None:
        text = templates.get_template(template).render(
            bundle=bundle, python=python, platform=f"{sys.platform} {platform.machine()}", **more
        )
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")

    for name in (*SCRIPTS, "compose.yaml", "README.txt"):
        write(name, folder / name)
        (folder / name).chmod(0o755 if name in SCRIPTS else 0o644)
    for machine in bundle.factory.machines:
        write("unit.service", folder / "systemd" / f"pickglass-{bundle.name}-{machine}.service", machine=machine)

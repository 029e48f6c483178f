"""Making a workspace, and adding a line to one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pickglass.config.line import Line
from pickglass.config.params import check_name
from pickglass.config.strict import naming_mistakes
from pickglass.data.layouts import scan
from pickglass.errors import PickglassError
from pickglass.files import replacing
from pickglass.progress import say
from pickglass.workspace.code import PACKAGE
from pickglass.workspace.layout import LinePaths, Workspace
from pickglass.workspace.tools import dvc, git

# A wheel carries the checkout's own workspace files.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent.parent
TEMPLATE_PARTS = ("dvc.yaml", "params.yaml", "pipelines", "services")
IGNORED = "\n__pycache__/\n/build/\n/.pickglass/\n"


@contextmanager
def _editing(params: Path) -> Iterator[Any]:
    """params.yaml as a mapping to change. Its comments and order are kept."""
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null"))
    content = yaml.load(params.read_bytes())
    yield content
    with replacing(params) as draft:
        yaml.dump(content, draft)


def create_workspace(folder: Path, demo: bool) -> None:
    if taken := [part for part in (*TEMPLATE_PARTS, ".dvc") if (folder / part).exists()]:
        raise PickglassError(f"{folder} already has {', '.join(taken)}; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    fresh = not (folder / ".git").exists()
    git(folder, "init", "--quiet")
    dvc(folder, "init", "--quiet")
    dvc(folder, "config", "core.analytics", "false")
    dvc(folder, "config", "core.check_update", "false")
    for part in TEMPLATE_PARTS:
        if (TEMPLATE / part).is_dir():
            shutil.copytree(TEMPLATE / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(TEMPLATE / part, folder / part)
    with (folder / ".gitignore").open("a", encoding="utf-8") as file:
        file.write(IGNORED)
    if not demo:
        with _editing(folder / "params.yaml") as params:
            params["lines"], params["demo"] = {}, {}
        for factory in (folder / "services").glob("demo-*.yaml"):
            factory.unlink()
    git(folder, "add", *TEMPLATE_PARTS, ".dvc", ".dvcignore", ".gitignore")
    if fresh:
        try:
            git(folder, "commit", "--quiet", "--message", "Start a Pickglass workspace")
        except PickglassError:
            say("The files are staged but not committed. Set git's user.name and user.email, then commit.")


def add_line(workspace: Workspace, name: str, folder: Path, settings: dict[str, Any]) -> int:
    """Copy the folder to data/NAME, version it and list the line. Returns the number of images."""
    try:
        paths = LinePaths(workspace.root, check_name(name))
    except ValueError as error:
        raise PickglassError(f"the name {error}") from None
    if name in workspace.params.lines:
        raise PickglassError(f"the line {name} exists; put new images in {paths.data} and run `dvc repro`")
    with naming_mistakes("the command line"):
        Line.model_validate(settings)
    in_place = folder.resolve() == paths.data.resolve()
    if not in_place and paths.data.exists():
        raise PickglassError(f"{paths.data} exists; choose another name, or give that folder")
    if not in_place and paths.data.resolve().is_relative_to(folder.resolve()):
        raise PickglassError(f"{folder} holds the workspace's own data; give the folder of one style's images")
    samples, _ = scan(folder)
    if not in_place:
        say(f"Copying {folder} to {paths.data}")
        with replacing(paths.data) as draft:
            shutil.copytree(folder, draft, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".*"))
            for copied in (draft, *draft.rglob("*/")):
                # A read-only source must not give folders that no image can be added to.
                copied.chmod(copied.stat().st_mode | 0o200)
    dvc(workspace.root, "add", "--quiet", str(paths.data))
    with _editing(workspace.root / "params.yaml") as params:
        params["lines"].fa.set_block_style()
        params["lines"][name] = settings
    return len(samples)

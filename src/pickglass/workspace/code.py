"""Which of the installed package's files a module needs, read from its imports."""

import ast
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
# Pages and scripts that a package's modules read, in this folder beside them.
ASSETS = "assets"


def _file_of(module: str) -> Path | None:
    path = PACKAGE.parent.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


@cache
def _imported_by(file: Path) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {name for name in names if name.startswith("pickglass.")}


def modules_in(package: str) -> list[str]:
    """For packages whose modules are imported by name, where no import statement shows it."""
    folder = PACKAGE.parent.joinpath(*package.split("."))
    return [f"{package}.{file.stem}" for file in folder.glob("*.py")]


def files_needed(modules: Iterable[str]) -> list[Path]:
    files: set[Path] = set()
    seen, waiting = {""}, list(modules)
    while waiting:
        if (module := waiting.pop()) in seen:
            continue
        seen.add(module)
        waiting.append(module.rpartition(".")[0])
        if file := _file_of(module):
            files.add(file)
            waiting += _imported_by(file)
            if ASSETS.encode() in file.read_bytes():
                files.update(asset for asset in (file.parent / ASSETS).rglob("*") if asset.is_file())
    return sorted(files)


@cache
def code_hash(*modules: str) -> str:
    """The same wherever the package is installed, and whatever line endings git gave it."""
    content = sha256()
    for file in files_needed(modules):
        content.update(file.relative_to(PACKAGE).as_posix().encode() + file.read_bytes().replace(b"\r\n", b"\n"))
    return content.hexdigest()[:16]


def copy_code(modules: Iterable[str], target: Path) -> Path:
    """Make an importable `pickglass` in the target folder, with only what these modules need."""
    for file in files_needed(modules):
        copy = target / file.relative_to(PACKAGE.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())
    return target / PACKAGE.name

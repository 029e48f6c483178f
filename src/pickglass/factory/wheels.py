"""The libraries that a factory installs, at the versions that the models were measured with."""

import shutil
import subprocess
import sys
from hashlib import sha256
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pickglass.errors import PickglassError
from pickglass.files import replacing
from pickglass.progress import console
from pickglass.serving.requirements import SERVICE_LIBRARIES, pinned


def locked_libraries() -> list[str]:
    """The service's libraries and all that they need, as installed here."""
    seen: set[tuple[str, str]] = set()
    waiting = [(name, "") for name in SERVICE_LIBRARIES]
    while waiting:
        if (entry := waiting.pop()) in seen:
            continue
        seen.add(entry)
        for need in map(Requirement, requires(entry[0]) or []):
            if need.marker is None or need.marker.evaluate({"extra": entry[1]}):
                waiting += [(canonicalize_name(need.name), extra) for extra in ("", *need.extras)]
    return pinned(sorted({name for name, _ in seen}))


def copy_wheels(libraries: list[str], cache: Path, target: Path) -> None:
    """Wheels for this platform and Python, downloaded once. pip comes too, as some systems' Python has none."""
    wanted = [*libraries, *pinned(["pip"])]
    folder = cache / sha256(repr([wanted, sys.version]).encode()).hexdigest()[:16]
    if not folder.exists():
        with replacing(folder) as draft, console.status(f"Downloading {len(wanted)} wheels"):
            command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:"]
            done = subprocess.run([*command, "--dest", draft, *wanted], capture_output=True, text=True)
            if done.returncode:
                raise PickglassError(f"pip could not download the wheels (see --no-wheels): {done.stderr[-1500:]}")
    shutil.copytree(folder, target)

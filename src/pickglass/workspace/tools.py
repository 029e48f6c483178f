"""Running git and DVC."""

import subprocess
import sys
from pathlib import Path

from pickglass.errors import PickglassError


def _run(name: str, command: list[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise PickglassError(f"{name} failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout.strip()


def git(folder: Path, *arguments: str) -> str:
    return _run(f"git {arguments[0]}", ["git", *arguments], folder)


def dvc(folder: Path, *arguments: str) -> str:
    return _run(f"dvc {arguments[0]}", [sys.executable, "-m", "dvc", *arguments], folder)


def git_commit(folder: Path) -> str:
    """The current commit, marked when tracked files have changed since."""
    try:
        changed = git(folder, "status", "--porcelain", "--untracked-files=no", "--", ":!dvc.lock", ":!splits")
        return git(folder, "rev-parse", "HEAD") + ("+changes" if changed else "")
    except PickglassError:
        return "none"

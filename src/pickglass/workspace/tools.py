"""Running git and DVC."""

import re
import subprocess
import sys
from pathlib import Path

from pickglass.errors import PickglassError

DVC_SECRET = re.compile(r"(?m)^\s*(\w*secret\w*|\w*token|password|passphrase|account_key|connection_string)\s*=")


def _run(name: str, command: list[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise PickglassError(f"{name} failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout.strip()


def git(folder: Path, *arguments: str) -> str:
    return _run(f"git {arguments[0]}", ["git", *arguments], folder)


def dvc(folder: Path, *arguments: str) -> str:
    return _run(f"dvc {arguments[0]}", [sys.executable, "-m", "dvc", *arguments], folder)


def check_no_dvc_secret(folder: Path) -> None:
    """`dvc remote modify` writes to a file that git keeps, unless it is given --local."""
    config = folder / ".dvc" / "config"
    if config.exists() and (found := DVC_SECRET.search(config.read_text(encoding="utf-8"))):
        raise PickglassError(
            f"{config} holds a credential, `{found[1]}`, and git keeps that file. "
            f"Delete the line, and set it with `dvc remote modify --local NAME {found[1]} VALUE`"
        )


def git_commit(folder: Path) -> str:
    """The current commit, marked when tracked files have changed since."""
    try:
        changed = git(folder, "status", "--porcelain", "--untracked-files=no", "--", ":!dvc.lock", ":!splits")
        return git(folder, "rev-parse", "HEAD") + ("+changes" if changed else "")
    except PickglassError:
        return "none"

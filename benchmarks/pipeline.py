"""The demo's `dvc repro` in a new workspace, and then one with nothing to do."""

import sys
from contextlib import chdir
from pathlib import Path

import typer
from common import PICKGLASS, keep, timed

REPRO = (sys.executable, "-m", "dvc", "repro")


def main(new_workspace: Path) -> None:
    timed(*PICKGLASS, "init", new_workspace, "--demo")
    with chdir(new_workspace):
        keep("pipeline", {"demo": timed(*REPRO), "nothing to do": timed(*REPRO)})


if __name__ == "__main__":
    typer.run(main)

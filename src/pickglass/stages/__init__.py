"""The DVC stages. Each reads only its plan file and earlier stages' outputs, so DVC knows all that it depends on."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pickglass.config.line import Line
from pickglass.errors import PickglassError, exit_on_error
from pickglass.files import clear_drafts
from pickglass.workspace.layout import LinePaths, Workspace


@dataclass(frozen=True)
class Stage:
    workspace: Workspace
    paths: LinePaths
    plan: dict[str, Any]

    @property
    def line(self) -> Line:
        """Only the settings that the plan lists for this stage are the line's own."""
        return Line.model_validate(self.plan["settings"])


def end_with_parent() -> None:
    """A stage that outlived a killed DVC would race the next `dvc repro` for its files. Ray ends with the stage."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()


def run_stage(work: Callable[[Stage], None]) -> None:
    """Run a stage for the line named on the command line."""
    with exit_on_error():
        workspace = Workspace.find()
        paths = workspace.paths(sys.argv[1])
        end_with_parent()
        for output in (paths.build, paths.splits):
            clear_drafts(output)
        try:
            work(Stage(workspace, paths, json.loads(paths.plan(work.__name__).read_bytes())))
        except PickglassError as error:
            raise PickglassError(f"{paths.name}: {error}") from None

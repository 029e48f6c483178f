"""The demo's `dvc repro` in a new workspace, and then one with nothing to do."""

import sys
import tempfile
from contextlib import chdir

from common import PICKGLASS, keep, timed

REPRO = (sys.executable, "-m", "dvc", "repro")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workspace, chdir(workspace):
        timed(*PICKGLASS, "init", ".", "--demo")
        keep("pipeline", {"demo": timed(*REPRO), "nothing to do": timed(*REPRO)})

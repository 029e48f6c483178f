"""Package a line's champions as one Bento."""

from pickglass.stages import run_stage
from pickglass.stages.package import package

run_stage(package)

"""Check a line's images and labels with Great Expectations."""

from pickglass.stages import run_stage
from pickglass.stages.validate import validate

run_stage(validate)

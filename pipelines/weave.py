"""Weave a demo line's synthetic cloth."""

from pickglass.stages import run_stage
from pickglass.stages.weave import weave

run_stage(weave)

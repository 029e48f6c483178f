"""Search each of a line's candidates on Ray Tune, and keep the best model of each role."""

from pickglass.stages import run_stage
from pickglass.stages.train import train

run_stage(train)

"""Measure a line's models on its test images, through the runtime."""

from pickglass.stages import run_stage
from pickglass.stages.evaluate import evaluate

run_stage(evaluate)

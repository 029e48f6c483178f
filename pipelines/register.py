"""Register a line's models in MLflow, and gate them."""

from pickglass.stages import run_stage
from pickglass.stages.register import register

run_stage(register)

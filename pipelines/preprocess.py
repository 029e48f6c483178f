"""Find the cloth in each of a line's images."""

from pickglass.stages import run_stage
from pickglass.stages.preprocess import preprocess

run_stage(preprocess)

"""Read a line's folder into one manifest, and split it."""

from pickglass.stages import run_stage
from pickglass.stages.ingest import ingest

run_stage(ingest)

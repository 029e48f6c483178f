"""Write a line's augmentation recipe and its contact sheet."""

from pickglass.stages import run_stage
from pickglass.stages.augment import augment

run_stage(augment)

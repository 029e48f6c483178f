"""The augmentation recipe, and a sheet of what it makes. Training draws fresh crops from the same recipe."""

import numpy as np

from pickglass.data.augment import augmented
from pickglass.data.sheets import contact_sheet, with_labels
from pickglass.files import write_json
from pickglass.runtime.images import write_image
from pickglass.stages import Stage
from pickglass.stages.inputs import dataset_of

COLUMNS, ROWS, CROP_PX = 8, 4, 160


def augment(stage: Stage) -> None:
    line, train = stage.line, dataset_of(stage).prepared("train")
    rng, pictures = np.random.default_rng(line.seed), []
    for index in rng.integers(len(train), size=COLUMNS * ROWS).tolist():
        example = train[index]
        side = min(CROP_PX, *example.pixels.shape[:2])
        crop = augmented(
            example, line.augment, rng, (side, side), around=example.regions[0].box if example.regions else None
        )
        pictures.append((", ".join(region.label for region in crop.regions) or crop.label, with_labels(crop)))
    write_json(stage.paths.recipe, line.augment)
    write_image(stage.paths.recipe.with_name("contact-sheet.png"), contact_sheet(pictures, COLUMNS))

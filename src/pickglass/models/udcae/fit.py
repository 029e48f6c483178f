"""Teaching the autoencoder to give back good cloth from spoiled cloth."""

from dataclasses import replace

import numpy as np

from pickglass.data.augment import augmented
from pickglass.data.examples import Example
from pickglass.data.planting import with_defects
from pickglass.models.blocks.corruption import with_patch
from pickglass.models.blocks.crops import any_of, crop_size, good_cloth, grey_levels
from pickglass.models.blocks.held_out import held_out_views, output_for, pixel_ap
from pickglass.models.family import Fitted, Job
from pickglass.models.udcae import RECONSTRUCTION, Settings
from pickglass.models.udcae.network import Autoencoder
from pickglass.runtime.engine import NETWORK_FILE, as_batch
from pickglass.runtime.geometry import Floats
from pickglass.training.export import export_onnx
from pickglass.training.loop import seed_torch, train_network

MOST_PATCHES = 2
REPAIRED_PATCHES = 3
# A gate leaves good cloth almost no residual, yet a change of fewer grey levels than this is no defect.
LEAST_RESIDUAL = 2


class Batches:
    """Spoiled crops, the clean ones, where they differ, and where the clean ones are good cloth."""

    def __init__(self, job: Job, settings: Settings) -> None:
        self.examples, self.settings = job.train, settings
        # The targets must stay clean, so defects are planted here and not by the recipe.
        self.recipe = job.augment.model_copy(update={"plant_defects": 0})
        self.size = crop_size(job.train, settings)

    def __call__(self, rng: np.random.Generator) -> list[Floats]:
        rows = []
        for _ in range(self.settings.batch):
            clean = augmented(any_of(self.examples, rng), self.recipe, rng, self.size)
            spoiled = replace(clean, mask=np.zeros(self.size, np.bool_))
            if rng.random() < self.settings.planted:
                spoiled = with_defects(spoiled, rng)
            for _ in range(rng.binomial(MOST_PATCHES, self.settings.patches)):
                spoiled = with_patch(spoiled, rng)
            rows.append((spoiled.pixels, clean.pixels, spoiled.mask, good_cloth(clean)))
        arrays = [as_batch(column) for column in zip(*rows, strict=True)]
        arrays[0] += self.settings.noise * rng.standard_normal(arrays[0].shape, np.float32)
        return arrays


def _repair(network: Autoencoder, views: list[Example], rng: np.random.Generator) -> float:
    """The share of the harm done by foreign patches that the reconstruction undoes."""
    harm = left = 1.0
    for view in views:
        spoiled = view
        for _ in range(REPAIRED_PATCHES):
            spoiled = with_patch(spoiled, rng)
        patched = good_cloth(view) & np.asarray(spoiled.mask)
        clean, given = as_batch([view.pixels, spoiled.pixels])
        rebuilt = output_for(network, spoiled.pixels, network.settings.align, RECONSTRUCTION)
        harm += float(np.abs(given - clean)[:, patched].sum())
        left += float(np.abs(rebuilt - clean)[:, patched].sum())
    return max(1 - left / harm, 0)


def fit(job: Job, settings: Settings) -> Fitted:
    seed_torch(job.seed)
    channels = 3 if job.colour else 1
    network, views = Autoencoder(settings, grey_levels(job.train), channels), held_out_views(job)

    def validate() -> dict[str, float]:
        precision = pixel_ap(views, [output_for(network, view.pixels, settings.align)[0] for view in views])
        repair = _repair(network, views, np.random.default_rng(job.seed))
        return {"score": (precision + repair) / 2, "pixel_ap": precision, "repair": repair}

    train_network(network, job, settings, batch_of=Batches(job, settings), loss_of=network.loss, validate=validate)
    exported = export_onnx(network, (channels, 2 * settings.align, 3 * settings.align), any_size=True)
    least = LEAST_RESIDUAL**2 if settings.squared_residual else LEAST_RESIDUAL
    return Fitted(settings.head_settings(network.filter_reach), {NETWORK_FILE: exported}, least)

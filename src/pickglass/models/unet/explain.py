"""The paper's measures, at a probability of one half and not at the calibrated threshold."""

import numpy as np

from pickglass.data.examples import Example, Examples
from pickglass.data.sheets import contact_sheet, with_labels
from pickglass.models.blocks.pictures import heat_picture, mask_picture, network_of, shown
from pickglass.models.family import Extras
from pickglass.models.unet import EVEN_ODDS
from pickglass.runtime.geometry import Floats
from pickglass.runtime.heads.heat_network import HeatNetwork
from pickglass.runtime.model import Model

DICE_OF_A_FIND = 0.5


def dice(example: Example, heat: Floats) -> float:
    """On good cloth it is 1 when nothing is marked, and otherwise 0."""
    assert example.mask is not None
    marked = heat > EVEN_ODDS
    total = np.count_nonzero(marked) + np.count_nonzero(example.mask)
    return float(2 * np.count_nonzero(marked & example.mask) / total) if total else 1


def paper_measures(network: HeatNetwork, examples: Examples) -> dict[str, float]:
    every, defective = [], []
    for example in examples.where(lambda sample: sample.located):
        every.append(dice(example, network.map_of(example.pixels)))
        if example.regions:
            defective.append(every[-1])
    measures = {"paper_accuracy": float(np.mean(np.array(every) > DICE_OF_A_FIND))} if every else {}
    return measures | ({"mean_dice": float(np.mean(defective)), "best_dice": max(defective)} if defective else {})


def explain(model: Model, examples: Examples) -> Extras:
    network, pictures = network_of(model), []
    for view in shown(examples):
        heat = network.map_of(view.pixels)
        pictures += [
            (view.label, with_labels(view)),
            ("probability", heat_picture(-np.expm1(-heat), 1)),
            ("above one half", mask_picture(heat > EVEN_ODDS)),
        ]
    figures = {"Labels, probabilities and masks": contact_sheet(pictures, 6)} if pictures else {}
    return Extras(paper_measures(network, examples), figures)

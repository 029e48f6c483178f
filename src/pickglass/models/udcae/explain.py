"""Reconstructions and residuals, and the paper's mask with its pixel measures."""

import cv2
import numpy as np

from pickglass.data.examples import Examples
from pickglass.data.sheets import contact_sheet, with_labels
from pickglass.data.synthetic.shapes import to_image
from pickglass.models.blocks.pictures import heat_picture, mask_picture, network_of, shown
from pickglass.models.family import Extras
from pickglass.models.udcae import RECONSTRUCTION, RESIDUAL
from pickglass.runtime.geometry import Floats, Image, Mask
from pickglass.runtime.heads.heat_network import HeatNetwork
from pickglass.runtime.model import Model


def paper_mask(residual: Floats) -> Mask:
    """What lies a deviation or more above the image's mean, after a 3×3 opening."""
    high = (residual >= residual.mean() + residual.std()) & (residual > residual.min())
    return cv2.morphologyEx(high.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0


def reconstruction(network: HeatNetwork, pixels: Image) -> Image:
    channels = range(np.atleast_3d(pixels).shape[2])
    planes = [network.map_of(pixels, output=RECONSTRUCTION, channel=channel) for channel in channels]
    return to_image(np.dstack(planes)).reshape(pixels.shape)


def _paper_measures(network: HeatNetwork, examples: Examples) -> dict[str, float]:
    found = marked = labelled = pixels = 0
    for example in examples.where(lambda sample: sample.located):
        assert example.mask is not None
        mask = paper_mask(network.map_of(example.pixels, output=RESIDUAL))
        found += int((mask & example.mask).sum())
        marked += int(mask.sum())
        labelled += int(example.mask.sum())
        pixels += mask.size
    shares = {
        "paper_precision": (found, marked if labelled else 0),
        "paper_recall": (found, labelled),
        "paper_accuracy": (pixels - marked - labelled + 2 * found, pixels),
    }
    return {name: part / whole for name, (part, whole) in shares.items() if whole}


def explain(model: Model, examples: Examples) -> Extras:
    network, pictures = network_of(model), []
    for view in shown(examples):
        residual = network.map_of(view.pixels, output=RESIDUAL)
        pictures += [
            (view.label, with_labels(view)),
            ("reconstruction", reconstruction(network, view.pixels)),
            ("residual", heat_picture(residual, 2 * model.card.threshold)),
            ("mean plus deviation", mask_picture(paper_mask(residual))),
        ]
    figures = {"Reconstructions and residuals": contact_sheet(pictures, 4)} if pictures else {}
    return Extras(_paper_measures(network, examples), figures)

"""The dictionary's atoms, how well they fit, and the paper's window rates."""

import cv2
import numpy as np

from pickglass.data.examples import Examples
from pickglass.data.sheets import contact_sheet, with_labels
from pickglass.data.synthetic.shapes import to_image
from pickglass.evaluation.curves import Ranking
from pickglass.models.blocks.crops import good_cloth, surveyed
from pickglass.models.blocks.pictures import heat_picture, network_of, shown
from pickglass.models.family import Extras
from pickglass.models.nndl import DICTIONARY_FILE, RESIDUAL, Dictionary, Settings
from pickglass.models.nndl.windows import window_scores
from pickglass.runtime.geometry import Floats, Image
from pickglass.runtime.heads.heat_network import HeatNetwork
from pickglass.runtime.images import as_grey
from pickglass.runtime.model import Model

ATOM_PX = 96


def _entropy(levels: Floats) -> float:
    shares = np.unique(levels.round(), return_counts=True)[1] / levels.size
    return float(-shares @ np.log2(shares))


def entropy_index(grey: Floats, residual: Floats) -> float:
    """1 - H(residual) / H(grey), over whole grey levels: 1 for a perfect fit, and 0 for one no better than flat."""
    return max(1 - _entropy(residual) / whole, 0) if (whole := _entropy(grey)) else 1


def _measures(network: HeatNetwork, examples: Examples, window_px: int, threshold: float) -> dict[str, float]:
    defective, good = window_scores(network, examples, window_px)
    measures: dict[str, float] = {}
    for kind, rate, scores in (("defective", "found", defective), ("good", "flagged", good)):
        if len(scores):
            measures |= {f"{kind}_windows": len(scores), f"windows_{rate}": float(np.mean(scores > threshold))}
    if (ranking := Ranking.of(defective, good)).measurable:
        measures["window_auroc"] = ranking.auroc
        measures["windows_found_at_10_percent"] = float(np.mean(defective > np.quantile(good, 0.9, method="higher")))
    indices = []
    for example in surveyed(examples.where(lambda sample: sample.located)):
        if (kept := good_cloth(example)).any():
            residual = network.map_of(example.pixels, output=RESIDUAL)
            indices.append(entropy_index(as_grey(example.pixels).astype(np.float32)[kept], residual[kept]))
    return measures | ({"entropy_index": float(np.mean(indices))} if indices else {})


def _atom_picture(atom: list[float], side: int) -> Image:
    levels = cv2.normalize(np.reshape(atom, (side, side)), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.resize(levels, (ATOM_PX, ATOM_PX), interpolation=cv2.INTER_NEAREST)


def explain(model: Model, examples: Examples) -> Extras:
    network, side = network_of(model), Settings.model_validate(model.card.settings).window_px
    dictionary = Dictionary.model_validate_json(model.files[DICTIONARY_FILE])
    atoms = [(f"atom {number}", _atom_picture(atom, side)) for number, atom in enumerate(dictionary.atoms, 1)]
    figures, pictures = {"The dictionary's atoms": contact_sheet(atoms, 10)}, []
    for view in shown(examples):
        evidence = network.locate(view.pixels)
        heat = cv2.resize(evidence.heat, view.pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        pictures += [
            (view.label, with_labels(view)),
            ("approximation", to_image(as_grey(view.pixels) - network.map_of(view.pixels, output=RESIDUAL))),
            ("error", heat_picture(heat, 1.5 * model.card.threshold)),
        ]
    if pictures:
        figures["Approximations and errors"] = contact_sheet(pictures, 6)
    return Extras(_measures(network, examples, side, dictionary.window_threshold), figures)

"""Learning the dictionary, and exporting the search for what it cannot rebuild."""

import time

import numpy as np
import torch

from pickglass.data.examples import Examples
from pickglass.errors import PickglassError
from pickglass.models.blocks.crops import good_cloth, surveyed
from pickglass.models.family import Fitted, Job
from pickglass.models.nndl import DICTIONARY_FILE, Dictionary, Settings
from pickglass.models.nndl.dictionary import Matrix, dictionaries, good_windows
from pickglass.models.nndl.network import Approximator
from pickglass.models.nndl.windows import window_maxima, window_scores
from pickglass.runtime.engine import NETWORK_FILE, as_batch
from pickglass.runtime.heads.heat_network import HeatNetwork, HeatNetworkSettings
from pickglass.runtime.tiling import padded
from pickglass.training.export import export_onnx
from pickglass.training.loop import seed_torch

TILE_PX = 2048
MOST_CELLS_AN_IMAGE = 30_000


def fit(job: Job, settings: Settings) -> Fitted:
    seed_torch(job.seed)
    atoms = _learned(job, settings)
    network = Approximator(settings, atoms, job.colour)
    network.scale_to(_good_cues(network, job.train, settings))
    side, step = settings.window_px, settings.step
    exported = export_onnx(network, (3 if job.colour else 1, 2 * side, 3 * side), any_size=True)
    head_settings = HeatNetworkSettings(tile=TILE_PX, margin=network.reach, stride=step, align=step, least_side=side)
    _, good = window_scores(HeatNetwork(head_settings, exported), job.validation, side)
    if not len(good):
        raise PickglassError(f"nndl: no window of {side} px is held out on good cloth; add good images")
    threshold = float(np.quantile(good, 1 - settings.flagged_share))
    dictionary = Dictionary(atoms=atoms.T.round(5).tolist(), window_threshold=threshold)
    return Fitted(head_settings, {NETWORK_FILE: exported, DICTIONARY_FILE: dictionary.model_dump_json().encode()})


def _learned(job: Job, settings: Settings) -> Matrix:
    rng, deadline = np.random.default_rng(job.seed), time.monotonic() + job.seconds
    windows = good_windows(job.train, settings.window_px, settings.training_windows, rng)
    rounds = dictionaries(windows, settings.atoms, rng)
    for number in range(1, settings.iterations + 1):
        atoms, error = next(rounds)
        # No `score`: the error always falls with more atoms, though defects are then rebuilt too.
        job.report(number / settings.iterations, {"loss": error})
        if time.monotonic() > deadline:
            break
    return atoms


def _good_cues(network: Approximator, examples: Examples, settings: Settings) -> torch.Tensor:
    cues, side, step = [], settings.window_px, settings.step
    for example in surveyed(examples):
        flawed = padded((~good_cloth(example)).astype(np.float32), side, side)
        rows, columns = (length // step * step for length in flawed.shape)
        pixels = torch.from_numpy(as_batch([padded(example.pixels, side, side)[:rows, :columns]]))
        good = network.cues(pixels)[0][0][:, window_maxima(flawed[:rows, :columns], step) == 0]
        cues.append(good[:, :: good.shape[1] // MOST_CELLS_AN_IMAGE + 1].clone())
    return torch.cat(cues, 1)

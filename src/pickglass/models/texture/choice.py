"""Putting the cues on one scale, and choosing the cheapest set that is as good as the best."""

from collections.abc import Sequence
from itertools import combinations
from math import isqrt, log, pi, sqrt

import numpy as np

from pickglass.data.examples import Example
from pickglass.data.planting import PLOT_PX, planted_copies
from pickglass.errors import PickglassError
from pickglass.evaluation.curves import Ranking
from pickglass.evaluation.peaks import good_cells, good_pixels
from pickglass.runtime.cues import STRIDE, Cues
from pickglass.runtime.engine import Engine
from pickglass.runtime.geometry import Box, Floats, Image, bounds
from pickglass.runtime.heads.texture import CueName, CueScale, as_heat, cue_map
from pickglass.runtime.heat import HeatMap
from pickglass.runtime.tiling import tiles
from pickglass.training.tail import Tail

# Rough milliseconds a Mpixel. Measured times would make the choice differ from run to run.
COSTS: dict[CueName, float] = {"specks": 0.5, "shades": 0.6, "tints": 1.5, "network": 2.5}
TRIAL_DEFECTS = 200
SAMPLES_A_FRAME = 16_000
# The network knows the training roll too well: the next roll's good cloth scores higher. So its limit stays at
# this share of a faint defect's score, where the budget alone would let it sink lower.
NETWORK_MARGIN = 0.8
# Its tail is also heavier than a filter's, most of all on patterned cloth, so it never alarms at lower odds.
LEAST_LOG_ODDS = 9.5
SPECK_AREA_PX = 10
LEAST_GAP = 1e-3


def _scores(name: CueName, pixels: Image, network: Engine | None) -> Floats:
    return cue_map(pixels, lambda tile: getattr(Cues(tile, network), name)())


def _noise_level(false_alarms_per_pixel: float) -> float:
    """Where plain Gaussian noise would spend the budget. A tail fitted lower than that is luck."""
    return sqrt(pi * max(-log(false_alarms_per_pixel * SPECK_AREA_PX), 0))


class Bench:
    """Every cue's peaks on the held-out good cloth, and its score for each real or planted defect there."""

    def __init__(self, names: Sequence[CueName], network: Engine | None, held_out: Sequence[Example], seed: int):
        self.names = names
        cells: dict[CueName, dict[str, Floats]] = {name: {} for name in names}
        self.good_pixels = 0.0
        for example in held_out:
            whole = bounds(example.pixels)
            for name in names:
                heat = HeatMap(_scores(name, example.pixels, network), STRIDE, whole, outline=1)
                cells[name][example.name] = good_cells(heat, example)
            self.good_pixels += good_pixels(heat, cells[name][example.name])
        if not self.good_pixels:
            raise PickglassError("no good cloth is held out to weigh the cues on; add good images")
        self.tails = {name: Tail.of(cells[name]) for name in names}
        peaks: dict[CueName, list[float]] = {name: [] for name in names}
        samples: dict[CueName, list[Floats]] = {name: [] for name in names}
        truths = []
        for example in planted_copies(held_out, _plots_of, np.random.default_rng((seed, 2)), TRIAL_DEFECTS):
            assert example.mask is not None
            step = max(isqrt(example.mask.size // SAMPLES_A_FRAME) // STRIDE, 1)
            truths.append(example.mask[:: STRIDE * step, :: STRIDE * step].ravel())
            for name in names:
                scores = _scores(name, example.pixels, network)
                peaks[name] += [_peak(scores, region.box) for region in example.regions]
                samples[name].append(scores[::step, ::step].ravel())
        self.defect_peaks = {name: np.array([peaks[name]], np.float32) for name in names}
        self._samples = {name: np.concatenate(samples[name])[None] for name in names}
        self._truth = np.concatenate(truths)[None]

    def scales(self, chosen: Sequence[CueName], false_alarms_per_pixel: float) -> dict[CueName, CueScale]:
        """The chosen cues share the budget equally."""
        allowed, scales = false_alarms_per_pixel * self.good_pixels / len(chosen), {}
        for name in chosen:
            usual, limit = self.tails[name].usual, self.tails[name].level(allowed)
            if name == "specks":
                limit = max(limit, _noise_level(false_alarms_per_pixel / len(chosen)))
            if name == "network":
                limit = max(limit, LEAST_LOG_ODDS, NETWORK_MARGIN * float(np.quantile(self.defect_peaks[name], 0.25)))
            scales[name] = CueScale(usual=round(usual, 3), limit=round(max(limit, 1.2 * usual + LEAST_GAP), 3))
        return scales

    def merit(self, scales: dict[CueName, CueScale]) -> float:
        """The mean of the share of defects that reach the threshold, and of the pixels' average precision."""

        def heat(scores: dict[CueName, Floats]) -> Floats:
            return np.max([as_heat(name, scores[name], scale) for name, scale in scales.items()], axis=0).clip(0)

        pixels = Ranking.empty()
        pixels.count(heat(self._samples), self._truth)
        return (float((heat(self.defect_peaks) >= 1).mean()) + pixels.average_precision) / 2

    def choose(self, false_alarms_per_pixel: float, tolerance: float, kept: set[CueName]) -> dict[CueName, CueScale]:
        sets = [chosen for size in range(len(self.names)) for chosen in combinations(self.names, size + 1)]
        options = [self.scales(chosen, false_alarms_per_pixel) for chosen in sets if kept <= set(chosen)]
        merits = [self.merit(scales) for scales in options]
        good_enough = [
            scales for scales, merit in zip(options, merits, strict=True) if merit >= max(merits) - tolerance
        ]
        return min(good_enough, key=lambda scales: sum(COSTS[name] for name in scales))


def _peak(scores: Floats, box: Box) -> float:
    return float(scores[box.grown(4).scaled(1 / STRIDE).within(bounds(scores)).slices].max())


def _plots_of(example: Example) -> list[Box]:
    plots = [tile.kept for tile in tiles(bounds(example.pixels), PLOT_PX, PLOT_PX // 2, margin=0)]
    return [plot.grown(-min(plot.width, plot.height) // 12) for plot in plots][: TRIAL_DEFECTS // 4]

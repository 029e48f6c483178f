"""Finding the cloth between its edges. The roll runs down the frame, so the edges are left and right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.config.preprocess import Preprocess
from pickglass.runtime.geometry import Box, Floats, Image, bounds
from pickglass.runtime.threads import in_parallel
from pickglass.runtime.tiling import tiles

BAND_PX = 320
WAVER_PX = 12
MIN_CLOTH_PX = 16
# A narrower image is a patch cut from the cloth.
NARROWEST_WITH_EDGES_PX = 160
# Below this mean step between neighbours, in grey levels, there is no texture to inspect.
FLAT = 0.25
STEP_PX = 8
MOST_STEPS = 8
EDGE_GUARD_PX = 5
SELVEDGE_GAP_PX = 10


@dataclass(frozen=True)
class Cloth:
    """The body of the cloth in each band of rows, so that a skewed or wandering edge is followed."""

    bands: tuple[Box, ...]

    @property
    def box(self) -> Box:
        left, right = min(band.x for band in self.bands), max(band.right for band in self.bands)
        return Box.between(left, self.bands[0].y, right, self.bands[-1].bottom)

    @property
    def core(self) -> Box:
        """The largest plain rectangle that is all cloth."""
        return max(_inner(self.bands), *self.bands, key=lambda box: box.area)

    @property
    def area(self) -> int:
        return sum(band.area for band in self.bands)


def _inner(bands: Sequence[Box]) -> Box:
    return Box.between(max(band.x for band in bands), bands[0].y, min(band.right for band in bands), bands[-1].bottom)


def _merged(bands: Iterable[Box]) -> tuple[Box, ...]:
    """Neighbours whose edges differ by little become one band."""
    runs: list[list[Box]] = []
    for band in bands:
        run = [*runs[-1], band] if runs else []
        if run and max(np.ptp([(each.x, each.right) for each in run], axis=0)) <= WAVER_PX:
            runs[-1] = run
        else:
            runs.append([band])
    return tuple(map(_inner, runs))


def find_cloth(grey: Image, settings: Preprocess) -> Cloth | None:
    """None when the frame has no cloth."""
    if min(grey.shape) < MIN_CLOTH_PX:
        return None
    rows = [tile.kept for tile in tiles(bounds(grey), BAND_PX, grey.shape[1], margin=0, align=16)]
    spans = in_parallel(lambda band: _body_of(grey[band.slices], settings), rows)
    found = [span for span in spans if span]
    if not found:
        return None
    # A band with no cloth is inspected all the same, so that it cannot pass unseen.
    widest = min(left for left, _ in found), max(right for _, right in found)
    sides = [span or widest for span in spans]
    pairs = zip(rows, sides, strict=True)
    return Cloth(_merged(Box.between(left, row.y, right, row.bottom) for row, (left, right) in pairs))


def _column_means(band: Image) -> Floats:
    return cv2.reduce(band, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0].astype(np.float32) / max(len(band), 1)


def _smooth(profile: Floats, width: int) -> Floats:
    return cv2.blur(profile[None], (width, 1))[0]


def _rank(values: NDArray[Any], share: float) -> float:
    """A quantile without np.quantile's overhead, which would double the time to find an edge."""
    index, ordered = int(share * (len(values) - 1)), values.copy()
    ordered.partition(index)
    return float(ordered[index])


def _body_of(band: Image, settings: Preprocess) -> tuple[int, int] | None:
    if len(band) < 4:
        return None
    level = _column_means(band)
    # Two lags, since a weave's own period can hide from one. In a tall band, every third row tells enough.
    step = 3 if len(band) >= 192 else 1
    near, far = (_column_means(cv2.absdiff(band[lag::step], band[:-lag:step])) for lag in (2, 3))
    grain = (near + far) / np.float32(2)
    if _rank(_smooth(grain, 9), 0.98) < FLAT:
        return None
    if not settings.find_edges or band.shape[1] < NARROWEST_WITH_EDGES_PX:
        return 0, band.shape[1]
    left, right = _background(level, grain), len(level) - _background(level[::-1], grain[::-1])
    start, stop = left, right
    if left > 0:
        start += _selvedge(level[left:right], grain[left:right], settings)
    if right < len(level):
        stop -= _selvedge(level[left:right][::-1], grain[left:right][::-1], settings)
    return (start, stop) if stop - start >= MIN_CLOTH_PX else None


def _background(level: Floats, grain: Floats) -> int:
    """The width of the background at the start: it ends in a sharp step, and is smoother than any cloth."""
    smooth_level, smooth_grain = _smooth(level, STEP_PX), _smooth(grain, STEP_PX)
    step = np.maximum(_change(smooth_level + 20) / 0.12, _change(smooth_grain + 1) / 0.9)
    highest_near = cv2.dilate(step[None], np.ones((1, 2 * STEP_PX + 1), np.uint8))[0]
    last_textured = int(np.flatnonzero(smooth_grain >= 0.6 * _rank(smooth_grain, 0.98))[-1])
    for edge in np.flatnonzero((step > 1) & (step == highest_near))[:MOST_STEPS].tolist():
        beyond = last_textured - edge
        if beyond < MIN_CLOTH_PX:
            break
        # The cloth's own stripes recur in its body, which keeps one at the side from passing for background.
        body = slice(edge + beyond // 10, edge + beyond * 7 // 10)
        run = slice(0, max(edge - STEP_PX // 2, 1))
        own, smoothest = _rank(grain[run], 0.85), _rank(smooth_grain[body], 0.04)
        if own < 0.9 * smoothest:
            stands_apart = not 0.7 * level[body].min() < _rank(level[run], 0.5) < 1.2 * level[body].max()
            if stands_apart or own < 0.6 * smoothest:
                return edge
    return 0


def _change(profile: Floats) -> Floats:
    """The relative change across each column, from the smoothed value before it to the one after."""
    extended = np.log(cv2.copyMakeBorder(profile[None], 0, 0, STEP_PX // 2, STEP_PX // 2, cv2.BORDER_REPLICATE)[0])
    return np.abs(extended[STEP_PX:] - extended[:-STEP_PX])


def _selvedge(level: Floats, grain: Floats, settings: Preprocess) -> int:
    """The width of the columns next to an edge that are unlike the body beyond them."""
    most = min(settings.max_selvedge_px, len(level) // 4)
    if most < EDGE_GUARD_PX:
        return most
    unlike = np.zeros(most, np.bool_)
    for profile, least in ((level, 0.03), (grain, 0.1)):
        near = _smooth(profile[: most + 256], 7)
        # Light and focus fall off towards the side, so the body's trend is carried on to the edge.
        half = (len(near) - most) // 2
        closer, further = (float(near[start : start + half].mean()) for start in (most, most + half))
        trend = closer + (further - closer) / half * (np.arange(len(near)) - most - half / 2)
        strays = np.abs(near - trend)
        unlike |= strays[:most] > max(2.8 * _rank(strays[most:], 0.85), least * closer)
    columns = np.concatenate([[0], np.flatnonzero(unlike)])
    gaps = np.flatnonzero(np.diff(columns) > SELVEDGE_GAP_PX)
    last = columns[gaps[0]] if len(gaps) else columns[-1]
    return min(max(int(last) + EDGE_GUARD_PX, settings.min_selvedge_px or 0), most)

"""From the peaks of good cloth to the level that only so many of them will pass, on far more cloth."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import NDArray

from pickglass.evaluation.peaks import peaks_of
from pickglass.runtime.geometry import Floats

FEWEST_PEAKS = 8
# The broad fit is steady enough to carry far. The fit of the top few notices a heavier tail, but wavers.
BROAD_PEAKS, TOP_PEAKS = 200, 24
TOP_REACH = 0.05
# Good cloth hides a defect or two, which must not set the threshold.
MOST_SUSPECTS = 2
MARGIN = 1.05


@dataclass(frozen=True)
class Tail:
    """The separate peaks of some good cloth, highest first, and the image that each is in."""

    peaks: NDArray[np.float64]
    images: list[str]

    @classmethod
    def of(cls, cells_by_image: Mapping[str, Floats]) -> "Tail":
        every_peak = np.concatenate([peaks_of(cells) for cells in cells_by_image.values()])
        high = float(np.quantile(every_peak, 0.75)) if len(every_peak) else np.inf
        peaks = [(peak, name) for name, cells in cells_by_image.items() for peak in peaks_of(cells, high).tolist()]
        peaks.sort(reverse=True)
        return cls(np.array([peak for peak, _ in peaks]), [name for _, name in peaks])

    @property
    def usual(self) -> float:
        """The highest score of a typical 256 px tile."""
        return float(self.peaks[len(self.peaks) // 8]) if len(self.peaks) else 0

    def level(self, allowed: float) -> float:
        """The level that `allowed` peaks would pass, on average, in this much cloth."""
        peaks = self.peaks
        if len(peaks) < FEWEST_PEAKS:
            return 1.25 * float(peaks.max(initial=0))
        broad = min(len(peaks) // 2, max(BROAD_PEAKS, int(10 * allowed)))
        return max(
            self._fitted(broad, allowed),
            self._fitted(min(broad, TOP_PEAKS), max(allowed, TOP_REACH)) if allowed < 1 else 0,
            MARGIN * float(peaks[min(int(allowed) + MOST_SUSPECTS, len(peaks) - 1)]),
        )

    def _fitted(self, count: int, allowed: float) -> float:
        """The peaks of Gaussian noise lie on a line, when squared, against the logarithm of their rarity.

        Medians of the slopes and the intercepts keep a few real defects from bending that line.
        """
        total, half = len(self.peaks), count // 2
        squares = self.peaks[:count] ** 2
        # A peak hides lower ones near it, which thins out the common ranks.
        rarity = -np.log(-total * np.log1p(-(np.arange(count) + 0.5) / total))
        slope = np.median((squares[:half] - squares[half : 2 * half]) / (rarity[:half] - rarity[half : 2 * half]))
        return float(max(np.median(squares - slope * rarity) - slope * log(allowed), 0) ** 0.5)

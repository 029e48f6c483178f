"""ROC and precision-recall curves from counts, so that pixels need not be kept."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

BINS = 1 << 14


@dataclass(frozen=True)
class Ranking:
    """How many positives and negatives had each score, from the highest score down."""

    positives: NDArray[np.float64]
    negatives: NDArray[np.float64]

    @classmethod
    def of(cls, positive_scores: ArrayLike, negative_scores: ArrayLike) -> "Ranking":
        scores = [np.asarray(side, np.float64) for side in (positive_scores, negative_scores)]
        levels = np.unique(-np.concatenate(scores))
        counts = (np.bincount(np.searchsorted(levels, -side), minlength=len(levels)) for side in scores)
        return cls(*(count.astype(np.float64) for count in counts))

    @classmethod
    def empty(cls) -> "Ranking":
        return cls(np.zeros(BINS), np.zeros(BINS))

    def count(self, scores: NDArray[np.float32], truth: NDArray[np.bool_]) -> None:
        """Add scores of 0 or more to an `empty` ranking. The bins are finest around the threshold."""
        bins = ((BINS - 1) / (1 + np.sqrt(scores))).astype(np.uint16)
        marked = np.bincount(bins[truth], minlength=BINS)
        self.positives[:] += marked
        self.negatives[:] += np.bincount(bins.ravel(), minlength=BINS) - marked

    @property
    def measurable(self) -> bool:
        return bool(self.positives.any() and self.negatives.any())

    def _rates(self) -> tuple[NDArray[np.float64], ...]:
        used = self.positives + self.negatives > 0
        found, wrong = np.cumsum(self.positives[used]), np.cumsum(self.negatives[used])
        return found / found[-1], wrong / max(wrong[-1], 1), found / (found + wrong)

    @property
    def auroc(self) -> float:
        recall, false_rate, _ = self._rates()
        return float(np.trapezoid(np.r_[0, recall], np.r_[0, false_rate]))

    @property
    def average_precision(self) -> float:
        recall, _, precision = self._rates()
        return float(np.diff(recall, prepend=0) @ precision)

    def points(self) -> list[dict[str, float]]:
        recall, false_rate, precision = self._rates()
        # Even steps along the ROC curve keep its corners with few points.
        kept = np.unique(np.searchsorted(recall + false_rate, np.linspace(0, 2, 200)).clip(max=len(recall) - 1))
        rows = np.round([recall[kept], false_rate[kept], precision[kept]], 5).T.tolist()
        return [dict(zip(("recall", "false_positive_rate", "precision"), row, strict=True)) for row in rows]

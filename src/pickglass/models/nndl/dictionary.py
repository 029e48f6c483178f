"""Non-negative factorisation of windows of good cloth."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from pickglass.data.examples import Examples
from pickglass.errors import PickglassError
from pickglass.models.blocks.crops import good_cloth
from pickglass.runtime.images import as_grey

Matrix = NDArray[np.float64]
# Keeps the normal equations solvable when atoms coincide, as on blank cloth.
RIDGE = 1e-9
MOST_IMAGES = 200


def good_windows(examples: Examples, side: int, count: int, rng: np.random.Generator) -> Matrix:
    """About `count` grey windows from random places outside the labels, one a column."""
    windows = []
    chosen = rng.permutation(len(examples))[: min(count, MOST_IMAGES)].tolist()
    for index in chosen:
        example = examples[index]
        grey, square = as_grey(example.pixels), np.ones((side, side), np.uint8)
        corners = np.flatnonzero(cv2.erode(good_cloth(example).view(np.uint8), square, anchor=(0, 0), borderValue=0))
        for corner in rng.choice(corners, min(count // len(chosen), len(corners)), replace=False):
            y, x = divmod(corner, grey.shape[1])
            windows.append(grey[y : y + side, x : x + side].ravel())
    if not windows:
        raise PickglassError(f"nndl: no window of {side} px fits on good cloth; lower `window_px`")
    return np.array(windows, np.float64).T


def _non_negative_solution(factor: Matrix, targets: Matrix) -> Matrix:
    """The X of no negative entry that brings factor @ X closest to the targets, by an active set."""
    gram = factor.T @ factor
    # With the Cholesky factor, each column's problem has as many rows as there are atoms.
    upper = cholesky(gram + RIDGE * (np.trace(gram) + 1) * np.eye(len(gram)))
    reduced = solve_triangular(upper, factor.T @ targets, trans="T")
    return np.array([nnls(upper, column, maxiter=30 * len(gram))[0] for column in reduced.T]).T


def dictionaries(windows: Matrix, atoms: int, rng: np.random.Generator) -> Iterator[tuple[Matrix, float]]:
    """Ever better dictionaries by alternating non-negative least squares, each with its error in grey levels.

    Each column is an atom of length 1.
    """
    dictionary = windows[:, rng.integers(windows.shape[1], size=atoms)] + rng.random((len(windows), atoms))
    while True:
        codes = _non_negative_solution(dictionary, windows)
        dictionary = _non_negative_solution(codes.T, windows.T).T
        error = float(np.sqrt(np.mean((windows - dictionary @ codes) ** 2)))
        dictionary /= np.maximum(np.linalg.norm(dictionary, axis=0), RIDGE)
        yield dictionary, error

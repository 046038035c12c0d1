"""Turning components so that each variable loads on few of them: varimax and promax."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.solvers.signs import phases
from eigenlens.errors import AccuracyError, InputError, Parameter

METHODS = ("varimax", "promax")
PROMAX_POWER = 4  # Hendrickson and White's (1964) advice, and R's default.
_MOST_SWEEPS = 5000  # A guard against a loop: real loadings settle in under a hundred.
_SETTLED = 1e-11  # The criterion's slope in any plane, for each variable.


class Rotation(NamedTuple):
    """`loadings` are the unrotated ones times `matrix`. For promax they are the pattern."""

    method: str
    loadings: np.ndarray
    matrix: np.ndarray

    @property
    def score_matrix(self) -> np.ndarray:
        """From unrotated scores of unit variance to rotated ones."""
        return np.linalg.inv(self.matrix).T

    @property
    def correlations(self) -> np.ndarray:
        """Between the rotated components."""
        return self.score_matrix.T @ self.score_matrix

    @property
    def shares(self) -> np.ndarray:
        """Each one's part of their variance. Correlated ones split what they share, as in psych."""
        relative = self.loadings / np.abs(self.loadings).max()
        parts = np.sum(self.correlations * (relative.T @ relative), axis=0)
        return parts / parts.sum()


def checked_method(method: object) -> str | None:
    if method is None:
        return None
    if not (isinstance(method, str) and method.lower() in METHODS):
        raise InputError(Parameter("rotate"), f" must be 'varimax' or 'promax'; got {method!r}")
    return method.lower()


def rotate(loadings: np.ndarray, method: str) -> Rotation:
    """Rotate variables x components. The results are signed, and sorted by sum of squares."""
    relative = loadings / np.abs(loadings).max()  # Fourth powers must not overflow.
    matrix = _varimax(relative)
    if method == "promax":
        matrix = matrix @ _promax(relative @ matrix)
    rotated = relative @ matrix
    order = np.argsort(-np.sum(rotated**2, axis=0), kind="stable")
    matrix = (matrix / phases(rotated.T, single=False))[:, order]
    return Rotation(method, loadings @ matrix, matrix)


def _varimax(loadings: np.ndarray) -> np.ndarray:
    """Kaiser's method: the best angle in one plane after another, on rows of unit length.

    Unlike the usual gradient iteration, it cannot stall on symmetric loadings.
    """
    lengths = np.linalg.norm(loadings, axis=1)
    axes = (loadings[lengths > 0] / lengths[lengths > 0, None]).T.copy()
    count, variables = axes.shape
    turns, rounds = np.eye(count), _disjoint_pairs(count)
    for _ in range(_MOST_SWEEPS):
        settled = True
        for first, second in rounds:
            squares = (axes[first] + 1j * axes[second]) ** 2
            pull = np.sum(squares**2, axis=1) / variables - np.mean(squares, axis=1) ** 2
            moving = (np.abs(pull.imag) > _SETTLED) | (pull.real < -_SETTLED)
            settled &= not moving.any()
            turn = np.exp(-0.25j * np.angle(pull) * moving)[:, None]
            for rows in (axes, turns):
                plane = (rows[first] + 1j * rows[second]) * turn
                rows[first], rows[second] = plane.real, plane.imag
        if settled:
            return turns.T
    raise AccuracyError(f"varimax does not settle on {count} components; rotate fewer")


def _disjoint_pairs(count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Every pair of components, in rounds whose pairs share none and so can turn at once."""
    first, second = np.triu_indices(count, 1)
    rounds = (first + second) % count
    return [(first[rounds == number], second[rounds == number]) for number in np.unique(rounds)]


def _promax(loadings: np.ndarray) -> np.ndarray:
    """The oblique map that best takes varimax loadings to their own power, as R's `promax`."""
    sizes = np.abs(loadings).max(axis=0)
    relative = loadings / sizes  # A column's size cancels in the end, but its power could vanish.
    target = relative * np.abs(relative) ** (PROMAX_POWER - 1)
    matrix = np.linalg.lstsq(relative, target)[0] / sizes[:, None]
    return matrix * np.linalg.norm(np.linalg.inv(matrix), axis=1)

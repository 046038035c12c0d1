"""The accuracy promise, and what a solver hands back to show that it kept it."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.results import EPSILON


@dataclass(frozen=True)
class Accuracy:
    """How a result was computed and how good it is.

    `solver` names the method, and `passes` counts the readings of the data.
    `error` is the worst relative error of the returned singular values that lie above float64's
    own limit. It is measured or bounded, and errs on the high side.
    """

    solver: str
    passes: int
    error: float


class Spectrum(NamedTuple):
    """Leading singular values of the operator, with vectors on its short side as columns."""

    values: np.ndarray
    vectors: np.ndarray
    errors: np.ndarray  # Absolute, of the values.
    solver: str
    long_vectors: np.ndarray | None = None

    def take(self, chosen: slice | np.ndarray) -> Spectrum:
        long = None if self.long_vectors is None else self.long_vectors[:, chosen]
        return Spectrum(
            self.values[chosen], self.vectors[:, chosen], self.errors[chosen], self.solver, long
        )


class Tolerance(NamedTuple):
    """Tolerances. `floor`, `slack` and `rounding` are shares of the largest singular value."""

    single: bool
    value: float
    residual: float
    floor: float
    slack: float
    rounding: float  # What a backward-stable method loses.

    @classmethod
    @functools.lru_cache(64)
    def make(cls, single: bool, long: int, short: int, tol: float | None) -> Tolerance:
        value, residual = (1e-5, 3.5e-4) if single else (1e-10, 1.5e-8)
        if tol is not None:
            # A value's error goes as the square of its residual.
            value, residual = max(value, min(value * (tol / residual) ** 2, tol)), tol
        size = max(long, short)
        floor = max(1e-14, 4e-16 * math.sqrt(size) * math.log(size))
        rounding = min(floor / 2, EPSILON * (16 + math.sqrt(size) / 8 + 2 * math.sqrt(short)))
        if single:  # Leave room for rounding the results to float32.
            return cls(True, value - 1e-7, residual, floor, 9e-6, rounding)
        return cls(False, value, residual, floor, 9 * floor, rounding)

    @property
    def overlap(self) -> float:
        """How far from orthonormal vectors may be before they are corrected."""
        return 1e-6 if self.single else 4e-14

    def value_limits(self, values: np.ndarray, largest: float) -> np.ndarray:
        return self.value * values + self.floor * largest

    def residual_limits(self, values: np.ndarray, largest: float) -> np.ndarray:
        """Limits on the norm of MᴴM·v - s²·v, which is s times the promised residual."""
        sizes = np.maximum(values, self.floor * largest)
        return (self.residual * values + self.slack * largest) * sizes

    def kept(
        self, values: np.ndarray, errors: np.ndarray, residuals: np.ndarray, largest: float
    ) -> np.ndarray:
        return (errors <= self.value_limits(values, largest)) & (
            residuals <= self.residual_limits(values, largest)
        )

    def worst_error(self, spectrum: Spectrum) -> float:
        values = spectrum.values
        floor = self.floor * values.item(0)
        pairs = zip(spectrum.errors.tolist(), values.tolist(), strict=True)
        return max([error / value for error, value in pairs if value > floor], default=0.0)


def ranked_errors(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Errors of sorted values by rank, since those within each other's error may swap places."""
    highest, lowest = np.sort(values + errors)[::-1], np.sort(values - errors)[::-1]
    return np.maximum(errors, np.maximum(highest - values, values - lowest))


def eigenvalue_error(values: np.ndarray, residuals: np.ndarray, beyond: float) -> np.ndarray:
    """The error of a squared value: its residual, or the square of that over the gap if less."""
    gaps = np.maximum(values * values - beyond, 1e-300)
    return residuals * np.minimum(1.5, 2 * residuals / gaps)


def root_error(values: np.ndarray, bound: np.ndarray | float) -> np.ndarray:
    """The error of singular values whose squares are off by at most `bound`."""
    lowest = np.sqrt(np.maximum(values * values - bound, 0))
    return bound / np.maximum(values + lowest, np.sqrt(bound) + 1e-300)

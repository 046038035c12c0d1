"""The block Lanczos recurrence with full reorthogonalisation and thick restarts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import dense
from eigenlens.core.blocks.results import squared
from eigenlens.core.solvers.orthogonal import Basis
from eigenlens.core.solvers.symmetric import leading_pairs

Product = Callable[[np.ndarray], np.ndarray]  # Of a Hermitian matrix with some columns.


class RitzPairs(NamedTuple):
    """The largest eigenpairs of the projected matrix, with their residuals' norms."""

    values: np.ndarray
    residuals: np.ndarray
    coordinates: np.ndarray
    lowest: float  # Roughly where the spectrum ends.
    noise: float  # The products' error, as their departure from symmetry shows it.


class Lanczos:
    """Builds an orthonormal basis, orthogonal to `locked`, in which `product` is a small matrix.

    The largest Ritz values lead, unless a `merit` of the values ranks them.
    """

    def __init__(
        self,
        product: Product,
        locked: np.ndarray,
        width: int,
        capacity: int,
        compiled: bool,
        merit: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self._product, self._start, self._compiled = product, locked.shape[1], compiled
        self.width, self.capacity, self.size, self.steps = width, capacity, 0, 0
        self._coupled = 0  # The first vector that the newest block's product can lie along.
        self._noise, self._merit = 0.0, merit
        start, room = self._start, capacity + width
        self._basis = Basis(start + room, len(locked), width, locked.dtype, compiled)
        self._projected = np.zeros((room, room), locked.dtype)
        self._basis.rows[:start] = locked.T
        self._basis.rows[start : start + width] = self._basis.random_rows(width, start)
        self._basis.extend(start)

    def step(self) -> None:
        """One product with the newest block."""
        first, stop, rows = self.size, self.size + self.width, self._basis.rows[self._start :]
        rows[stop : stop + self.width] = self._product(rows[first:stop].T).T
        old, new = self._basis.extend(self._start + stop, self._start + self._coupled)
        self._projected[:stop, first:stop] = old[self._start :]
        self._projected[stop : stop + self.width, first:stop] = new
        self.size, self._coupled, self.steps = stop, first, self.steps + 1

    @property
    def is_full(self) -> bool:
        return self.size + self.width > self.capacity

    def ritz_pairs(self, count: int) -> RitzPairs:
        """The leading `count`, or all if there are no more or a merit ranks them."""
        size, last = self.size, slice(self.size - self.width, self.size)
        projected = self._projected[:size, :size]
        asymmetry = projected - projected.conj().T
        self._noise = max(self._noise, squared(asymmetry).sum(axis=0).max() ** 0.5)
        count = size if self._merit else count
        values, coordinates = leading_pairs(projected - asymmetry / 2, count, self._compiled)
        best = np.argsort(-self._merit(values), kind="stable") if self._merit else slice(count)
        values, coordinates = values[best], coordinates[:, best]
        leaving = self._projected[size : size + self.width, last] @ coordinates[last]
        lowest = values.item(-1)
        if size > count:  # As if the others were evenly spread.
            lowest = 2 * (projected.trace().real - values.sum()) / (size - count) - lowest
        residuals = np.sqrt(squared(leaving).sum(axis=0))
        return RitzPairs(values, residuals, coordinates, lowest, self._noise)

    def vectors(self, coordinates: np.ndarray) -> np.ndarray:
        basis = self._basis.rows[self._start : self._start + self.size]
        return dense.product(basis.T, coordinates, self._compiled)

    def restart(self, pairs: RitzPairs, keep: int) -> None:
        """Shrink the basis to the first `keep` of these Ritz vectors and the newest block."""
        size, width, coordinates = self.size, self.width, pairs.coordinates[:, :keep]
        rows, last = self._basis.rows[self._start :], slice(size - width, size)
        leaving = self._projected[size : size + width, last] @ coordinates[last]
        rows[:keep] = self.vectors(coordinates).T
        rows[keep : keep + width] = rows[size : size + width]
        self._projected[:] = 0
        self._projected[:keep, :keep] = np.diag(pairs.values[:keep])
        self._projected[keep : keep + width, :keep] = leaving
        self.size, self._coupled = keep, 0

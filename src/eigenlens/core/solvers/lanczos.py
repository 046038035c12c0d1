"""The block Lanczos recurrence with full reorthogonalisation and thick restarts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.machine import threads
from eigenlens.core.solvers.small import random_columns

Product = Callable[[np.ndarray], np.ndarray]

_MOST_SWEEPS = 40  # One is usual, and three finish a block of mere rounding noise.
_HARMLESS_OVERLAP = 3e-14
_LEAST_SHARED_CELLS = 1 << 18  # Of the basis; a smaller one is not worth waking the workers for.


class Estimates(NamedTuple):
    """Eigenvalues of the projected matrix, largest first, and their residuals' norms."""

    squares: np.ndarray
    residuals: np.ndarray
    coordinates: np.ndarray


class Lanczos:
    """Builds an orthonormal basis, orthogonal to `locked`, in which `product` is a small matrix."""

    def __init__(self, product: Product, locked: np.ndarray, width: int, capacity: int) -> None:
        self._product, self._width, self._start = product, width, locked.shape[1]
        self.capacity, self.size, self.steps, self._draws = capacity, 0, 0, 0
        self._may_skip = False
        self._coupled = 0  # The first vector that the newest block's product can lie along.
        self.noise = 0.0  # The products' error, as their departure from symmetry shows it.
        # One vector a row, so that the part in use is contiguous.
        self._basis = np.empty((self._start + capacity + width, len(locked)), locked.dtype)
        self._basis[: self._start] = locked.T
        self._projected = np.zeros((capacity + width, capacity + width), locked.dtype)
        self._extend(self._fresh(self._width), self._start)

    def _fresh(self, count: int) -> np.ndarray:
        self._draws += 1
        seed = [self._start, self._draws]
        return random_columns(seed, (count, self._basis.shape[1]), self._basis.dtype)

    def _spans(self, vectors: int) -> list[slice]:
        length = self._basis.shape[1]
        count = threads.cores() if vectors * length >= _LEAST_SHARED_CELLS else 1
        return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]

    def _remove(self, block: np.ndarray, first: int, stop: int) -> np.ndarray:
        """Take basis vectors out of the block's rows, and return how much of each."""
        basis = self._basis[first:stop]
        if basis.size < _LEAST_SHARED_CELLS:
            amounts = block.conj() @ basis.T
            block -= amounts.conj() @ basis
            return amounts.conj().T
        spans = self._spans(stop - first)

        def overlap(span: slice) -> np.ndarray:
            return (block[:, span].conj() @ basis[:, span].T).conj().T

        def subtract(span: slice) -> None:
            block[:, span] -= amounts.T @ basis[:, span]

        amounts = np.sum(list(threads.run_in_order(overlap, spans)), axis=0)
        list(threads.run_in_order(subtract, spans))
        return amounts

    def _extend(
        self, block: np.ndarray, stop: int, nearest: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Append the block's new directions. Returns its coordinates in the old and new vectors."""
        old, new = np.zeros((stop, len(block)), block.dtype), np.eye(len(block), dtype=block.dtype)
        # Almost all of a product lies along the nearest vectors, so one full sweep finishes it.
        old[nearest:] = self._remove(block, nearest, stop)
        skipping, self._may_skip = self._may_skip, False
        for sweep in range(_MOST_SWEEPS):
            first = nearest if skipping and not sweep else 0
            removed = self._remove(block, first, stop)
            old[first:] += removed @ new
            squares, turn = np.linalg.eigh(block.conj() @ block.T)
            lost = np.vdot(removed, removed).real
            settled = squares[0] > max(lost, 0.01 * squares[-1], 1e-200)
            # A direction with nothing left in it means that the subspace is invariant.
            empty = squares <= 1e-200
            sizes = np.sqrt(np.where(empty, 1, np.maximum(squares, EPSILON * squares[-1])))
            block = (turn / sizes).T @ block
            new = (turn * (sizes * ~empty)).conj().T @ new
            if settled:
                # Where a full sweep found next to nothing, the next step can do without one.
                clean = not (first or sweep) and lost < _HARMLESS_OVERLAP**2 * squares[0]
                self._may_skip = clean and stop * block.shape[1] >= _LEAST_SHARED_CELLS
                self._basis[stop : stop + len(block)] = block
                return old, new
            if empty.any():
                block[empty] = self._fresh(int(empty.sum()))
        raise np.linalg.LinAlgError("the basis cannot be extended")

    def step(self) -> None:
        """One product with the newest block."""
        start, first, stop = self._start, self.size, self.size + self._width
        self.steps += 1
        block = np.ascontiguousarray(self._product(self._basis[start + first : start + stop].T).T)
        expected = self._projected[first:stop, :first].conj().T
        old, new = self._extend(block, start + stop, start + self._coupled)
        column = old[start:]
        asymmetry = column - np.vstack([expected, column[first:].conj().T])
        self.noise = max(self.noise, float(np.linalg.norm(asymmetry, axis=0).max()))
        self._projected[first:stop, first:stop] = column[first:]
        self._projected[stop : stop + self._width, first:stop] = new
        self.size, self._coupled = stop, first

    @property
    def is_full(self) -> bool:
        return self.size + self._width > self.capacity

    def estimates(self) -> Estimates:
        size = self.size
        squares, coordinates = np.linalg.eigh(self._projected[:size, :size])
        coordinates = coordinates[:, ::-1]
        leaving = self._projected[size : size + self._width, :size] @ coordinates
        return Estimates(squares[::-1], np.linalg.norm(leaving, axis=0), coordinates)

    def vectors(self, coordinates: np.ndarray) -> np.ndarray:
        basis, weights = self._basis[self._start : self._start + self.size], coordinates.T.copy()
        out = np.empty((len(weights), basis.shape[1]), basis.dtype)

        def combine(span: slice) -> None:
            np.matmul(weights, basis[:, span], out=out[:, span])

        list(threads.run_in_order(combine, self._spans(self.size)))
        return out.T

    def restart(self, estimates: Estimates, keep: int) -> None:
        """Shrink the basis to its best `keep` vectors and the newest block."""
        start, size, width = self._start, self.size, self._width
        coordinates = estimates.coordinates[:, :keep]
        leaving = self._projected[size : size + width, :size] @ coordinates
        self._basis[start : start + keep] = self.vectors(coordinates).T
        self._basis[start + keep : start + keep + width] = self._basis[
            start + size : start + size + width
        ]
        self._projected[:] = 0
        self._projected[:keep, :keep] = np.diag(estimates.squares[:keep])
        self._projected[keep : keep + width, :keep] = leaving
        self.size, self._coupled = keep, 0

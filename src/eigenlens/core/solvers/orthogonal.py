"""Making vectors orthonormal: Cholesky QR, and block Gram-Schmidt for a growing basis."""

import math

import numpy as np

from eigenlens.core.blocks import dense
from eigenlens.core.blocks.results import squared

_SALT = 0x5EED_E16E  # Data that a user draws with a small seed must not match our start vectors.
_MOST_SWEEPS = 40  # One is usual, and three finish a block of mere rounding noise.
_HARMLESS_OVERLAP = 3e-14
_WORST_CONDITION = 400  # Squared, of a block that one Cholesky QR makes orthonormal to 1e-13.
_LEAST_SKIPPED_CELLS = 1 << 18  # Of the basis. A sweep over fewer costs too little to leave out.


def random_values(seed: list[int], shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """Uniform about 0 and the same for the same seed, so that results never vary between runs."""
    uniform = np.random.default_rng([_SALT, *seed]).random(shape)
    uniform -= 0.5
    return uniform.astype(dtype, copy=False)


def cholesky_inverse(loss: np.ndarray, first: int = 0, overlap: float = 1e-15) -> np.ndarray:
    """For columns whose Gram matrix is I + loss, the upper triangle that makes them orthonormal.

    Only its columns from `first` on are returned. It may leave overlaps as large as `overlap`.
    """
    size = len(loss)
    if squared(loss).sum(axis=0).max() > overlap:
        return np.linalg.inv(np.linalg.cholesky(np.eye(size) + loss).conj().T)[:, first:]
    # To first order; the terms left out are of the size of the loss's square.
    triangle, columns = -np.triu(loss[:, first:], -first), np.arange(size - first)
    triangle[first + columns, columns] = 1 - loss.diagonal()[first:].real / 2
    return triangle


def cholesky_qr(columns: np.ndarray, compiled: bool) -> np.ndarray:
    """Nearly orthonormal columns made so. Each moves only against those before it."""
    loss = dense.adjoint_product(columns, columns, compiled) - np.eye(columns.shape[1])
    return dense.product(columns, cholesky_inverse(loss), compiled)


class Basis:
    """Orthonormal rows that grow by a block at a time, by Gram-Schmidt twice and Cholesky QR."""

    def __init__(self, room: int, length: int, width: int, dtype: np.dtype, compiled: bool) -> None:
        self._width, self._draws, self._may_skip = width, 0, False
        # For each new row, the squares that a sweep removed and left; then the same two, summed
        # as Cholesky QR magnifies them.
        self._report = np.zeros((3, max(width, 2)))
        self._compiled = None
        if compiled and dtype.kind != "c":
            from eigenlens.core.kernels.orthogonal import Sweeps

            self._compiled = Sweeps(room, length, width, self._report)
        self.rows = self._compiled.rows if self._compiled else np.empty((room, length), dtype)
        self._sweep = self._compiled or self._sweep_by_products

    def random_rows(self, count: int, stop: int) -> np.ndarray:
        self._draws += 1
        return random_values([stop, self._draws], (count, self.rows.shape[1]), self.rows.dtype)

    def _sweep_by_products(
        self, first: int, stop: int, normalise: bool, old: np.ndarray, new: np.ndarray
    ) -> bool:
        """Take rows `first` to `stop` out of the block after them. False if it is not finite."""
        basis, block = self.rows[first:stop], self.rows[stop : stop + self._width]
        amounts = (block.conj() @ basis.T).conj().T
        block -= amounts.T @ basis
        old[first:] += amounts @ new
        if not normalise:
            return True
        gram = block.conj() @ block.T
        removed, left = squared(amounts).sum(axis=0), gram.diagonal().real
        if not math.isfinite(left.sum()):
            return False
        # Shifted Cholesky QR (Fukaya and others, 2020) copes with dependent rows.
        lower = np.linalg.cholesky(
            gram + np.diag((0 if _is_definite(gram) else 1e-10) * left + 1e-300)
        )
        block[:] = np.linalg.solve(lower.conj(), block)
        new[:] = lower.conj().T @ new
        self._report[:2, : self._width] = removed, left
        self._report[2, :2] = squared(np.linalg.inv(lower)).sum(axis=0) @ np.c_[removed, left]
        return True

    def extend(self, stop: int, nearest: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Make the block at `stop` part of the basis. Gives its old and new coordinates.

        Almost all of it should lie along the rows from `nearest` on, which are removed first.
        """
        width, report = self._width, self._report
        old, new = np.zeros((stop, width), self.rows.dtype), np.eye(width, dtype=self.rows.dtype)
        self._sweep(nearest, stop, False, old, new)
        first, self._may_skip = nearest * self._may_skip, False
        for sweep in range(_MOST_SWEEPS):
            if not self._sweep(first, stop, True, old, new):
                break
            removed, condition = report.item(2, 0), report.item(2, 1)
            if min(report[1, :width].tolist()) <= 1e-200:  # The subspace is invariant.
                (empty,) = np.nonzero(report[1, :width] <= 1e-200)
                self.rows[stop + empty], new[empty] = self.random_rows(len(empty), stop), 0
            elif removed < 1 and condition < _WORST_CONDITION + width:
                # Where a full sweep found next to nothing, the next block can do without one.
                clean = not (first or sweep) and removed < _HARMLESS_OVERLAP**2
                self._may_skip = clean and stop * self.rows.shape[1] >= _LEAST_SKIPPED_CELLS
                return old, new
            first = 0
        raise np.linalg.LinAlgError("the basis cannot be extended")


def _is_definite(gram: np.ndarray) -> bool:
    sizes = np.sqrt(gram.diagonal().real + 1e-300)
    return bool(np.linalg.eigvalsh(gram / sizes / sizes[:, None])[0] > 1e-12)

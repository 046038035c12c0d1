"""Kernel matrices, made a block at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from eigenlens.core import kernels
from eigenlens.core.machine import memory, threads
from eigenlens.core.machine.devices import to_host
from eigenlens.errors import InputError

# It fills `out` with the kernel of some rows and the first training rows, as many as `out` is wide.
Kernel = Callable[[slice, np.ndarray], None]

_PANEL_ROWS = 512  # Enough for BLAS's full speed.
_LEAST_COMPILED_CELLS = 1 << 21
_TILE = 128  # A tile and its mirror image then stay in the second-level cache.


def spans(count: int, step: int = _PANEL_ROWS) -> Iterator[slice]:
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def gaussian(rows: Any, training: np.ndarray, gamma: float) -> Kernel:
    """exp(-γ·|x - y|²) - 1. Centring removes the 1, which would cost a wide kernel digits."""
    origin = training.mean(axis=0, dtype=np.float64)

    def extended(points: np.ndarray, first: int) -> np.ndarray:
        """With two more columns, so that an inner product is the whole exponent."""
        out = np.ones((len(points), points.shape[1] + 2))
        moved = np.subtract(points, origin, out=out[:, 2:])  # Or the squares would cancel.
        moved *= (2 * gamma) ** 0.5
        out[:, first] = np.einsum("ij,ij->i", moved, moved) / -2
        return out

    right = extended(training, 0)
    compiled = rows.shape[0] * len(right) >= _LEAST_COMPILED_CELLS and kernels.usable()

    def fill(span: slice, out: np.ndarray) -> None:
        np.matmul(extended(to_host(rows[span]), 1), right[: out.shape[1]].T, out=out)
        if rows is training:
            np.fill_diagonal(out[:, span], 0)
        if compiled:
            from eigenlens.core.kernels.exponential import expm1

            expm1(out, out)
        else:
            np.expm1(out, out=out)

    return fill


def linear(rows: Any, training: np.ndarray) -> Kernel:
    """About the training rows' mean, which changes only what centring removes."""
    origin = training.mean(axis=0, dtype=np.float64)
    right = training - origin

    def fill(span: slice, out: np.ndarray) -> None:
        np.matmul(to_host(rows[span]) - origin, right[: out.shape[1]].T, out=out)

    return fill


def pairwise(rows: Any, training: Any, function: Callable[[Any, Any], np.ndarray]) -> Kernel:
    right = training.astype(np.float64, copy=False)

    def fill(span: slice, out: np.ndarray) -> None:
        left = rows[span].astype(np.float64, copy=False)
        # Given one array twice, scikit-learn calls a user's function for half of the pairs.
        same = rows is training and span == slice(0, out.shape[1])
        out[...] = function(left, left if same else right[: out.shape[1]])

    return fill


def precomputed(matrix: Any, symmetric: bool) -> Kernel:
    """With `symmetric`, the mean of the matrix and its transpose."""

    def fill(span: slice, out: np.ndarray) -> None:
        out[...] = to_host(matrix[span, : out.shape[1]])
        if symmetric:
            out += to_host(matrix[: out.shape[1], span]).T
            out /= 2

    return fill


def require_finite(sums: np.ndarray) -> None:
    if not np.isfinite(sums).all():
        raise InputError(
            "the kernel gives NaN or an infinity on this data; scale the data, or change the "
            "kernel's parameters"
        )


def centred(kernel: Kernel, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The doubly centred matrix of the training rows, and each row's mean before centring.

    Only the lower triangle is computed. One sweep then centres it in place and mirrors it.
    """
    memory.require(
        8 * order * order,
        f"the kernel matrix of {order:,} rows",
        "fit on a sample of the rows, or use scikit-learn's Nystroem followed by PCA",
    )
    matrix, sums = np.empty((order, order)), np.zeros(order)
    for span in spans(order):
        panel = matrix[span, : span.stop]
        kernel(span, panel)
        sums[span] += panel @ np.ones(span.stop)
        sums[: span.start] += np.ones(len(panel)) @ panel[:, : span.start]
        require_finite(sums)
    means = sums / order
    shifts = means - means.mean() / 2

    def finish(rows: slice) -> None:
        for columns in spans(rows.stop, 4 * _TILE):
            tile = matrix[rows, columns]
            tile -= shifts[rows, None] + shifts[columns]
            matrix[columns, rows] = tile.T
        corner = matrix[rows, rows]
        corner[...] = (corner + corner.T) / 2

    list(threads.run_in_order(finish, list(spans(order, _TILE))))
    return matrix, means

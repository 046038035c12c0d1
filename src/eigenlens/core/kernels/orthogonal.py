"""One sweep of block Gram-Schmidt with Cholesky QR, on the rows of a basis.

`solvers.orthogonal.Basis` describes the arguments. Tasks share the rows' length, and `sums` has
each one's inner products.
"""

import math
from typing import Any

import numpy as np

from eigenlens.core.kernels.compile import inner
from eigenlens.core.kernels.multiply import add_combinations, add_inner_products
from eigenlens.core.kernels.runs import add_multiple, clear, rescale
from eigenlens.core.kernels.team import TeamKernel, fork, share, task_count, task_of
from eigenlens.core.kernels.vector import address_of
from eigenlens.core.kernels.workspace import aligned_empty, padded, row_length, tiles

_STRIP = 384  # Entries of each row at a time, so that a block stays in the nearest cache.


@inner
def _rows(basis: Any, first: int, stop: int, at: int) -> tuple[int, int, int]:
    return address_of(basis) + (first * basis.shape[1] + at) * 8, basis.shape[1], stop - first


@task_of
def _overlap(task: int, tasks: int, basis: Any, rows: Any, span: Any, sums: Any, tile: Any) -> None:
    (first, stop), (start, last) = rows, share(basis.shape[1], task, tasks, 8)
    clear(sums[task], 0, (stop - first) * sums.shape[2])
    ours, theirs = _rows(basis, first, stop, start), _rows(basis, span[1], span[2], start)
    out = (sums[task], 0, sums.shape[2])
    add_inner_products(ours, theirs, last - start, tile[task], out, 6 * basis.strides[0])


@task_of
def _subtract(task: int, tasks: int, basis: Any, span: Any, amounts: Any, tile: Any) -> None:
    (first, stop, end), (start, last) = span, share(basis.shape[1], task, tasks, 8)
    apart, wide = basis.shape[1], amounts.shape[1]
    for at in range(start, last, _STRIP):
        for top in range(first, stop, 16):  # No more streams than the processor can follow.
            runs = _rows(basis, top, min(top + 16, stop), at)
            weights = (address_of(amounts) + (top - first) * wide * 8, wide, 1)
            later = (
                _rows(basis, top + 16, 0, at)
                if top + 16 < stop
                else _rows(basis, first, 0, at + _STRIP)
            )
            out, ahead = (basis, stop * apart + at, apart), (later[0], apart * 8, True)
            add_combinations(
                weights, end - stop, runs, min(_STRIP, last - at), tile[task], out, ahead
            )


@task_of
def _substitute(task: int, tasks: int, basis: Any, stop: int, lower: Any) -> None:
    (start, last), apart = share(basis.shape[1], task, tasks, 8), basis.shape[1]
    for at in range(start, last, _STRIP):
        length = min(_STRIP, last - at)
        for i in range(len(lower)):
            row = (stop + i) * apart + at
            for j in range(i):
                add_multiple(basis, row, -lower[i, j], basis, (stop + j) * apart + at, length)
            rescale(basis, row, 1 / lower[i, i], length)


@inner
def _add_up(sums: Any, tasks: int, rows: int, sign: float) -> None:
    for task in range(1, tasks):
        add_multiple(sums, 0, 1.0, sums[task], 0, rows * sums.shape[2])
    rescale(sums, 0, sign, rows * sums.shape[2])


@inner
def _cholesky(gram: Any, shift: float, lower: Any) -> bool:
    for i in range(len(lower)):
        for j in range(i + 1):
            rest = gram[i, j] if j < i else gram[i, i] * (1 + shift) + 1e-300
            for p in range(j):
                rest -= lower[i, p] * lower[j, p]
            if j == i and not rest > gram[i, i] * max(shift / 2, 1e-12):
                return False
            lower[i, j] = rest / lower[j, j] if j < i else math.sqrt(rest)
    return True


@TeamKernel
def _sweep(
    basis: Any,
    first: int,
    stop: int,
    normalise: bool,
    old: Any,
    new: Any,
    report: Any,
    lower: Any,
    sums: Any,
    tile: Any,
    team: Any,
    tasks: int,
) -> bool:
    count = len(new)
    span = (first, stop, stop + count)
    fork(team, tasks, _overlap((tasks, basis, (first, stop), span, sums, tile)))
    _add_up(sums, tasks, stop - first, -1.0)
    amounts = gram = sums[0]
    fork(team, tasks, _subtract((tasks, basis, span, amounts, tile)))
    for j in range(count):
        report[0, j] = 0.0
    for row in range(stop - first):
        for i in range(count):
            report[0, i] += amounts[row, i] ** 2
            for j in range(i, count):
                old[first + row, j] -= amounts[row, i] * new[i, j]
    if not normalise:
        return True
    fork(team, tasks, _overlap((tasks, basis, (stop, stop + count), span, sums, tile)))
    _add_up(sums, tasks, count, 1.0)
    if not (_cholesky(gram, 0.0, lower) or _cholesky(gram, 1e-10, lower)):
        return False
    fork(team, tasks, _substitute((tasks, basis, stop, lower)))
    for i in range(count):
        report[1, i] = gram[i, i]
        for j in range(i, count):
            value = 0.0
            for p in range(i, j + 1):
                value += lower[p, i] * new[p, j]
            new[i, j] = value
    report[2, 0] = report[2, 1] = 0.0
    for j in range(
        count
    ):  # Column j of the triangle's inverse, which the Gram matrix makes room for.
        for i in range(j, count):
            value = 1.0 if i == j else 0.0
            for p in range(j, i):
                value -= lower[i, p] * gram[0, p]
            gram[0, i] = value / lower[i, i]
            report[2, 0] += gram[0, i] ** 2 * report[0, j]
            report[2, 1] += gram[0, i] ** 2 * report[1, j]
    return True


class Sweeps:
    """Room for a basis, and the sweep over it."""

    def __init__(self, room: int, length: int, width: int, report: np.ndarray) -> None:
        self._whole = aligned_empty((room, row_length(length)))
        self._whole[:, length:] = 0
        self.rows, self._tasks = self._whole[:, :length], task_count(room * length * width / 2)
        sums = aligned_empty((self._tasks, room, padded(max(width, 8))))
        self._work = report, np.zeros((width, width)), sums, tiles(self._tasks)

    def __call__(
        self, first: int, stop: int, normalise: bool, old: np.ndarray, new: np.ndarray
    ) -> bool:
        return _sweep(self._whole, first, stop, normalise, old, new, *self._work, tasks=self._tasks)

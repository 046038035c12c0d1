"""Leading eigenpairs of a dense symmetric matrix.

Householder reflectors reduce it to a tridiagonal one, in panels as in LAPACK's dsytrd, from the
last row up. Only the wanted vectors are found and carried back. The working copy holds the lower
triangle and whole diagonal blocks; a finished row holds its reflector v, with I - vvᵀ orthogonal.
"""

import math
from typing import Any

import numpy as np

from eigenlens import progress
from eigenlens.core.kernels.compile import inner
from eigenlens.core.kernels.lanes import LANES
from eigenlens.core.kernels.multiply import add_combinations, add_inner_products
from eigenlens.core.kernels.runs import add_multiple, clear, dot, rescale, set_multiple
from eigenlens.core.kernels.team import TeamKernel, fork, share, task_count, task_of
from eigenlens.core.kernels.tridiagonal import find_pairs, orthogonalise
from eigenlens.core.kernels.vector import (
    address_of,
    load,
    load_cells,
    load_scalar,
    multiply_add,
    register,
    splat,
    store,
    total,
    width,
)
from eigenlens.core.kernels.workspace import (
    aligned_empty,
    aligned_zeros,
    rounded_up,
    row_length,
    tiles,
)

_PANEL = 8  # Reflectors that are applied together, and the side of a diagonal block.
_BACK = 48  # Reflectors that carry the vectors back together.
_STAGE_WORK = 4e9  # Rows times the order's square: a fraction of a second between reports.
_LEAST_REPORTED_ROWS = 1000
_LEAST_SHARED_ROWS = 128  # Below this, a product with one vector is quicker than a fork.


@task_of
def _copy(task: int, tasks: int, matrix: Any, unit: float, a: Any) -> None:
    """Each task first touches the rows that it will work on."""
    zero, (n, apart) = register(a), (len(matrix), a.shape[1])
    for top in range(task * _PANEL, len(a), tasks * _PANEL):
        for row in range(top, top + _PANEL):
            clear(a, row * apart, min(top + _BACK + _PANEL, apart))
            for at in range(0, top + _PANEL if row < n else 0, width(zero)):
                store(a, row * apart + at, load_cells(matrix, row, at, zero) * unit)


@task_of
def _symmetric_product(task: int, tasks: int, a: Any, m: int, sums: Any) -> None:
    """Each task's part of the leading m x m matrix times row m, reading each entry once."""
    zero, apart = register(a), a.shape[1]
    v, y = m * apart, task * apart
    clear(sums, y, m + _PANEL)
    for top in range(task * _PANEL, m, tasks * _PANEL):
        for row in range(top, min(top + _PANEL, m), 4):
            x0, x1 = splat(load_scalar(a, v + row), zero), splat(load_scalar(a, v + row + 1), zero)
            x2, x3 = (
                splat(load_scalar(a, v + row + 2), zero),
                splat(load_scalar(a, v + row + 3), zero),
            )
            s0 = s1 = s2 = s3 = zero
            for at in range(0, top + _PANEL, width(zero)):
                x, cell = load(a, v + at, zero), row * apart + at
                a0, a1 = load(a, cell, zero), load(a, cell + apart, zero)
                a2, a3 = load(a, cell + 2 * apart, zero), load(a, cell + 3 * apart, zero)
                s0, s1 = multiply_add(a0, x, s0), multiply_add(a1, x, s1)
                s2, s3 = multiply_add(a2, x, s2), multiply_add(a3, x, s3)
                if at < top:
                    column = multiply_add(a1, x1, multiply_add(a0, x0, load(sums, y + at, zero)))
                    store(sums, y + at, multiply_add(a3, x3, multiply_add(a2, x2, column)))
            for index, value in enumerate((s0, s1, s2, s3)):
                sums[task, row + index] += total(value)


@task_of
def _update(task: int, tasks: int, a: Any, m: int, panel: Any, tile: Any) -> None:
    """Subtract v·wᵀ + w·vᵀ for a whole panel."""
    apart, half = a.shape[1], 2 * _PANEL
    runs = (address_of(panel), apart, half)
    for top in range(task * _PANEL, m, tasks * _PANEL):
        weights, out = (
            (address_of(panel) + (half * apart + top) * 8, apart, 1),
            (a, top * apart, apart),
        )
        add_combinations(weights, _PANEL, runs, top + _PANEL, tile[task], out, (runs[0], 0, False))


@inner
def _reflect(a: Any, m: int, bands: Any) -> None:
    """Turn row m into the reflector that leaves it only its entry beside the diagonal."""
    row = m * a.shape[1]
    bands[0, m] = a[m, m]
    for column in range(m, m // _PANEL * _PANEL + _PANEL):
        a[m, column] = 0.0
    squares = dot(a, row, a, row, m)
    if squares < 1e-200:  # It is zero, beside a matrix of norm near 1.
        clear(a, row, m)
        return
    last = a[m, m - 1]
    bands[1, m] = -math.copysign(math.sqrt(squares), last)
    a[m, m - 1] = last - bands[1, m]
    rescale(a, row, 1 / math.sqrt(squares - last * bands[1, m]), m)


@inner
def _reduce(
    a: Any, bands: Any, panel: Any, sums: Any, tile: Any, span: Any, team: Any, tasks: int
) -> None:
    """Of the rows in `span`. `panel` has each reflector's v and w, and below those -w and -v."""
    n, apart, half = bands.shape[1], a.shape[1], 2 * _PANEL
    for top in range(span[1] - _PANEL, span[0] - 1, -_PANEL):
        parts, used = tasks if top >= _LEAST_SHARED_ROWS else 1, 0
        for m in range(min(top + _PANEL, n) - 1, top - 1, -1):
            v, w = m * apart, (used + 1) * apart
            for t in range(used):
                add_multiple(a, v, panel[half + t, m], panel, t * apart, m + 1)
            _reflect(a, m, bands)
            fork(team, parts, _symmetric_product((parts, a, m, sums)))
            set_multiple(panel, w, 1.0, sums, 0, top + _PANEL)
            for task in range(1, parts):
                add_multiple(panel, w, 1.0, sums, task * apart, m)
            for t in range(used):
                add_multiple(panel, w, dot(panel, (half + t) * apart, a, v, m), panel, t * apart, m)
            add_multiple(panel, w, -0.5 * dot(panel, w, a, v, m), a, v, m)
            set_multiple(panel, used * apart, 1.0, a, v, top + _PANEL)
            set_multiple(panel, (half + used) * apart, -1.0, panel, w, top + _PANEL)
            set_multiple(panel, (half + used + 1) * apart, -1.0, a, v, top + _PANEL)
            used += 2
        fork(team, parts, _update((parts, a, top, panel, tile)))


@task_of
def _carry_back(
    task: int, tasks: int, a: Any, n: int, vectors: Any, count: int, works: Any, tile: Any
) -> None:
    """Apply the reflectors to a share of the vectors, a block at a time."""
    start, stop = share(count, task, tasks, 4)
    apart, work, wide = a.shape[1], works[task], works.shape[2]
    own = (address_of(vectors) + start * apart * 8, apart, stop - start)
    for top in range(0, n if stop > start else 0, _BACK):
        length = min(top + _BACK, n)
        block = (address_of(a) + top * apart * 8, apart, length - top)
        clear(work, 0, work.size)
        add_inner_products(block, block, length, tile[task], (work, 0, wide), 0)
        add_inner_products(block, own, length, tile[task], (work, _BACK, wide), 0)
        for i in range(block[2]):  # Each reflector acts on what those before it have made.
            for j in range(i):
                add_multiple(work, i * wide + _BACK, work[i, j], work, j * wide + _BACK, own[2])
            rescale(work, i * wide + _BACK, -1.0, own[2])
        weights, out = (address_of(work) + _BACK * 8, wide, 1), (vectors, start * apart, apart)
        add_combinations(weights, own[2], block, length, tile[task], out, (block[0], 0, False))


@TeamKernel
def _solve(
    matrix: Any,
    span: tuple[int, int],
    unit: float,
    a: Any,
    bands: Any,
    found: Any,
    vectors: Any,
    panel: Any,
    sums: Any,
    lanes: Any,
    works: Any,
    tile: Any,
    team: Any,
    tasks: int,
) -> bool:
    n, count = len(matrix), found.shape[1]
    if span[1] == len(a):
        fork(team, tasks, _copy((tasks, matrix, unit, a)))
    _reduce(a, bands, panel, sums, tile, span, team, tasks)
    if span[0]:
        return True
    largest = 1e-300
    for i in range(n):
        largest = max(largest, abs(bands[0, i]), abs(bands[1, i]))
    for i in range(n):
        bands[0, i], bands[1, i] = bands[0, i] / largest, bands[1, i] / largest
    fork(team, tasks, find_pairs((tasks, bands, found, vectors, lanes)))
    if not orthogonalise(found, vectors, n):
        return False
    fork(team, tasks, _carry_back((tasks, a, n, vectors, count, works, tile)))
    for i in range(count):
        found[0, i] *= largest / unit
    return True


def leading_eigenpairs(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The largest values in falling order and their vectors as rows; None for a tight cluster.

    The matrix is whole, of float64, with contiguous rows.
    """
    n, tasks = len(matrix), task_count(len(matrix) ** 3 / 16)
    # The diagonal and a row give the entries' order, unless the matrix is oddly shaped.
    largest = max(np.abs(matrix.diagonal()).max(), np.abs(matrix[-1]).max())
    if not 1e-290 < largest < 1e290:
        return None
    rows = rounded_up(n, _PANEL)
    apart = row_length(rows + _PANEL)
    found, vectors = np.empty((2, count)), aligned_zeros((count, apart))
    work = (
        math.ldexp(1.0, -math.frexp(largest)[1]),
        aligned_empty((rows, apart)),
        np.zeros((2, n)),
        found,
        vectors,
        aligned_zeros((4 * _PANEL, apart)),
        aligned_zeros((tasks, apart)),
        aligned_empty((tasks, 2 * n + 2, LANES)),
        aligned_empty((tasks, _BACK, row_length(_BACK + count // tasks + 2 * _PANEL))),
        tiles(tasks),
    )
    stop = rows
    while stop:
        start = max(stop - rounded_up(int(_STAGE_WORK / stop**2) + 1, _PANEL), 0)
        progress.report(
            "finding eigenpairs" * (n > _LEAST_REPORTED_ROWS),
            1 - (stop / rows) ** 3 if start else None,
        )
        if not _solve(matrix, (start, stop), *work, tasks=tasks):
            return None
        stop = start
    return found[0], vectors[:, :n]

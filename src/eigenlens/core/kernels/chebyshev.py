"""A Chebyshev polynomial of a real CSR matrix times a few vectors, one to each lane."""

from typing import Any

import numpy as np

from eigenlens.core.kernels.sparse import task_rows
from eigenlens.core.kernels.team import Parallel, task_count
from eigenlens.core.kernels.vector import lanes_like, load, multiply_add, splat, store, width
from eigenlens.core.kernels.workspace import aligned_zeros

_CELL_COST = 16  # Of a stored cell, in dense multiply-adds.


@Parallel
def _recur(
    task: int,
    tasks: int,
    data: Any,
    indices: Any,
    pointers: Any,
    scale: float,
    shift: float,
    current: Any,
    previous: Any,
    each_lane: tuple[int, ...],
) -> None:
    """previous = scale·A·current - shift·current - previous. Indices are unsigned and trusted."""
    zero = lanes_like(current, each_lane)
    lanes, one, two = np.uintp(width(zero)), np.uintp(1), np.uintp(2)
    for row in task_rows(pointers, task, tasks):
        at, stop = np.uintp(pointers[row]), np.uintp(pointers[row + 1])
        even = odd = zero  # Two running sums hide the latency of the multiply-add.
        while at + one < stop:
            first = load(current, indices[at] * lanes, zero)
            second = load(current, indices[at + one] * lanes, zero)
            even = multiply_add(splat(data[at], zero), first, even)
            odd = multiply_add(splat(data[at + one], zero), second, odd)
            at += two
        if at < stop:
            last = load(current, indices[at] * lanes, zero)
            even = multiply_add(splat(data[at], zero), last, even)
        place = row * width(zero)
        rest = load(current, place, zero) * shift + load(previous, place, zero)
        store(previous, place, (even + odd) * scale - rest)


def filtered(csr: Any, block: np.ndarray, degree: int, centre: float, radius: float) -> np.ndarray:
    """T((A - centre)/radius)·block."""
    (order, count), tasks = block.shape, task_count(csr.nnz * _CELL_COST)
    lanes, out = 4 if count <= 4 else 8, np.empty_like(block)
    arrays = csr.data, *(each.view(f"u{each.itemsize}") for each in (csr.indices, csr.indptr))
    for first in range(0, count, lanes):
        used = min(lanes, count - first)
        current, previous = aligned_zeros((2, order, lanes))
        current[:, :used] = block[:, first : first + used]
        for step in range(degree):
            scale = (2 if step else 1) / radius
            _recur(*arrays, scale, scale * centre, current, previous, (0,) * lanes, tasks=tasks)
            current, previous = previous, current
        out[:, first : first + used] = current[:, :used]
    return out

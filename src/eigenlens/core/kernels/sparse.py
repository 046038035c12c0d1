"""Passes over the rows of a CSR matrix. `roots` scales the rows, or is empty.

Indices are unsigned and trusted: `inspect` checks them before any other kernel runs. Arrays
that are added to have a part for each task.
"""

from typing import Any

import numpy as np

from eigenlens.core.kernels.compile import inner
from eigenlens.core.kernels.team import Parallel
from eigenlens.core.kernels.vector import (
    address_of,
    lanes_like,
    load,
    multiply_add,
    prefetch,
    splat,
    store,
    width,
)

OUT_OF_RANGE, DUPLICATES = range(2)

_AHEAD = np.uintp(1024)
_LONG_ROW = np.uintp(64)


@inner
def _edge(pointers: Any, task: int, tasks: int) -> int:
    """A task's first row, so that all have as many stored cells and rows."""
    low, high = 0, len(pointers) - 1
    wanted = (np.intp(pointers[high] - pointers[0]) + high) * task // tasks
    while low < high:
        middle = (low + high) // 2
        before = np.intp(pointers[middle] - pointers[0]) + middle < wanted
        low, high = (middle + 1, high) if before else (low, middle)
    return low


@inner
def task_rows(pointers: Any, task: int, tasks: int) -> range:
    return range(_edge(pointers, task, tasks), _edge(pointers, task + 1, tasks))


@Parallel
def inspect(task: int, tasks: int, indices: Any, pointers: Any, last_rows: Any, found: Any) -> None:
    """Set the flags in `found`. `last_rows` starts as -1 for each column."""
    last_row = last_rows[task]
    for row in task_rows(pointers, task, tasks):
        for at in range(pointers[row], pointers[row + 1]):
            column = indices[at]
            if column >= len(last_row):
                found[OUT_OF_RANGE] = True
                return
            if last_row[column] == row:
                found[DUPLICATES] = True
            last_row[column] = row


@Parallel
def sums(
    task: int,
    tasks: int,
    data: Any,
    indices: Any,
    pointers: Any,
    roots: Any,
    factor: Any,
    all_totals: Any,
    grams: Any,
) -> None:
    """Add each column's weighted sum and sum of squares to a row of `totals`.

    Unless `gram` is empty, add each product of two columns to one of its two places there.
    """
    totals, gram = all_totals[task], grams[task]
    for row in task_rows(pointers, task, tasks):
        root = roots[row] if len(roots) else 1.0
        start = pointers[row]
        for at in range(start, pointers[row + 1]):
            column = indices[at]
            value = np.float64(data[at]) * root * factor[column]
            totals[column, 0] += value * root
            totals[column, 1] += value * value
            if len(gram):
                value *= root
                for other in range(start, at):
                    gram[column, indices[other]] += value * (data[other] * factor[indices[other]])


@Parallel
def products(
    task: int,
    tasks: int,
    data: Any,
    indices: Any,
    pointers: Any,
    roots: Any,
    vectors: Any,
    offsets: Any,
    scores: Any,
    backs: Any,
    each_lane: tuple[int, ...],
) -> None:
    """scores = root·(x·vectors - offsets) and back += xᵀ·root·scores, for one lane a vector.

    An empty `scores` or `back` is skipped. The last row of `back` gets the sum of root·scores.
    """
    zero, back = lanes_like(vectors, each_lane), backs[task]
    lanes = np.uintp(width(zero))
    one, two = np.uintp(1), np.uintp(2)
    offset, total = load(offsets, 0, zero), zero
    for row in task_rows(pointers, task, tasks):
        start, stop = np.uintp(pointers[row]), np.uintp(pointers[row + 1])
        # Two running sums hide the latency of the multiply-add.
        even = odd = zero
        at = start
        while at + one < stop:
            if stop - start > _LONG_ROW:  # The processor falls behind on long rows only.
                prefetch(address_of(data) + np.intp(at + _AHEAD) * data.itemsize)
                prefetch(address_of(indices) + np.intp(at + _AHEAD) * indices.itemsize)
            first = load(vectors, indices[at] * lanes, zero)
            second = load(vectors, indices[at + one] * lanes, zero)
            even = multiply_add(splat(data[at], zero), first, even)
            odd = multiply_add(splat(data[at + one], zero), second, odd)
            at += two
        if at < stop:
            last = load(vectors, indices[at] * lanes, zero)
            even = multiply_add(splat(data[at], zero), last, even)
        root = roots[row] if len(roots) else 1.0
        score = (even + odd - offset) * root
        if len(scores):
            store(scores, row * width(zero), score)
        if len(back):
            score = score * root
            total = total + score
            for cell in range(start, stop):
                place = indices[cell] * lanes
                store(
                    back,
                    place,
                    multiply_add(splat(data[cell], zero), score, load(back, place, zero)),
                )
    if len(back):
        store(back, (len(back) - 1) * width(zero), total)

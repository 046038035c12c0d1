"""Exponentially weighted moving averages of columns, of which only each row's largest is kept."""

from typing import Any

from eigenlens.core.kernels.compile import Kernel
from eigenlens.core.kernels.vector import larger, load, load_cells, register, store, width


@Kernel
def largest_averages(x: Any, kept: Any, decay: float, named: Any, work: Any, out: Any) -> None:
    """For each `kept` row, averages = decay · averages + gains · row.

    `work` is three padded rows, end to end: the gains, the averages, and spare room.
    A row of `out` gets the largest square. `named` is (first column, level): if the square is past
    that level, it also gets the position of the largest among the columns from that one on.
    """
    (first, level), zero = named, register(out)
    lanes, averages, squares = width(zero), len(work) // 3, len(work) // 3 * 2
    for i, row in enumerate(kept):
        peaks = zero
        for j in range(0, x.shape[1], lanes):
            average = load_cells(x, row, j, zero) * load(work, j, zero)
            average = average + load(work, averages + j, zero) * decay
            store(work, averages + j, average)
            peaks = larger(peaks, average * average)
        store(work, squares, peaks)
        peak, place = 0.0, first
        for j in range(lanes):
            peak = max(peak, work[squares + j])
        if peak > level:
            largest = 0.0
            for j in range(first, x.shape[1]):
                square = work[averages + j] * work[averages + j]
                if square > largest:
                    largest, place = square, j
        out[i, 0], out[i, 1] = peak, place - first

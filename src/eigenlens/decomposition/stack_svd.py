"""The SVD of each matrix in a stack, by the kernel for many tiny ones and otherwise by LAPACK."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.machine import memory
from eigenlens.core.solvers import signs
from eigenlens.core.solvers.accuracy import Accuracy, Tolerance
from eigenlens.core.solvers.direct import lapack_svd
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.decomposition import stacks


class StackSVD(NamedTuple):
    U: np.ndarray
    s: np.ndarray
    Vh: np.ndarray
    energy: np.ndarray
    accuracy: Accuracy


def needed(truncation: Truncation, energy: np.ndarray) -> int:
    """How many components to keep so that every matrix has its share of the energy."""
    if truncation.share is None:
        return truncation.most
    held = np.cumsum(energy.reshape(-1, energy.shape[-1]), axis=1)
    least = held[held[:, 0] > 0].min(axis=0, initial=1.0)
    return truncation.needed(np.sqrt(np.diff(least, prepend=0)), 1.0)


def _by_lapack(cells: np.ndarray, full: bool, single: bool) -> tuple[np.ndarray, ...]:
    left, values, right = lapack_svd(cells.astype(working_dtype(cells.dtype), copy=False), full)
    turns = signs.stack_phases(right, single)
    right *= turns.conj()[:, :, None]
    left[:, :, : values.shape[1]] *= turns[:, None, : values.shape[1]]
    return left, values, right


def stack_svd(cells: np.ndarray, tolerance: Tolerance, full: bool = False) -> StackSVD:
    """Of finite float cells, shaped (count, rows, columns). The values stay float64."""
    count, rows, columns = cells.shape
    short, compiled = min(rows, columns), stacks.suits_jacobi(cells)
    shapes = ((rows, rows), (columns, columns)) if full else ((rows, short), (short, columns))
    size = count * sum(height * width for height, width in shapes) * cells.itemsize
    memory.require(size, "the SVD of this stack", "work on fewer matrices at a time")
    left, right = (np.empty((count, *shape), cells.dtype) for shape in shapes)
    values, energy = np.empty((count, short)), np.empty((count, short))
    if compiled:
        from eigenlens.core.kernels import tiny

    def decompose(part: slice) -> float:
        if compiled:
            tiny.svd(
                cells[part], signs.near(tolerance.single), left[part], values[part], right[part]
            )
        else:
            left[part], values[part], right[part] = _by_lapack(cells[part], full, tolerance.single)
        ratios = np.array(values[part].T, order="C")  # One matrix a column makes the loops long.
        ratios /= np.where(ratios[0] > 0, ratios[0], 1)
        squares = ratios * ratios
        np.divide(squares, np.maximum(squares.sum(axis=0), 1), out=energy[part].T)
        return np.where(ratios > tolerance.floor, ratios, 1).min()

    least = min(stacks.in_parts(decompose, cells))
    error = float(tolerance.rounding / least) + float(np.finfo(cells.dtype).eps) / 2
    return StackSVD(
        left, values, right, energy, Accuracy("jacobi" if compiled else "lapack", 1, error)
    )

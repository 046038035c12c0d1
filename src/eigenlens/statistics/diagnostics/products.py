"""Products for the workers of a row pass, in which BLAS's own threads would only contend."""

import numpy as np

from eigenlens.core.blocks import arithmetic
from eigenlens.core.blocks.adjustment import Adjustment

_MOST_WORK = 1 << 18  # Multiply-adds. BLAS keeps a product up to this size on one thread.
_FEWEST_ROWS = 16  # With fewer at a time, each call would spend its time packing the matrix.


def times(rows: np.ndarray, matrix: np.ndarray, compiled: bool = False) -> np.ndarray:
    """`rows @ matrix`, by the kernels or as a stack of products too small to be threaded."""
    if compiled:
        out = np.empty((len(rows), matrix.shape[1]))
        arithmetic.products(rows, Adjustment(), matrix, np.zeros(out.shape[1]), True, out)
        return out
    step = (_MOST_WORK - 1) // max(matrix.size, 1)
    if not _FEWEST_ROWS <= step < len(rows):
        return rows @ matrix
    (width, count), whole = matrix.shape, len(rows) - len(rows) % step
    out = np.empty((len(rows), count), np.result_type(rows, matrix))
    np.matmul(
        rows[:whole].reshape(-1, step, width), matrix, out=out[:whole].reshape(-1, step, count)
    )
    np.matmul(rows[whole:], matrix, out=out[whole:])
    return out

"""Products of plain matrices, by the kernels where a job has loaded them.

BLAS's idle threads spin for a long time after each product, and would slow the next pass.
"""

import numpy as np

from eigenlens.core.blocks import arithmetic
from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.results import Cross, hermitian

_LEAST_THREADED_WORK = 1 << 18  # Multiply-adds. BLAS keeps a smaller product on one thread.


def _suits_kernels(left: np.ndarray, count: int, compiled: bool) -> bool:
    large = compiled and left.size * count > _LEAST_THREADED_WORK
    return large and left.dtype.kind == "f" and arithmetic.dense_kernels(left) is not None


def product(left: np.ndarray, right: np.ndarray, compiled: bool) -> np.ndarray:
    """left @ right."""
    if right.dtype.kind == "c" or not _suits_kernels(left, right.shape[1], compiled):
        return left @ right
    out = np.empty((len(left), right.shape[1]), right.dtype, arithmetic.result_order(left))
    arithmetic.products(left, Adjustment(), right, np.zeros(right.shape[1]), True, out)
    return out


def adjoint_product(left: np.ndarray, right: np.ndarray, compiled: bool) -> np.ndarray:
    """leftᴴ @ right."""
    if left is not right or not _suits_kernels(left, left.shape[1], compiled):
        return product(left.conj().T, right, compiled)
    lower = arithmetic.sums(left, Adjustment(), Cross.EXACT, True, 0).gram
    assert lower is not None
    return hermitian(lower)


def squared_norm(values: np.ndarray) -> float:
    """Of real values. NumPy's own norm calls BLAS, which starts its threads for 10,000 of them."""
    if values.size <= 10_000:
        return float(np.vdot(values, values))
    return float(
        np.einsum("i,i", values, values) if values.ndim == 1 else np.einsum("ij,ij", values, values)
    )


def combined(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """weights @ rows, which likewise leaves BLAS's threads asleep."""
    return weights @ rows if rows.size <= 10_000 else np.einsum("i,ij->j", weights, rows)

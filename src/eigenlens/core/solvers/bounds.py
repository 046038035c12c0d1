"""How far the eigenpairs of a computed Gram matrix can be from those of the true one.

docs/accuracy.md derives these bounds.
"""

import numpy as np

from eigenlens.core.solvers.accuracy import Tolerance, root_error
from eigenlens.core.solvers.protocol import Gram
from eigenlens.core.solvers.symmetric import Eigenpairs

# Dithered rounding errors are independent, unbiased and within one step. By Hoeffding's inequality
# a weighted sum of them passes this many times its steps' norm with a chance of 3e-8.
_HOEFFDING = 3.0
_NARROWING = 2e-7  # Cells pass through float32 on their way to integers.


def _reach(sizes: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    """The norm of each vector with its entries weighted by `sizes`."""
    return np.sqrt(np.einsum("i,ij,ij->j", sizes * sizes, magnitudes, magnitudes))


def _crowding(values: np.ndarray, steps: np.ndarray, size: int) -> np.ndarray:
    """The squared noise that close neighbours add to each value, by pushing it aside."""
    ours, theirs = values[:, None], values + 1e-300
    coupling = (ours * steps + theirs * steps[:, None]) / (ours + theirs)
    shares = coupling * coupling * coupling / np.maximum(np.abs(ours - theirs), coupling + 1e-300)
    np.fill_diagonal(shares, 0)
    # Values that were not computed may all lie at the last one that was.
    return (shares.sum(axis=1) + (size - len(values)) * shares[:, -1]) / 4


def dither_norm(
    gram: Gram, values: np.ndarray, steps: np.ndarray, largest: float, rows: int
) -> np.ndarray:
    """The norm of the error that rounding the cells leaves in Gram·v."""
    assert gram.grid is not None
    coarsest, frobenius = gram.grid.max(), np.linalg.norm(gram.norms)
    left = values * (np.linalg.norm(gram.grid) / 2 + _HOEFFDING * coarsest)
    return left + steps * (frobenius / 2 + _HOEFFDING * largest + rows * coarsest / 4)


def gram_errors(
    gram: Gram, pairs: Eigenpairs, rows: int, tolerance: Tolerance
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on each value's error and on the norm of each residual of the true Gram matrix."""
    values, largest = pairs.values, pairs.values[0]
    magnitudes = np.abs(pairs.vectors)
    reach = _reach(gram.norms, magnitudes)
    bound = gram.rounding * np.maximum(reach, values) ** 2 + pairs.errors
    if not gram.single:
        # What centring took out is common to all rows, so its errors can add up in step.
        common = np.sqrt(np.maximum(gram.norms**2 - gram.matrix.diagonal().real, 0))
        bound += gram.rounding * np.einsum("i,ij->j", common, magnitudes) ** 2
    errors = tolerance.rounding * largest
    residuals = gram.rounding * reach * np.linalg.norm(gram.norms) + pairs.residuals
    if gram.single:  # Its rounding is measured, and has no room to spare for close neighbours.
        steps = gram.rounding * reach**2 / (8 * values + gram.rounding**0.5 * reach)
        errors += 2 * np.sqrt(_crowding(values, steps, len(gram.matrix)))
        errors += _NARROWING * np.maximum(reach, values)
    if gram.grid is not None:
        steps = _reach(gram.grid, magnitudes)
        bound += rows * steps**2 / 4
        errors += _HOEFFDING * np.sqrt(steps**2 + _crowding(values, steps, len(gram.matrix)))
        errors += _NARROWING * np.maximum(reach, values)
        residuals += dither_norm(gram, values, steps, largest, rows) + _NARROWING * reach * largest
    return errors + root_error(values, bound), residuals


def gram_noise(gram: Gram, pairs: Eigenpairs, rows: int) -> np.ndarray:
    """The norm of the Gram matrix's error on the span of each vector and the smaller ones."""
    values, frobenius = pairs.values, np.linalg.norm(gram.norms)
    noise = np.zeros(len(values)) + gram.rounding * gram.norms.max() * frobenius + pairs.residuals
    if gram.grid is not None:
        coarsest = gram.grid.max()
        noise += 2 * values * coarsest * np.sqrt(len(values)) + rows * coarsest**2 / 4
        noise += _NARROWING * gram.norms.max() * values
    return noise

"""Iterative refinement of a Gram matrix's eigenpairs against the data.

One pass gives their true residuals. The Gram matrix's other eigenpairs are good enough to solve
for the correction, as in Newton's method.
"""

import numpy as np

from eigenlens.core.blocks import dense
from eigenlens.core.blocks.results import BLOCKED_ROUNDING
from eigenlens.core.solvers import symmetric
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance, ranked_errors, root_error
from eigenlens.core.solvers.orthogonal import cholesky_qr
from eigenlens.core.solvers.protocol import Operator
from eigenlens.core.solvers.ritz import Ritz, rayleigh_ritz

_MOST_PASSES = 4
_SEPARATION = 20  # A pass shrinks the error at least this much against vectors left out.


def with_neighbours(failing: np.ndarray, values: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Add every value that the Gram matrix cannot tell well from a failing one."""
    squares, chosen = values * values, failing.copy()
    reach = _SEPARATION * noise[failing]
    starts = np.searchsorted(-squares, -(squares[failing] + reach), "left")
    stops = np.searchsorted(-squares, -(squares[failing] - reach), "right")
    for start, stop in zip(starts, stops, strict=True):
        chosen[start:stop] = True
    # Rotating the whole matrix takes three products for each vector, and repairing some takes four.
    return chosen if 4 * chosen.sum() < 3 * len(chosen) else np.ones_like(chosen)


def _corrected(
    ritz: Ritz, others: np.ndarray, values: np.ndarray, noise: np.ndarray, compiled: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Values and vectors after one step, with bounds on the squares' errors and the residuals."""
    squares = ritz.values**2
    coupling = dense.adjoint_product(others, ritz.defects, compiled)
    gaps = squares - (values * values)[:, None]
    # Neighbours that were added as a buffer may touch those left out; they stay as they are.
    # So do null vectors, whose coupling is rounding noise and may dwarf their gaps.
    clear = np.abs(gaps) > 2 * np.maximum(noise[:, None], np.abs(coupling))
    steps = np.divide(coupling, gaps, np.zeros_like(coupling), where=clear)
    unresolved = np.linalg.norm(np.where(clear, 0, coupling), axis=0)
    second_order = dense.adjoint_product(coupling, steps, compiled)
    squares = squares + second_order.diagonal().real
    np.fill_diagonal(second_order, 0)
    mixing = np.abs(second_order)
    mixing = np.maximum(mixing, mixing.T)
    sizes = np.abs(steps)
    bound = 2 * noise @ sizes**2 + symmetric.coupling_error(squares, mixing) + unresolved
    residuals = np.linalg.norm(noise[:, None] * sizes, axis=0) + np.linalg.norm(mixing, axis=0)
    vectors = ritz.vectors + dense.product(others, steps, compiled)
    return np.sqrt(np.maximum(squares, 0)), vectors, bound, residuals + unresolved


def refine(
    operator: Operator,
    spectrum: Spectrum,
    chosen: np.ndarray,
    noise: np.ndarray,
    count: int,
    tolerance: Tolerance,
) -> Spectrum | None:
    """The leading `count` of a complete `spectrum`, whose `chosen` pairs need repair."""
    others, largest = spectrum.take(~chosen), spectrum.values[0]
    vectors, wanted = spectrum.vectors[:, chosen], np.count_nonzero(chosen[:count])
    compiled = operator.storage.compiled
    # A caller may ask for less slack than the promise gives, but not for less than a pass can show.
    least_slack = 2 * BLOCKED_ROUNDING * float(np.linalg.norm(spectrum.values) / largest)
    tolerance = tolerance._replace(
        slack=max(tolerance.slack, min(least_slack, 9 * tolerance.floor))
    )
    for _ in range(_MOST_PASSES):
        ritz = rayleigh_ritz(operator, vectors, tolerance, largest)
        values, vectors, errors, residuals = ritz.values, ritz.vectors, ritz.errors, ritz.residuals
        if len(others.values):
            values, vectors, bound, left = _corrected(
                ritz, others.vectors, others.values, noise[~chosen], compiled
            )
            vectors = cholesky_qr(vectors, compiled)
            errors = errors + root_error(values, bound) + tolerance.rounding * (largest - values[0])
            order = np.argsort(-values, kind="stable")
            values, vectors, residuals = values[order], vectors[:, order], (residuals + left)[order]
            errors = ranked_errors(values, errors[order])
        if tolerance.kept(values, errors, residuals, largest)[:wanted].all():
            break
    else:
        return None
    trusted = others.take(slice(count - wanted))
    # The repaired vectors are the better ones, so the others give way to them.
    overlaps, moved = dense.adjoint_product(vectors, trusted.vectors, compiled), trusted.vectors
    moved -= dense.product(vectors, overlaps, compiled)
    if dense.squared_norm(np.abs(overlaps)) > 1e-16:  # It is what the move costs in orthogonality.
        moved = cholesky_qr(moved, compiled)
    joined = Spectrum(
        np.concatenate([trusted.values, values]),
        np.hstack([moved, vectors]),
        np.concatenate([trusted.errors, errors]),
        f"{spectrum.solver}, refined",
    )
    in_order = (np.diff(joined.values) <= 0).all()
    return joined.take(
        slice(count) if in_order else np.argsort(-joined.values, kind="stable")[:count]
    )

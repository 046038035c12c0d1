"""The best singular pairs within given vectors, measured against the data in float64."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.results import BLOCKED_ROUNDING
from eigenlens.core.solvers import bounds, small
from eigenlens.core.solvers.accuracy import (
    Spectrum,
    Tolerance,
    ranked_errors,
    residual_drift,
    root_error,
)
from eigenlens.core.solvers.operator import Gram, Operator

_LARGEST_CHEAP_SVD = 100


class Ritz(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    defects: np.ndarray  # The part of MᴴM·v outside the vectors' span.
    errors: np.ndarray  # From rounding alone, as are the residuals.
    residuals: np.ndarray


def as_they_are(
    inner: np.ndarray, rows: int, tolerance: Tolerance, largest: float
) -> tuple[small.Eigenpairs, np.ndarray, np.ndarray, np.ndarray]:
    """The diagonal of BᴴB as pairs, their errors and residuals, and which keep the promise."""
    norms, pairs = np.sqrt(inner.diagonal().real), small.diagonal_eigenpairs(inner)
    gram = Gram(inner, norms, BLOCKED_ROUNDING, None)
    errors, residuals = bounds.gram_errors(gram, pairs, rows, tolerance)
    errors = ranked_errors(pairs.values, errors)
    kept = tolerance.kept(pairs.values, 2 * errors, 2 * residuals, max(largest, norms.max()))
    return pairs, errors, residuals, kept


def rayleigh_ritz(
    operator: Operator, vectors: np.ndarray, tolerance: Tolerance, largest: float
) -> Ritz:
    """One pass. It never squares a small value's error, however large the other values are."""
    product, inner = operator.project(vectors)
    norms = np.sqrt(inner.diagonal().real)
    gram = Gram(inner, norms, BLOCKED_ROUNDING, None)
    if len(norms) > _LARGEST_CHEAP_SVD:  # The vectors are often good enough as they are.
        pairs, errors, residuals, kept = as_they_are(inner, operator.long, tolerance, largest)
        if kept.all():
            return _ritz(vectors, product, pairs, errors, residuals)
    graded = small.is_graded(norms, len(norms))
    pairs = small.graded_eigenpairs(inner, norms) if graded else small.eigenpairs(inner)
    return _ritz(
        vectors, product, pairs, *bounds.gram_errors(gram, pairs, operator.long, tolerance)
    )


def _ritz(
    vectors: np.ndarray,
    product: np.ndarray | None,
    pairs: small.Eigenpairs,
    errors: np.ndarray,
    residuals: np.ndarray,
) -> Ritz:
    vectors = vectors @ pairs.vectors
    if product is None:
        return Ritz(pairs.values, vectors, np.zeros_like(vectors), errors, residuals)
    defects = product @ pairs.vectors
    defects -= vectors @ (vectors.conj().T @ defects)
    return Ritz(pairs.values, vectors, defects, errors, residuals)


def checked(
    operator: Operator, spectrum: Spectrum, beyond: float, tolerance: Tolerance
) -> Spectrum | None:
    """The pairs with measured errors, if those keep the promise. `beyond` caps the next square."""
    ritz = rayleigh_ritz(operator, spectrum.vectors, tolerance, spectrum.values.max())
    values, residuals = ritz.values, np.linalg.norm(ritz.defects, axis=0)
    errors = ritz.errors + root_error(values, residual_drift(values, residuals, beyond))
    kept = tolerance.kept(values, errors, residuals + ritz.residuals, values[0])
    return Spectrum(values, ritz.vectors, errors, spectrum.solver) if kept.all() else None

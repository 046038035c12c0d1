"""The best singular pairs within given vectors, measured against the data in float64."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import dense
from eigenlens.core.blocks.results import BLOCKED_ROUNDING, squared
from eigenlens.core.solvers import bounds, symmetric
from eigenlens.core.solvers.accuracy import (
    Spectrum,
    Tolerance,
    eigenvalue_error,
    ranked_errors,
    root_error,
)
from eigenlens.core.solvers.protocol import Gram, Operator

_LARGEST_CHEAP_SVD = 100


class Ritz(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    defects: np.ndarray  # The part of MᴴM·v outside the vectors' span.
    errors: np.ndarray  # From rounding alone, as are the residuals.
    residuals: np.ndarray


def as_they_are(
    inner: np.ndarray, rows: int, tolerance: Tolerance, largest: float
) -> tuple[symmetric.Eigenpairs, np.ndarray, np.ndarray, np.ndarray]:
    """The diagonal of BᴴB as pairs, their errors and residuals, and which keep the promise."""
    norms, pairs = np.sqrt(inner.diagonal().real), symmetric.diagonal_eigenpairs(inner)
    gram = Gram(inner, norms, BLOCKED_ROUNDING)
    errors, residuals = bounds.gram_errors(gram, pairs, rows, tolerance)
    errors = ranked_errors(pairs.values, errors)
    kept = tolerance.kept(pairs.values, 2 * errors, 2 * residuals, max(largest, norms.max()))
    return pairs, errors, residuals, kept


def rayleigh_ritz(
    operator: Operator, vectors: np.ndarray, tolerance: Tolerance, largest: float
) -> Ritz:
    """One pass. It never squares a small value's error, however large the other values are."""
    product, inner = operator.project(vectors)
    norms, compiled = np.sqrt(inner.diagonal().real), operator.storage.compiled
    gram = Gram(inner, norms, BLOCKED_ROUNDING)
    if len(norms) > _LARGEST_CHEAP_SVD:  # The vectors are often good enough as they are.
        pairs, errors, residuals, kept = as_they_are(inner, operator.long, tolerance, largest)
        if kept.all():
            return _ritz(vectors, product, pairs, errors, residuals, compiled)
    graded = symmetric.is_graded(norms, len(norms))
    pairs = (
        symmetric.graded_eigenpairs(inner, norms)
        if graded
        else symmetric.eigenpairs(inner, compiled)
    )
    return _ritz(
        vectors,
        product,
        pairs,
        *bounds.gram_errors(gram, pairs, operator.long, tolerance),
        compiled,
    )


def _ritz(
    vectors: np.ndarray,
    product: np.ndarray | None,
    pairs: symmetric.Eigenpairs,
    errors: np.ndarray,
    residuals: np.ndarray,
    compiled: bool,
) -> Ritz:
    vectors = dense.product(vectors, pairs.vectors, compiled)
    if product is None:
        return Ritz(pairs.values, vectors, np.zeros_like(vectors), errors, residuals)
    defects = dense.product(product, pairs.vectors, compiled)
    defects -= dense.product(vectors, dense.adjoint_product(vectors, defects, compiled), compiled)
    return Ritz(pairs.values, vectors, defects, errors, residuals)


def checked(
    operator: Operator,
    spectrum: Spectrum,
    beyond: float,
    tolerance: Tolerance,
    count: int | None = None,
) -> Spectrum | None:
    """The first `count` pairs with measured errors, if those keep the promise.

    `beyond` caps the next square. The spectrum's own errors are those that residuals cannot show.
    """
    ritz = rayleigh_ritz(operator, spectrum.vectors, tolerance, spectrum.values.max())
    values, residuals = ritz.values, np.sqrt(squared(ritz.defects).sum(axis=0))
    errors = ritz.errors + root_error(values, eigenvalue_error(values, residuals, beyond))
    errors = np.maximum(errors, spectrum.errors)
    kept = tolerance.kept(values, errors, residuals + ritz.residuals, values[0])[:count]
    return (
        Spectrum(values, ritz.vectors, errors, spectrum.solver).take(slice(count))
        if kept.all()
        else None
    )

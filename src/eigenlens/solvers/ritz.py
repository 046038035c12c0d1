"""The best singular pairs within given vectors, measured against the data in float64."""

from typing import NamedTuple

import numpy as np

from eigenlens.blocks.results import BLOCKED_ROUNDING
from eigenlens.solvers import bounds, small
from eigenlens.solvers.accuracy import Promise
from eigenlens.solvers.operator import Gram, Operator


class Ritz(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    defects: np.ndarray  # The part of MᴴM·v outside the vectors' span.
    errors: np.ndarray  # From rounding alone, as are the residuals.
    residuals: np.ndarray


def rayleigh_ritz(operator: Operator, vectors: np.ndarray, promise: Promise) -> Ritz:
    """One pass. It never squares a small value's error, however large the other values are."""
    product, inner = operator.project(vectors)
    norms = np.sqrt(inner.diagonal().real)
    graded = small.is_graded(norms, len(norms))
    pairs = small.graded_eigenpairs(inner, norms) if graded else small.eigenpairs(inner)
    gram = Gram(inner, norms, BLOCKED_ROUNDING, None)
    errors, residuals = bounds.gram_errors(gram, pairs, operator.long, promise)
    vectors = vectors @ pairs.vectors
    if product is None:
        return Ritz(pairs.values, vectors, np.zeros_like(vectors), errors, residuals)
    defects = product @ pairs.vectors
    defects -= vectors @ (vectors.conj().T @ defects)
    return Ritz(pairs.values, vectors, defects, errors, residuals)

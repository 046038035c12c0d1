"""The values of a float32 matrix beyond its rank, from the Gram matrix of what the others leave.

They are the cells' own rounding: too small for a Gram matrix that holds the leading values, and too
close together for Lanczos.
"""

import numpy as np

from eigenlens.core.solvers import orthogonal, symmetric
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance
from eigenlens.core.solvers.protocol import Operator
from eigenlens.core.solvers.ritz import checked

_LARGEST_SHORT = 4000  # Beyond this, even a slow iteration is quicker than a Gram matrix.
_SPARE = 4  # Values, so that the last wanted one has a gap below it.


def leaves_rounding(largest: float, following: float, tolerance: Tolerance) -> bool:
    """Whether, by these eigenvalues, the next is no more than float32 can resolve."""
    return tolerance.single and following < 1e-6 * largest


def completed(
    operator: Operator, leading: np.ndarray, count: int, tolerance: Tolerance, solver: str
) -> Spectrum | None:
    """`leading` vectors, which are exact in float64, and the next ones up to `count`."""
    storage, further = operator.storage, count - leading.shape[1] + _SPARE
    suits = storage.has_rows and not storage.sparse and 4 * (count + _SPARE) <= operator.short
    if not suits or operator.short > _LARGEST_SHORT:
        return None
    gram = operator.deflated_gram(leading)
    if not np.isfinite(gram.trace()):
        return None
    rest = symmetric.eigenpairs(gram, storage.compiled, further + 1)
    if not rest.values[further] > 1e-3 * rest.values[0]:  # Rounding is flat; this is not.
        return None
    vectors = orthogonal.cholesky_qr(
        np.hstack([leading, rest.vectors[:, :further]]), storage.compiled
    )
    errors = np.zeros(vectors.shape[1])
    rough = Spectrum(errors, vectors, errors, f"{solver}, deflated")
    return checked(operator, rough, 1.0001 * rest.values[further] ** 2, tolerance, count)

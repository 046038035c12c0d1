"""Give a model the number of components that scikit-learn's users expect."""

import numpy as np

from eigenlens.core.solvers import signs
from eigenlens.core.solvers.accuracy import Tolerance
from eigenlens.core.sources.in_memory import require_room
from eigenlens.decomposition.components import PrincipalComponents

_SEED = 0xE16E  # Not a seed that the data might have been drawn with.


def floor(model: PrincipalComponents) -> float:
    """The singular value under which float64 resolves nothing, as a share of the largest."""
    return Tolerance.make(False, model.n_rows, len(model.mean), None).floor


def completed[Found: PrincipalComponents](model: Found, count: int) -> Found:
    """A model that spans its data, filled up to `count` with directions of no variance.

    Those depend on the span alone, so that weights and repeated rows give the same ones.
    """
    values, width = model.singular_values, len(model.mean)
    if len(values) == count and not model.is_null[-1]:
        return model
    resolved = ~model.is_null | (values > floor(model) * values[0])
    real = int(np.flatnonzero(resolved).max(initial=-1)) + 1
    if real == count:
        return model
    require_room(count, width, np.dtype(np.float64))
    basis = model.basis[:real]
    extra = np.random.default_rng(_SEED).standard_normal((count - real, width)).T
    # Where the basis takes much of a vector's norm, a second round removes what rounding left.
    for _ in range(1 if 2 * count < width else 2):
        extra -= basis.T @ (basis @ extra)
        extra = extra / np.linalg.norm(extra) if extra.shape[1] == 1 else np.linalg.qr(extra)[0]
    components = np.empty_like(basis, shape=(count, width))  # In its order, which copies quickest.
    components[:real], components[real:] = basis, (extra / signs.phases(extra.T, False)).T
    zeros = np.zeros(count - real)
    return model.with_components(
        components,
        singular_values=np.concatenate([values[:real], zeros]),
        variance_ratios=np.concatenate([model.variance_ratios[:real], zeros]),
        is_null=np.concatenate([model.is_null[:real], np.ones(count - real, bool)]),
    )

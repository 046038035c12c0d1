"""What `partial_fit` can know of the rows that an earlier `fit` saw."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.kinds import storage_epsilon
from eigenlens.core.solvers.standardise import Centre
from eigenlens.core.sources.base import is_single
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.decomposition.summary import Summary

_MOST_REST_CELLS = 1 << 22


class Resumed(NamedTuple):
    summary: Summary
    error: float  # Bounds the root of the change in any squared singular value. 0 if it is exact.


def resumed(found: PrincipalComponents, dtype: np.dtype) -> Resumed:
    """Exact if all components were found.

    Otherwise the rest of each column's variance counts as independent noise. So the total and the
    scales stay right, which they do not if it is dropped, as by Ross et al. (2008).
    """
    values, width, error = found.singular_values, len(found.mean), 0.0
    # Rounding must not make a constant column vary, or scaling would blow it up.
    units = (found.column_std > 0) * (1 if found.scale is None else found.scale)
    factor = values[:, None] * found.basis * units
    if (spare := min(found.n_rows - 1, width) - len(values)) > 0:
        norms = found.column_std * found.divisor**0.5
        loadings = (factor / np.where(norms > 0, norms, 1)) ** 2
        # That noise has a part along each component too, which must not count twice.
        sizes = norms / np.where(units > 0, units, 1) / (values[0] or 1)
        noise = found.basis**2 @ (sizes**2 * (1 - loadings.sum(axis=0)))
        own = np.clip(1 - noise / np.maximum((values / (values[0] or 1)) ** 2, 1e-300), 0, 1)
        factor, left = factor * np.sqrt(own)[:, None], 1 - own @ loadings
        columns = np.arange(width)
        rest = np.zeros((min(spare, max(_MOST_REST_CELLS // width, 1)), width))
        signs = np.random.default_rng(0).choice([-1, 1], width)
        rest[columns % len(rest), columns] = signs * norms * np.sqrt(np.maximum(left, 0))
        largest = np.linalg.norm(rest / np.where(units > 0, units, 1), axis=1).max()
        factor, error = np.vstack([factor, rest]), max(values[-1], largest)
    summary = Summary(
        factor=factor,
        centre=Centre(found.mean, found.mean_remainder),
        rows=found.n_rows,
        positive=found.n_rows,
        weight=found.divisor + 1,
        error=0.0,
        single=is_single(dtype),
        epsilon=storage_epsilon(dtype),
        columns=found.columns,
    )
    return Resumed(summary, error)

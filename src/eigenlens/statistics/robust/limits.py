"""Limits for new rows, from the rows that a model was fitted to."""

import numpy as np

from eigenlens.core.blocks.results import squared
from eigenlens.core.sources.base import Source
from eigenlens.model.result import PCAModel
from eigenlens.statistics.diagnostics.outliers import Limits, distances, rounding, subspace
from eigenlens.statistics.diagnostics.tails import Tail
from eigenlens.statistics.missing.survey import even_shares

ROWS_A_COMPONENT = 3  # With fewer, distances along the components say nothing.


def _as_if_complete(q: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """A gap adds only its mean to Q. This gives back its scatter, dealt out evenly by rank."""
    from scipy.special import ndtri

    order, draws = np.argsort(q, kind="stable"), np.empty(len(q))
    draws[order] = ndtri(even_shares(1, len(q))) ** 2
    return np.maximum(q + lost * (draws - 1), 0)


def _as_if_new(found: np.ndarray, shares: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Rows pull a fit towards themselves. This undoes that in their Q, to first order."""
    (along, across), lost = squared(found.T[:2]), found[:, 2]
    if lost.any():
        across = _as_if_complete(across, lost)
    rest = np.maximum(1 - shares * (1 + along), 0.1)
    # In wide data a component may be no more than single rows' noise, which no new row shares.
    noise = np.minimum(np.mean(shares * across) / deviations**2, 1)
    return across / rest ** (2 - noise.sum() / max(len(noise), 1))


def limits_of(model: PCAModel, source: Source, counts: np.ndarray) -> tuple[Limits, np.ndarray]:
    """And the rows' `distances`. `counts` are the weights that they had in the fit."""
    used = counts > 0
    shares = counts[used] / counts.sum()
    rank = min(int(np.count_nonzero(~model.is_null)), max(len(shares) // ROWS_A_COMPONENT, 1))
    space = subspace(model, rank)
    floor = rounding(model, space, source.epsilon)
    found = distances(model, source, space, floor)
    q = _as_if_new(found[used], shares, space.deviations)
    return Limits(len(shares), rank, float(1 / (shares @ shares)), floor, Tail.of(q)), found

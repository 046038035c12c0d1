"""Directions along which some rows stand apart from the rest.

A cluster hides from any fit that includes it, by widening the fit towards itself. Once the rows
are whitened, it shows as a lump on one side of some direction, and that is searched for.
"""

import math

import numpy as np

from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.statistics.diagnostics.distances import Directions, lengths
from eigenlens.statistics.diagnostics.tails import normal_quantile
from eigenlens.statistics.robust.spread import centre_and_spread

_STARTS, _STEPS = 16, 10  # Enough to find a fifth of the rows in every planted cluster tested.
_BY_CHANCE = 3e-5  # That a normal row lies beyond the cut on one side: 4 standard deviations.
_HARMLESS = 0.2  # Of the last component's deviation. No narrower direction can steer it.
_GROUP_QUANTILE = 0.7  # Between a quarter of the rows, which may be outliers, and a third.
_FURTHEST_GROUP = 16  # Standard deviations. One species of iris lies about 14 from the others.
_UNEQUAL_GROUPS = 3  # How much further apart one group may stand than most do.


def _towards_lumps(white: np.ndarray) -> np.ndarray:
    """From each axis and from some rows, turn towards the mean of the rows that are ahead."""
    order = np.argsort(-lengths(white))
    starts = np.union1d(order[:_STARTS:2], order[:: max(len(order) // (2 * _STARTS), 1)])
    rows = white.astype(np.float32)
    found = np.vstack([rows[starts], np.eye(rows.shape[1], dtype=rows.dtype)])
    for _ in range(_STEPS):
        ahead = found @ rows.T > lengths(found)[:, None]
        found = ahead.astype(np.float32) @ rows
    return found[found.any(axis=1)]


def _chance_cut(rows: int) -> float:
    # A direction that was searched for, with a trimmed spread, is as unsure as far fewer rows.
    return normal_quantile(4 + rows / 4, _BY_CHANCE)


def telling_directions(
    cells: np.ndarray, trusted: np.ndarray, fitted: PrincipalComponents, rank: int, fewest: int
) -> Directions:
    """Those within the trusted rows' leading components in which over `fewest` rows stand out."""
    basis, deviations = fitted.components, fitted.deviations
    scores = basis @ cells.T
    white = scores.T[trusted] / deviations
    turns = np.vstack([np.eye(len(basis)), _towards_lumps(white - white.mean(axis=0)) / deviations])
    turns /= lengths(turns)[:, None]
    projections = turns @ scores
    centres, spreads = centre_and_spread(projections)
    last = np.sort(spreads[: len(basis)])[-rank]
    # In wide data a direction can follow one row's own noise, and leave the others no spread.
    left_over = max(fitted.column_std @ fitted.column_std - deviations @ deviations, 0)
    noise = math.sqrt(left_over / (fitted.n_rows - len(basis)))
    spreads = np.maximum(spreads, max(_HARMLESS * last, noise))
    beyond = np.abs(projections - centres[:, None]) > _chance_cut(len(cells)) * spreads[:, None]
    telling = np.count_nonzero(beyond & trusted, axis=1) > fewest
    return Directions(turns[telling] @ basis, centres[telling]).scaled(spreads[telling])


def skew_adjusted(directions: Directions, rows: np.ndarray) -> Directions:
    """The same directions in multiples of limits that follow the rows' tail on either side.

    Past each quartile the tail is taken for exponential, as in a peaks-over-threshold estimate.
    """
    ordered, quarter = np.sort(directions.vectors @ rows.T), len(rows) // 4
    reach = quarter * ((0.25 / _BY_CHANCE) ** (1 / quarter) - 1)  # For a mean of so few excesses.
    lower, upper = ordered[:, quarter], ordered[:, -1 - quarter]
    lower = lower + reach * (ordered[:, :quarter].mean(axis=1) - lower)
    upper = upper + reach * (ordered[:, -quarter:].mean(axis=1) - upper)
    # No limit comes nearer than it was for normal rows.
    lower, upper = (
        np.minimum(lower, directions.centres - 1),
        np.maximum(upper, directions.centres + 1),
    )
    return Directions(directions.vectors, (lower + upper) / 2).scaled((upper - lower) / 2)


def cut(outlyingness: np.ndarray) -> float:
    """The outlyingness beyond which a row is an outlier.

    Where most rows stand apart in some direction, the data is made of groups. So is it where a
    third do, unless they are very far out.
    """
    middle, upper = np.quantile(outlyingness, [0.5, _GROUP_QUANTILE], method="lower")
    is_group = upper < max(_FURTHEST_GROUP, _UNEQUAL_GROUPS * middle)
    return max(_chance_cut(len(outlyingness)), 2 * (upper if is_group else middle))

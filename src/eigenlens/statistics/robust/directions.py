"""Directions along which some rows stand apart from the rest.

A cluster hides from any fit that includes it, by widening the fit towards itself. Once the rows
are whitened, it shows as a lump on one side of some direction, and that is searched for.
"""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.model.result import PCAModel
from eigenlens.statistics.diagnostics.distances import lengths
from eigenlens.statistics.diagnostics.tails import normal_quantile
from eigenlens.statistics.robust.spread import centre_and_spread

_STARTS, _STEPS = 16, 10
_BY_CHANCE = 3e-5  # That a normal row lies beyond the cut on one side: 4 standard deviations.
_HARMLESS = 0.2  # Of the last component's deviation. No narrower direction can steer it.
_GROUP_QUANTILE = 0.7
_FURTHEST_GROUP = 16  # Standard deviations.
_UNEQUAL_GROUPS = 3  # How much further apart one group may stand than most do.


class Directions(NamedTuple):
    """Each row of `vectors` measures standard deviations from its entry in `centres`."""

    vectors: np.ndarray
    centres: np.ndarray

    def outlyingness(self, rows: np.ndarray) -> np.ndarray:
        """The furthest that each row lies along any of them, as Stahel and Donoho defined it."""
        return np.abs(self.vectors @ rows.T - self.centres[:, None]).max(axis=0, initial=0)

    def joined(self, other: "Directions") -> "Directions":
        return Directions(*map(np.concatenate, zip(self, other, strict=True)))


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
    cells: np.ndarray, trusted: np.ndarray, model: PCAModel, rank: int
) -> Directions:
    """Those within the trusted rows' leading components along which several rows stand out."""
    basis, deviations = model.components, np.sqrt(model.variances)
    scores = basis @ cells.T
    white = scores.T[trusted] / deviations
    turns = np.vstack([np.eye(len(basis)), _towards_lumps(white - white.mean(axis=0)) / deviations])
    turns /= lengths(turns)[:, None]
    projections = turns @ scores
    centres, spreads = centre_and_spread(projections)
    last = np.sort(spreads[: len(basis)])[-min(rank, len(basis))]
    # In wide data a direction can follow one row's own noise, and leave the others no spread.
    left_over = max(model.column_std @ model.column_std - deviations @ deviations, 0)
    noise = math.sqrt(left_over / (model.n_rows - len(basis)))
    spreads = np.maximum(spreads, max(_HARMLESS * last, noise))
    beyond = np.abs(projections - centres[:, None]) > _chance_cut(len(cells)) * spreads[:, None]
    telling = np.count_nonzero(beyond & trusted, axis=1) > max(len(cells) // 200, 1)
    spreads = spreads[telling]
    return Directions(turns[telling] @ basis / spreads[:, None], centres[telling] / spreads)


def cut(outlyingness: np.ndarray) -> float:
    """The outlyingness beyond which a row is an outlier.

    Where most rows stand apart in some direction, the data is made of groups. So is it where a
    third do, unless they are very far out.
    """
    middle, upper = np.quantile(outlyingness, [0.5, _GROUP_QUANTILE], method="lower")
    is_group = upper < max(_FURTHEST_GROUP, _UNEQUAL_GROUPS * middle)
    return max(_chance_cut(len(outlyingness)), 2 * (upper if is_group else middle))

"""Clusters of outliers in a small table, where no robust estimate of spread is sure enough.

This is Wilks's (1963) test for outliers, for a block of rows that have slipped together: the
two-sample T² between the block and the rest, with a Bonferroni bound over all blocks of its size.
"""

import numpy as np

from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.statistics.diagnostics.distances import Directions, lengths

_LEVEL = 0.01  # That normal rows show a cluster.
_STARTS, _STEPS = 24, 3  # A block has rows among the outermost, and is found from them by then.
_GROUP = 0.25  # A block of more than this share of the rows is a population, not outliers.
_ROWS_A_DIMENSION = 4  # With fewer, any block can be parted from the rest.
_LEAST_DISTANCE = 4  # Of a block's nearest row, in standard deviations of the rest.


def _best_block(rows: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The log of its bounded p-value, its rows, and the direction that parts it from the rest."""
    from scipy.special import betainc, betaln

    count, width = rows.shape
    white, values, turn = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    sizes = np.arange(1, count // 2 + 1)
    blocks = -betaln(sizes + 1, count - sizes + 1) - np.log(count + 1)
    # From each of the outer rows, turn towards the mean of the best block that lies ahead.
    turned = white[np.argsort(-lengths(white))[:_STARTS]]
    for _ in range(_STEPS):
        ahead = turned @ white.T / np.maximum(lengths(turned), 1e-300)[:, None]
        ordered = -np.sort(-ahead)[:, : len(sizes)]
        between = ordered.cumsum(axis=1) ** 2 * (count / sizes / (count - sizes))
        within = np.maximum(1 - between, 1e-16)  # Wilks's lambda.
        last = (np.log(within) * (count - 1 - width) / 2 + blocks).argmin(axis=1)
        members = ahead >= ordered[np.arange(len(last)), last, None]
        turned = members @ white
    within = np.maximum(1 - np.vecdot(turned, turned) * count / (last + 1) / (count - last - 1), 0)
    chances = np.log(betainc((count - 1 - width) / 2, width / 2, within) + 1e-300) + blocks[last]
    best = chances.argmin()
    return chances[best], members[best], turned[best] / values @ turn


def cluster_directions(
    cells: np.ndarray, trusted: np.ndarray, fitted: PrincipalComponents
) -> Directions:
    """Peel off one significant block after another. Each lies past 1 along its direction."""
    (rows,) = trusted.nonzero()
    basis = fitted.components[: max(len(rows) // _ROWS_A_DIMENSION, 1)]
    scores = cells @ basis.T
    vectors: list[np.ndarray] = []
    centres: list[float] = []
    while len(rows) > len(basis) + 2:
        chance, block, direction = _best_block(scores[rows])
        values = scores[rows] @ direction
        centre, spread = values[~block].mean(), values[~block].std(ddof=1)
        nearest, furthest = values[block].min() - centre, np.abs(values[~block] - centre).max()
        if chance > np.log(_LEVEL) or nearest < max(_LEAST_DISTANCE * spread, furthest):
            break
        if block.mean() > _GROUP or 2 * np.count_nonzero(~block) <= len(cells):
            vectors, centres = [], []  # The table is made of groups.
            break
        limit = max((nearest + furthest) / 2, _LEAST_DISTANCE * spread)
        vectors.append(direction @ basis / limit)
        centres.append(centre / limit)
        rows = rows[~block]
    return Directions(np.reshape(vectors, (-1, cells.shape[1])), np.array(centres))

"""Principal coordinates (Gower 1966): points whose distances are nearest to the given ones."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.solvers.signs import phases
from eigenlens.decomposition.principal import Recommendation
from eigenlens.statistics.selection.classic import BY_SHARE
from eigenlens.wording import counted


class Coordinates(NamedTuple):
    """As R's `cmdscale` gives them. No points have the part of the distances that is `negative`.

    Attributes:
        points: Rows x axes, for the positive eigenvalues.
        singular_values: The square roots of those, in falling order.
        negative: The negative eigenvalues, in falling order, as shares of the positive ones' sum.
    """

    points: np.ndarray
    singular_values: np.ndarray
    shares: np.ndarray
    negative: np.ndarray


def principal_coordinates(distances: np.ndarray) -> Coordinates:
    """Of a symmetric matrix with a zero diagonal, and some distance above zero."""
    unit = distances.max()
    products = -0.5 * (distances / unit) ** 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(products)
    values, vectors = values[::-1], vectors[:, ::-1]
    rounding = len(values) * np.finfo(float).eps * np.abs(values).max()
    positive = values[values > rounding]
    axes, roots = vectors[:, : len(positive)], np.sqrt(positive) * unit
    points, total = axes * (roots / phases(axes.T, single=False)), positive.sum()
    return Coordinates(points, roots, positive / total, values[values < -rounding] / total)


def count_axes(found: Coordinates) -> tuple[Recommendation, dict[str, int | None]]:
    """The recommended number of axes, and what other rules keep.

    Distances have no columns whose noise could be measured. The broken stick (Frontier 1976) is
    the usual rule, and an axis no larger than a negative one is only distortion (Sibson 1979).
    """
    shares = found.shares
    pieces = len(found.points) - 1 - len(found.negative)
    stick = np.cumsum(1 / np.arange(pieces, 0, -1))[::-1] / pieces
    above = max(int(np.cumprod(shares > stick[: len(shares)]).sum()), pieces == 1)
    clear = int(np.count_nonzero(shares > -found.negative.min(initial=0)))
    k = min(above, clear)
    reason = (
        f"The broken-stick rule of thumb keeps {counted(above, 'component')}"
        + f", but only {k} outweigh{'s' * (k == 1)} the largest negative eigenvalue" * (k < above)
        + ". Weaker ones may still be real."
    )
    rules: dict[str, int | None] = {
        "Kaiser": int(np.count_nonzero(shares * pieces > 1 - 1e-9)),
        BY_SHARE: int(np.searchsorted(np.cumsum(shares), 0.9)) + 1,
    }
    return Recommendation(k, reason), rules

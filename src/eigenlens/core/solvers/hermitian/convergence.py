"""When Ritz pairs keep the promise, and whether a copy of a repeated value could be missing."""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.core.solvers.accuracy import Tolerance
from eigenlens.core.solvers.hermitian.transforms import Outline, Transform
from eigenlens.core.solvers.lanczos import RitzPairs


class Convergence(NamedTuple):
    pairs: int  # How many of the pairs this run should give.
    beyond: float  # An upper estimate of the merit of any value that it leaves out.
    excess: float  # The worst residual over its limit, so at most 1 when the run is done.
    crowded: bool  # Whether it stops short at a value with as many copies as the block has vectors.


def limits(values: np.ndarray, norm: float, tolerance: Tolerance) -> tuple[np.ndarray, np.ndarray]:
    """The promised errors of these values, and their promised residuals."""
    sizes = np.abs(values)
    return tolerance.value_limits(sizes, norm), tolerance.residual * sizes + tolerance.slack * norm


def outline(
    pairs: RitzPairs, transform: Transform, wanted: int, width: int, locked: np.ndarray
) -> Outline:
    """Where the wanted values end, by Lanczos quadrature of the spectral density.

    The start block's share in each Ritz vector estimates how many eigenvalues that one stands for
    (Lin, Saad and Yang, 2016). This holds until the first restart.
    """
    thetas, residuals, coordinates = pairs[:3]
    values = transform.values(thetas)
    counts = np.cumsum((np.abs(coordinates[:width]) ** 2).mean(axis=0)) * transform.matrix.order
    # A count of m is off by √(2m/width), so this is three deviations or more past the wanted ones.
    last, cut = np.searchsorted(counts, [wanted, 1.5 * wanted + 24 / width])
    last, cut = min(last, wanted - 1), min(cut + width, wanted + width, len(values) - 1)
    known = np.concatenate([locked, values[:1]])
    return Outline(
        known[transform.merit(known).argmax()],
        values[min(last, cut - 1)],
        values[cut],
        min(known.min(), (values - residuals).min()),
        max(known.max(), (values + residuals).max()),
    )


def judge(
    transform: Transform,
    wanted: int,
    width: int,
    tolerance: Tolerance,
    margin: float,
    pairs: RitzPairs,
) -> Convergence:
    """The pairs are all that the basis has, best first. Those of A raise its known norm."""
    thetas, residuals = pairs[:2]
    if transform.is_identity:
        transform.matrix.norm = max(transform.matrix.norm, float(np.abs(thetas).max()))
    wanted = min(wanted, transform.resolved(thetas, pairs.noise))
    if wanted + width > len(thetas):
        return Convergence(0, 0, math.inf, False)
    values, outward = transform.values(thetas), transform.outward(thetas)
    merits, magnification = transform.merit(values), transform.magnification(thetas)
    errors, promised = (margin * each for each in limits(values, transform.matrix.norm, tolerance))
    # The first value left out at each end could still move by its residual.
    rivals = wanted + np.unique(outward[wanted:], return_index=True)[1]
    reach = thetas[rivals] + outward[rivals] * residuals[rivals]
    beyond = float(transform.merit(transform.values(reach)).max())

    def allowed(beyond: float) -> np.ndarray:
        """A value is off by at most its residual, or by the square of that over the gap."""
        gaps = np.maximum(merits - beyond, 0)
        return np.minimum(promised, np.maximum(errors / 1.5, np.sqrt(errors * gaps / 2)))

    most, count, crowded = allowed(beyond), wanted, False
    spans = merits[:wanted] - merits[width - 1 : wanted + width - 1]
    for first in np.flatnonzero(spans <= 4 * most[:wanted])[:1]:
        beyond = float(merits[first + width - 1])
        most = allowed(beyond)
        # A larger value behind many equal ones shows only by its share in a random vector.
        # Rounding keeps adding copies, though, so residuals cannot fall far below the floor.
        cluster, floor = most[first : first + width], tolerance.floor * transform.matrix.norm / 3
        cluster[:] = np.clip(floor, cluster / (4 * math.sqrt(transform.matrix.order)), cluster)
        if crowded := bool(merits[first] - merits[wanted - 1] > errors[wanted - 1]):
            count = min(int(first) + width, wanted)
    excess = float((residuals * magnification / (most + 1e-300))[:count].max())
    if not crowded:
        leads = outward[wanted - 1] * thetas[wanted - 1] - outward[rivals] * thetas[rivals]
        room = leads + (errors / magnification)[rivals] + 1e-300
        excess = max(excess, float((residuals[rivals] / room).max()))
    return Convergence(count, beyond, excess, crowded and count < wanted)

"""The one rank decision, behind `rank`, `null_space`, `inv`, `pinv` and `solve`."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.solvers.accuracy import Tolerance
from eigenlens.decomposition.options import checked_tol
from eigenlens.errors import InputError
from eigenlens.linalg.norms import spread, units
from eigenlens.linalg.operands import Matrices


class RankRule(NamedTuple):
    """Singular values up to `rtol` times the largest count as zero."""

    rtol: float
    alike: float  # Sizes within this ratio are in one unit. Beyond it, the columns are scaled.
    tolerance: Tolerance

    @staticmethod
    def make(matrices: Matrices, rtol: Any = None) -> RankRule:
        default = _default(*sorted(matrices.given.shape[1:]), matrices.epsilon)
        if rtol is None:
            return default
        try:
            return default._replace(rtol=checked_tol(rtol) or 0.0, alike=math.inf)
        except InputError:
            raise InputError(
                "rtol must be a share of the largest singular value, from 0 to under 1; "
                f"got {rtol!r}"
            ) from None

    @property
    def scaled(self) -> bool:
        return self.alike < math.inf

    @property
    def noise(self) -> float:
        """As `rtol`, but never below what the arithmetic can tell from zero."""
        return max(self.rtol, self.tolerance.floor)

    def units(self, cells: np.ndarray) -> np.ndarray:
        """What to divide each column by."""
        sizes = units(cells)
        alike = spread(sizes) <= self.alike
        return np.where(alike[:, None], sizes.max(axis=1, keepdims=True), sizes)

    def floats(self, matrices: Matrices) -> np.ndarray:
        """The cells, with zeros for what centring has left of a constant column.

        That is one tiny value with few bits, whereas a constant in small units has them all.
        """
        cells = matrices.floats()
        if not self.scaled or cells.shape[1] < 3 or not (same := cells[:, 0] == cells[:, 1]).any():
            return cells
        sizes = abs(cells[:, 0])
        same &= (sizes > 0) & (sizes < matrices.epsilon**0.5)
        if not same.any():
            return cells
        same &= np.frexp(sizes)[0] % 2.0 ** -(12 if matrices.single else 20) == 0
        same &= sizes < cells.shape[1] * self.noise * units(cells).max(axis=1, keepdims=True)
        return np.where((same & (cells == cells[:, :1]).all(axis=1))[:, None], 0, cells)

    def ranks(self, values: np.ndarray) -> np.ndarray:
        return np.count_nonzero(values > self.rtol * values[:, :1], axis=1)

    def clearly_full(self, condition: np.ndarray) -> np.ndarray:
        """Whether an upper bound on the condition number settles the rank. NaN does not."""
        return condition < 0.5 / self.noise


@functools.lru_cache(64)
def _default(short: int, long: int, epsilon: float) -> RankRule:
    tolerance = Tolerance.make(False, long, short, None)
    # Stored rounding is relative to each cell, so unlike float64's floor it does not grow with the
    # longer side. Cells that are sums of `short` products carry a little more of it.
    rtol = max(epsilon * (3 + math.sqrt(short) / 4), tolerance.floor)
    # In A − λ·I a short column has the rounding of the long ones, which scaling would magnify.
    return RankRule(rtol, rtol**-0.25 if short == long else 1.0, tolerance)

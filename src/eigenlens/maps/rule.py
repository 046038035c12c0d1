"""The one rank decision, behind `rank`, `null_space`, `inv`, `pinv` and `solve`."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from eigenlens.decomposition.options import checked_tol
from eigenlens.errors import InputError
from eigenlens.maps.inputs import Matrices
from eigenlens.solvers.accuracy import Promise


class Rule(NamedTuple):
    """Singular values up to `rtol` times the largest count as zero."""

    rtol: float
    scaled: bool  # The values are those of the matrix with its columns in equal units.
    promise: Promise

    @staticmethod
    def make(matrices: Matrices, rtol: Any = None) -> "Rule":
        default = _default(*sorted(matrices.given.shape[1:]), matrices.epsilon)
        if rtol is None:
            return default
        try:
            return default._replace(rtol=checked_tol(rtol) or 0.0, scaled=False)
        except InputError:
            raise InputError(
                "rtol must be a share of the largest singular value, from 0 to under 1; "
                f"got {rtol!r}"
            ) from None

    @property
    def noise(self) -> float:
        """As `rtol`, but never below what the arithmetic can tell from zero."""
        return max(self.rtol, self.promise.floor)

    def ranks(self, values: np.ndarray) -> np.ndarray:
        return np.count_nonzero(values > self.rtol * values[:, :1], axis=1)

    def clearly_full(self, condition: np.ndarray) -> np.ndarray:
        """Whether an upper bound on the condition number settles the rank. NaN does not."""
        return condition < 0.5 / self.noise


@functools.lru_cache(64)
def _default(short: int, long: int, epsilon: float) -> Rule:
    promise = Promise.make(False, long, short, None)
    # Stored rounding is relative to each cell, so unlike float64's floor it does not grow with the
    # longer side. Cells that are sums of `short` products carry a little more of it.
    return Rule(max(epsilon * (3 + math.sqrt(short) / 4), promise.floor), True, promise)

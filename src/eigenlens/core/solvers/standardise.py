"""From the columns' moments to the centre, the scale and the adjustment that applies them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.dense import squared_norm
from eigenlens.core.blocks.moments import Moments
from eigenlens.errors import InputError

_LEAST_NORM = 1e-300  # A column under this has no reciprocal to scale by, and counts as constant.
_IMPLICIT_LIMIT = 4  # Spreads. Centring a larger mean implicitly would cancel digits.

# Whether to divide the columns by their standard deviations; or else a rule that gives their
# positive divisors from their means and standard deviations.
Scaling = bool | Callable[[np.ndarray, np.ndarray], np.ndarray]


class Centre(NamedTuple):
    """A mean as the sum of two floats, so that it is exact beside a spread of any size."""

    high: np.ndarray
    low: np.ndarray

    @classmethod
    def of(cls, shift: np.ndarray, offset: np.ndarray) -> Centre:
        high = shift + offset
        return cls(high, offset - (high - shift))

    def split(
        self, spread: np.ndarray, factor: np.ndarray, dtype: np.dtype, sparse: bool
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """The part to subtract from the cells, if any, and the rest, to subtract from products.

        Each column will be multiplied by its `factor`.
        """
        means, spreads = np.abs(self.high) * factor, spread * factor
        if squared_norm(means) <= _IMPLICIT_LIMIT**2 * squared_norm(spreads) < np.inf:
            return None, self.high
        if sparse:
            shift = np.where(means > _IMPLICIT_LIMIT * spreads, self.high, 0)
        elif dtype.itemsize == 1:
            shift = np.rint(self.high)
        elif dtype in (np.float32, np.complex64):  # So that float32 arithmetic subtracts all of it.
            narrow = np.complex64 if self.high.dtype.kind == "c" else np.float32
            shift = self.high.astype(narrow).astype(self.high.dtype)
        else:
            return self.high, self.low
        return shift, (self.high - shift) + self.low


class Standardisation(NamedTuple):
    """The matrix that solvers see is (x - centre)·factor, with a norm near 1."""

    rows: int
    weight: float
    centre: Centre
    norms: np.ndarray  # Of the centred, weighted columns.
    spread: np.ndarray  # Their root mean squares.
    factor: np.ndarray  # Zero for a constant column.
    gain: float  # The power of two within `factor`. Singular values are divided by it.
    total: float  # The squared Frobenius norm.
    error: float  # Relative, in the scales, and so in any singular value.


def _gain(norms: np.ndarray) -> float:
    return math.ldexp(1.0, -math.frexp(norms.item(norms.argmax()))[1])


def standardise(moments: Moments, scale: Scaling, divisor: float) -> Standardisation:
    """`divisor` turns a column's sum of squares into its variance."""
    centre = Centre.of(moments.shift, moments.offset)
    varies = moments.squares > moments.raw.rounding * moments.raw.squares
    norms = np.sqrt(moments.squares * varies)
    if moments.exponents is not None:
        with np.errstate(over="ignore"):
            norms = np.ldexp(norms, moments.exponents)
        if not np.isfinite(norms).all() or (varies.any() and norms.max() < _LEAST_NORM):
            raise InputError(
                "the columns' norms must lie between 1e-300 and 1e308; rescale the data"
            )
        varies &= norms >= _LEAST_NORM
        norms *= varies
    if scale:
        deviations = norms / math.sqrt(divisor)
        units = np.where(varies, deviations if scale is True else scale(centre.high, deviations), 1)
        gain = _gain(norms / units)
        factor = varies * gain / units
        cancellation = (moments.raw.squares[varies] / moments.squares[varies]).max(initial=0)
        error = moments.raw.rounding * float(cancellation) / 2
    else:
        gain = _gain(norms)
        factor, error = varies * gain, 0.0
    adjusted = norms * factor
    return Standardisation(
        moments.rows,
        moments.weight,
        centre,
        norms,
        norms / math.sqrt(moments.weight),
        factor,
        gain,
        squared_norm(adjusted),
        error,
    )

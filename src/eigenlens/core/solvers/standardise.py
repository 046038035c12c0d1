"""From the columns' moments to the centre, the scale and the adjustment that applies them."""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.moments import Moments
from eigenlens.errors import InputError

_IMPLICIT_LIMIT = 4  # Spreads. Centring a larger mean implicitly would cancel digits.


class Centre(NamedTuple):
    """A mean as the sum of two floats, so that it is exact beside a spread of any size."""

    high: np.ndarray
    low: np.ndarray

    @classmethod
    def of(cls, shift: np.ndarray, offset: np.ndarray) -> "Centre":
        high = shift + offset
        return cls(high, offset - (high - shift))

    def split(
        self, spread: np.ndarray, factor: np.ndarray, dtype: np.dtype, sparse: bool
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """The part to subtract from the cells, if any, and the rest, to subtract from products.

        Each column will be multiplied by its `factor`.
        """
        means, spreads = np.abs(self.high) * factor, spread * factor
        if means @ means <= _IMPLICIT_LIMIT**2 * (spreads @ spreads) < np.inf:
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


def standardise(moments: Moments, divisor: float | None) -> Standardisation:
    """With a `divisor`, every varying column is scaled to that sum of squares."""
    varies = moments.squares > moments.raw.rounding * moments.raw.squares
    norms = np.sqrt(moments.squares * varies)
    if moments.exponents is not None:
        with np.errstate(over="ignore"):
            norms = np.ldexp(norms, moments.exponents)
        smallest = norms.max() if divisor is None else norms[varies].min(initial=1)
        if not np.isfinite(norms).all() or (varies.any() and smallest < 1e-300):
            raise InputError(
                "the columns' norms must lie between 1e-300 and 1e308; rescale the data"
            )
    largest = norms.item(norms.argmax()) if divisor is None else math.sqrt(divisor)
    gain = math.ldexp(1.0, -math.frexp(largest)[1])
    if divisor is None:
        factor, error = varies * gain, 0.0
    else:
        cancellation = (moments.raw.squares[varies] / moments.squares[varies]).max(initial=0)
        error = moments.raw.rounding * float(cancellation) / 2
        factor = np.divide(largest * gain, norms, np.zeros(len(norms)), where=varies)
    adjusted = norms * factor
    return Standardisation(
        moments.rows,
        moments.weight,
        Centre.of(moments.shift, moments.offset),
        norms,
        norms / math.sqrt(moments.weight),
        factor,
        gain,
        float(adjusted @ adjusted),
        error,
    )

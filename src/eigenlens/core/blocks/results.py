"""What a pass is asked to compute on a block, and what it gives back."""

import enum
from typing import Any, NamedTuple

import numpy as np

EPSILON = float(np.finfo(np.float64).eps)

# Relative error of a float64 sum of products that is added up in blocks of a few hundred rows.
BLOCKED_ROUNDING = 64 * EPSILON

_BAND = 128


class Cross(enum.Enum):
    """Which products of two columns to sum."""

    NONE = enum.auto()
    EXACT = enum.auto()  # In float64, or in integers where the cells are bytes.
    SINGLE = enum.auto()  # In float32 where a kernel can, with blocks added up in float64.
    ROUNDED = enum.auto()  # In 16-bit integers where a kernel can, with the error accounted for.


class Sums(NamedTuple):
    """Sums over the rows of an adjusted block Y."""

    totals: np.ndarray  # row_factorᵀ·Y
    squares: np.ndarray
    gram: np.ndarray | None = None  # YᴴY
    grid: np.ndarray | None = None  # The coarsest step to which each column was rounded for `gram`.
    rounding: float = BLOCKED_ROUNDING  # Relative, of any sum.
    product_rounding: float = 0  # Of those in `gram`, where that is more.

    def __add__(self, other: Any) -> Sums:
        return Sums(
            self.totals + other.totals,
            self.squares + other.squares,
            add(self.gram, other.gram),
            coarser(self.grid, other.grid),
            max(self.rounding, other.rounding),
            max(self.product_rounding, other.product_rounding),
        )


def add[Term: (np.ndarray, np.ndarray | None)](total: Term, term: Term) -> Term:
    """Sum of results that may be absent. It reuses the memory of `total`."""
    if total is None or term is None:
        return term if total is None else total
    total += term
    return total


def squared(values: np.ndarray) -> np.ndarray:
    """The squared magnitudes."""
    return (values * values.conj()).real if values.dtype.kind == "c" else values * values


def hermitian(lower: np.ndarray) -> np.ndarray:
    """Fill in the upper triangle from the lower one, in place and in bands that stay in cache."""
    for start in range(0, len(lower), _BAND):
        band, below = slice(start, start + _BAND), slice(start + _BAND, None)
        corner = lower[band, band]
        corner[:] = np.where(np.tri(len(corner), dtype=bool), corner, corner.conj().T)
        lower[band, below] = lower[below, band].conj().T
    return lower


def coarser(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    if first is None or second is None:
        return second if first is None else first
    return np.maximum(first, second)


Mean = tuple[
    float, np.ndarray, np.ndarray
]  # A weight, and a shift and an offset that add up to it.


def chan_merge(first: Mean, second: Mean) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The joint mean's shift and offset, and the row whose products the two means' gap adds."""
    heavy, light = (first, second) if first[0] >= second[0] else (second, first)
    share = light[0] / (heavy[0] + light[0])
    gap = (light[1] - heavy[1]) + (light[2] - heavy[2])
    # The heavier part's shift is the nearer to the joint mean.
    return heavy[1], heavy[2] + gap * share, gap * (heavy[0] * share) ** 0.5

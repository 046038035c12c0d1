"""Spectral transformations: functions f(A) whose extreme eigenvalues θ are the wanted ones.

Lanczos starts on A itself. Where the wanted values prove crowded, a Chebyshev filter spreads them
(Fang and Saad, 2012), or the inverse of a shifted matrix does (Ericsson and Ruhe, 1980).
"""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.core.solvers.hermitian import factorisation
from eigenlens.core.solvers.hermitian.matrices import Hermitian, Sparse
from eigenlens.core.solvers.probing import probes

_GROWTH = 6  # Of a filter at the last wanted value. More costs more products than it saves steps.
_MOST_GROWTH = 1e3  # At the first, whose rounding errors swamp the others by as much.
_MOST_DEGREE = 4000  # Rounding moves θ by the degree's square times epsilon.
_LEAST_GAIN = 3  # In degree or in nearness, to repay starting again.
_CHEAP_DEGREE = 20  # Up to this a filter beats any factors, so they need no forecast.
_USUAL_STEPS = 30  # Of Lanczos, once the spectrum is well spread.
_SPARE_WIDTH = 0.05  # Of the spectrum, beyond an estimated end. A filter explodes outside its own.


class Outline(NamedTuple):
    """Estimates of eigenvalues of A, from a few Lanczos steps."""

    first: float
    last: float  # The last that is wanted.
    cut: float  # One that is safely past it.
    low: float
    high: float


class Transform:
    """A itself. `end` is 1 for the largest values, -1 for the smallest and 0 for both."""

    name, degree = "lanczos", 1

    def __init__(self, matrix: Hermitian, end: int) -> None:
        self.matrix, self.end, self.cost = matrix, end, matrix.cost

    @property
    def is_identity(self) -> bool:
        return type(self) is Transform

    def product(self, block: np.ndarray) -> np.ndarray:
        return self.matrix.times(block)

    def outward(self, thetas: np.ndarray) -> np.ndarray:
        """The sign of the direction in which each θ would be more wanted."""
        return np.full(len(thetas), float(self.end)) if self.end else np.copysign(1, thetas)

    def extremity(self, thetas: np.ndarray) -> np.ndarray:
        return self.outward(thetas) * thetas

    def merit(self, values: np.ndarray) -> np.ndarray:
        """Of eigenvalues of A: the wanted ones have most."""
        return self.extremity(values)

    def values(self, thetas: np.ndarray) -> np.ndarray:
        return thetas

    def magnification(self, thetas: np.ndarray) -> np.ndarray:
        """A residual for A, over that of the same pair for f(A)."""
        return np.ones(len(thetas))

    def resolved(self, thetas: np.ndarray, noise: float) -> int:
        """How many of these, best first, one run can find."""
        return len(thetas)

    def purified(self, vectors: np.ndarray) -> np.ndarray | None:
        """Better vectors than Lanczos's own, if there are any. They need not be orthonormal."""
        return None

    def _limits(self, outline: Outline) -> tuple[float, float]:
        spare, (low, high) = _SPARE_WIDTH * (outline.high - outline.low), self.matrix.bounds
        return max(outline.low - spare, low), min(outline.high + spare, high)

    def sharpened(self, outline: Outline, floor: float) -> Transform | None:
        """A transform that should converge much sooner. `floor` is the rounding of a value."""
        (low, high), end, cut = self._limits(outline), self.end, outline.cut
        if not end and min(-low, high) < abs(cut):  # Only one end has wanted values.
            end = 1 if high > -low else -1
            cut = end * abs(cut)
        damped = {1: (low, cut), -1: (cut, high), 0: (-abs(cut), abs(cut))}[end]
        if damped[1] - damped[0] <= floor:
            return None
        better = Chebyshev(self.matrix, end, (low, high), damped, outline)
        if better.degree < _LEAST_GAIN * self.degree:
            return None
        if end and better.degree > _CHEAP_DEGREE and isinstance(self.matrix, Sparse):
            lu, products = factorisation.forecast(self.matrix), _USUAL_STEPS * self.matrix.width
            if lu.factoring < products * (better.cost - lu.solving) and memory.fits(lu.nbytes):
                return _beyond_the_end(self.matrix, end, outline, floor) or better
        return better


class Chebyshev(Transform):
    """The polynomial that stays within ±1 on the `damped` interval and grows fastest outside."""

    name = "chebyshev"

    def __init__(
        self,
        matrix: Hermitian,
        end: int,
        limits: tuple[float, float],
        damped: tuple[float, float],
        outline: Outline,
    ) -> None:
        super().__init__(matrix, end)
        self._centre, self._radius = (damped[0] + damped[1]) / 2, (damped[1] - damped[0]) / 2
        self._known_limits = limits
        degrees = [
            math.acosh(growth)
            / math.acosh(max(abs(value - self._centre) / self._radius, 1 + 1e-15))
            for growth, value in ((_GROWTH, outline.last), (_MOST_GROWTH, outline.first))
        ]
        self.degree = int(min(*degrees, _MOST_DEGREE)) | 1  # An odd one keeps the two ends apart.
        self.cost *= self.degree

    def product(self, block: np.ndarray) -> np.ndarray:
        return self.matrix.chebyshev(block, self.degree, self._centre, self._radius)

    def values(self, thetas: np.ndarray) -> np.ndarray:
        outward = self.outward(thetas)
        angles = np.arccosh(np.maximum(outward * thetas, 1)) / self.degree
        return self._centre + outward * self._radius * np.cosh(angles)

    def magnification(self, thetas: np.ndarray) -> np.ndarray:
        """What is left of a residual lies in the damped interval."""
        return self._radius / np.maximum(self.extremity(thetas) - 1, 1e-30)

    def _limits(self, outline: Outline) -> tuple[float, float]:
        return self._known_limits


class ShiftInvert(Transform):
    """(A - shift)⁻¹. `side` is the end of the spectrum that the shift lies beyond, or 0."""

    name = "shift-invert"

    def __init__(
        self, matrix: Hermitian, shift: float, factors: factorisation.Factors, side: int = 0
    ) -> None:
        super().__init__(matrix, -side)
        self._shift, self._side, (self._solve, self.cost) = shift, side, factors

    def product(self, block: np.ndarray) -> np.ndarray:
        self.matrix.passes += 1
        return self._solve(block)

    def merit(self, values: np.ndarray) -> np.ndarray:
        return -np.abs(values - self._shift)

    def values(self, thetas: np.ndarray) -> np.ndarray:
        return self._shift + 1 / np.copysign(np.maximum(np.abs(thetas), 1e-100), thetas)

    def magnification(self, thetas: np.ndarray) -> np.ndarray:
        """That of the purified vector."""
        return 1 / np.maximum(thetas * thetas, 1e-200)

    def resolved(self, thetas: np.ndarray, noise: float) -> int:
        """A value very near the shift hides the others behind its rounding, until it is locked."""
        sizes = np.abs(thetas)
        return max(int(np.count_nonzero(sizes >= min(1e9 * noise, sizes[0] / 100))), 1)

    def purified(self, vectors: np.ndarray) -> np.ndarray:
        return self.product(vectors)

    def sharpened(self, outline: Outline, floor: float) -> Transform | None:
        spread = abs(outline.first - outline.cut) + floor
        if not self._side or abs(self._shift - outline.first) < _LEAST_GAIN**2 * spread:
            return None
        assert isinstance(self.matrix, Sparse)
        return _beyond_the_end(self.matrix, self._side, outline, floor)


def _beyond_the_end(matrix: Sparse, end: int, outline: Outline, floor: float) -> Transform | None:
    """Shift as far past the best estimate as the wanted ones spread, which covers its error."""
    guess = end * outline.first + abs(outline.first - outline.cut)
    shift = end * (min(guess, end * matrix.bounds[end > 0]) + floor)
    factors = factorisation.definite_lu(matrix, shift)
    return factors and ShiftInvert(matrix, shift, factors, end)


def around(matrix: Hermitian, shift: float, floor: float) -> Transform | None:
    """For the values nearest to `shift`, or None if it makes the matrix exactly singular.

    `floor` is the rounding of a value as a share of the norm.
    """
    if (factors := factorisation.lu(matrix, shift)) is None:
        return None
    matrix.norm = max(matrix.norm, _largest_size(Transform(matrix, 0)))
    transform, floor = ShiftInvert(matrix, shift, factors), floor * matrix.norm
    if not _largest_size(transform) * floor < 10:
        # Solves would be all rounding. A move this small swaps only values that tie.
        factors = factorisation.lu(matrix, shift := shift - floor / 4)
        return factors and ShiftInvert(matrix, shift, factors)
    return transform


def _largest_size(transform: Transform) -> float:
    """From below, by a few steps of the power method."""
    vector, size = probes(transform.matrix.order, transform.matrix.dtype)[:, :1], 0.0
    for _ in range(3):
        vector = transform.product(vector / (size or 1))
        size = float(np.linalg.norm(vector))
    return size

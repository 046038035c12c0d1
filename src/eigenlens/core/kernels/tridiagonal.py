"""Leading eigenpairs of a symmetric tridiagonal matrix, with one pair in each SIMD lane.

Values come by bisection on Sturm sequences, and vectors by twisted factorisations (Parlett and
Dhillon, 1997). `bands` has the diagonal, and in its second row the entry left of each. The largest
entry is near 1.
"""

import math
from typing import Any

from eigenlens.core.kernels.compile import inner
from eigenlens.core.kernels.lanes import (
    LANES,
    any_above,
    count_sign_change,
    get,
    if_above,
    normaliser,
    put,
    root,
    size,
)
from eigenlens.core.kernels.runs import add_multiple, dot, rescale
from eigenlens.core.kernels.team import share, task_of
from eigenlens.core.kernels.vector import larger, multiply_add

_EPSILON = 2.0**-52
# Eigenvalues that are mere rounding are still told apart, since their vectors must differ. Four
# factors of this size do not underflow.
_TINY = _EPSILON**2
_ORTHOGONAL = 3e-14  # Overlaps that a bound holds under this are left alone.


@inner
def _count_below(bands: Any, shift: Any) -> Any:
    """Sign changes of the leading minors. Unlike their ratios, these need no division."""
    before = counts = shift * 0.0
    minor = before + 1.0
    for i in range(bands.shape[1]):
        coupling = max(bands[1, i] * bands[1, i], _TINY * _TINY)
        before, minor = minor, (shift * -1.0 + bands[0, i]) * minor - before * coupling
        counts = count_sign_change(counts, before, minor)
        if i % 4 == 3:
            unit = normaliser(larger(size(before), size(minor)))
            before, minor = before * unit, minor * unit
    return counts


@inner
def _bisect(bands: Any, ranks: Any) -> Any:
    """The eigenvalues that have `ranks` others below them."""
    low, high = ranks * 0.0 - 3.1, ranks * 0.0 + 3.0  # By Gershgorin's theorem.
    while any_above(high - low, size(high) * _EPSILON + _TINY):
        middle = (low + high) * 0.5
        below = _count_below(bands, middle)
        low, high = if_above(below, ranks, low, middle), if_above(below, ranks, middle, high)
    return (low + high) * 0.5


@inner
def _guarded(pivot: Any) -> Any:
    return if_above(size(pivot), _TINY * _TINY, pivot, _TINY * _TINY)


@inner
def _twist(bands: Any, value: Any, excess: Any, work: Any) -> None:
    """Put the unit eigenvectors in the first n slots of `work`, which has 2n.

    The values are `value` - `excess`. That is under their last bit, so it joins unrounded products.
    """
    n, zero = bands.shape[1], value * 0.0
    rest = excess
    for i in range(n - 1):  # The factorisation from the top. Slot i gets z[i] / z[i + 1].
        ratio = (zero - bands[1, i + 1]) / _guarded(rest + bands[0, i] - value)
        put(work, i, ratio)
        rest = multiply_add(ratio, zero + bands[1, i + 1], excess)
    rest, twist, least = excess, zero, zero + math.inf
    for i in range(n - 1, -1, -1):  # From the bottom. Slot n + i gets z[i] / z[i - 1].
        pivot = rest + bands[0, i] - value
        defect = size(pivot + get(work, i - 1) * bands[1, i] if i else pivot)
        twist, least = (
            if_above(least, defect, float(i), twist),
            if_above(least, defect, defect, least),
        )
        ratio = (zero - bands[1, i]) / _guarded(pivot)
        put(work, n + i, ratio)
        rest = multiply_add(ratio, zero + bands[1, i], excess)
    entry = squares = zero
    for i in range(n - 1, -1, -1):  # Where both pivots nearly cancel, the vector is largest.
        entry = if_above(twist, float(i), entry * get(work, i), 1.0)
        put(work, i, entry)
    for i in range(n):
        entry = if_above(float(i), twist, entry * get(work, n + i), get(work, i))
        put(work, i, entry)
        squares = squares + entry * entry
    unit = (zero + 1.0) / root(squares)
    for i in range(n):  # Products of the tails would be subnormal, which is slow.
        entry = get(work, i) * unit
        put(work, i, if_above(_TINY * _TINY, size(entry), 0.0, entry))


@inner
def _residual(bands: Any, value: Any, work: Any) -> Any:
    """Its norm, and by how much the value exceeds the Rayleigh quotient."""
    n, squares = bands.shape[1], value * 0.0
    excess = terms = squares
    for i in range(n):
        own = get(work, i) * (value * -1.0 + bands[0, i])
        before = get(work, max(i - 1, 0)) * bands[1, i]
        entry, terms = own + before, terms + own * own + before * before
        if i + 1 < n:
            entry = entry + get(work, i + 1) * bands[1, i + 1]
        squares, excess = squares + entry * entry, excess - entry * get(work, i)
    # Large terms can cancel to exactly zero, and so hide a residual the size of their rounding.
    return root(squares) + larger(size(value), root(terms)) * (_EPSILON / 2), excess


@task_of
def find_pairs(task: int, tasks: int, bands: Any, found: Any, vectors: Any, works: Any) -> None:
    """`found` gets the largest values in its first row, and their residuals in its second."""
    n, work = bands.shape[1], works[task]
    start, stop = share(found.shape[1], task, tasks, LANES)
    for first in range(start, stop, LANES):
        for lane in range(LANES):
            work[0, lane] = n - 1 - min(first + lane, stop - 1)
        value = _bisect(bands, get(work, 0))
        _twist(bands, value, value * 0.0, work)
        # A value's last bit counts over its vector's largest entry, which may be only 1/√n.
        _twist(bands, value, _residual(bands, value, work)[1], work)
        put(work, n, _residual(bands, value, work)[0])
        put(work, n + 1, value)
        for lane in range(min(LANES, stop - first)):
            found[0, first + lane], found[1, first + lane] = work[n + 1, lane], work[n, lane]
        for top in range(0, n, 64):
            for lane in range(min(LANES, stop - first)):
                for i in range(top, min(top + 64, n)):
                    vectors[first + lane, i] = work[i, lane]


@inner
def orthogonalise(found: Any, vectors: Any, n: int) -> bool:
    """Gram-Schmidt among close values. False where a cluster is too tight for this method."""
    apart = vectors.shape[1]
    for i in range(found.shape[1]):
        lost, residual = 0.0, found[1, i]
        for j in range(i):
            gap = found[0, j] - found[0, i]
            # Two vectors overlap by at most their residuals over their gap.
            if gap * _ORTHOGONAL <= residual + found[1, j]:
                overlap = dot(vectors, i * apart, vectors, j * apart, n)
                if abs(overlap) > _EPSILON * 4:
                    add_multiple(vectors, i * apart, -overlap, vectors, j * apart, n)
                    found[1, i] = math.hypot(found[1, i], overlap * (gap + found[1, j]))
                lost += overlap * overlap
        allowed = (8 + 2 * math.sqrt(n) * abs(found[0, i])) * _EPSILON
        # The first is Kahan's criterion for one sweep to be enough.
        if lost > 0.5 or not found[1, i] < allowed:
            return False
        if lost > _EPSILON:
            length = math.sqrt(dot(vectors, i * apart, vectors, i * apart, n))
            rescale(vectors, i * apart, 1 / length, n)
            found[1, i] /= length
    return True

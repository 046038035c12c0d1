"""Singular vectors on the operator's long side, from those on its short side."""

from functools import partial
from operator import add
from typing import Any

import numpy as np

from eigenlens.core.blocks import arithmetic, dense
from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.results import EPSILON, Cross, hermitian
from eigenlens.core.machine import devices
from eigenlens.core.solvers import orthogonal, passes, symmetric
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance
from eigenlens.core.solvers.protocol import Operator
from eigenlens.core.solvers.ritz import as_they_are
from eigenlens.core.sources.base import Pass, Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import AccuracyError

_SLIGHT = 1e-3  # Overlaps that one Cholesky QR removes.
_SAMPLED = 8  # Vectors. Overlaps grow as the values fall, so the last few show the worst.
_MOST_UNCHECKED = (
    1.5e-12  # Of an overlap. Correcting many long vectors would double the whole cost.
)
_BAND = 96  # Columns that are corrected at a time, so that a triangle costs half of a square.


def _as_source(vectors: devices.Array) -> Source:
    if hasattr(vectors, "dask"):
        from eigenlens.core.sources.cluster import ClusterSource

        return ClusterSource(vectors, MemorySource)
    return MemorySource(vectors)


def _random_tail(
    block: Block, adjustment: Adjustment, out: Any, *, first: int, size: float
) -> None:
    shape = block.shape[0], block.shape[1] - first
    tail = orthogonal.random_values([adjustment.first_row], shape, np.dtype(np.float64))
    devices.write(out, (slice(None), slice(None)), block)
    devices.write(out, (slice(None), slice(first, None)), tail * size)


def _overlaps(vectors: devices.Array, tolerance: Tolerance, compiled: bool) -> np.ndarray:
    """The columns' inner products."""
    cross = Cross.SINGLE if tolerance.single else Cross.EXACT
    function = partial(arithmetic.sums, cross=cross, compiled=compiled, total_rows=0)
    width = vectors.shape[1]
    work = Pass(
        function, Adjustment(), "checking", width * width, 1 + width / 32, compiled=compiled
    )
    sums = _as_source(vectors).reduce(work, add)
    overlaps = hermitian(sums.gram)
    np.fill_diagonal(overlaps, sums.squares)  # These are float64 in any case.
    return overlaps


def _is_well_conditioned(operator: Operator, spectrum: Spectrum, tolerance: Tolerance) -> bool:
    """Whether the rounding of blocked float64 sums is too small to make the vectors overlap."""
    condition = (spectrum.values.item(0) / spectrum.values.item(-1)) ** 2
    is_blocked = spectrum.solver in ("gram", "krylov") and operator.storage.compiled
    rounding = 1e-7 * condition**0.5 if tolerance.single else 16 * EPSILON * condition
    return is_blocked and not operator.storage.sparse and rounding <= tolerance.overlap


def _seem_orthogonal(cells: devices.Array, tolerance: Tolerance, compiled: bool) -> bool:
    """Whether the last vectors overlap with none, with a margin for the others."""
    count = cells.shape[1]
    if not isinstance(cells, np.ndarray) or count <= 4 * _SAMPLED or tolerance.single:
        return False
    loss = dense.adjoint_product(cells, cells[:, -_SAMPLED:], compiled)
    loss -= np.eye(count, _SAMPLED, _SAMPLED - count)
    # An eighth of what rounding can do to one inner product of this length.
    allowed = min(max(len(cells) * EPSILON / 8, tolerance.overlap), _MOST_UNCHECKED)
    return bool(1.3 * np.abs(loss).max() <= allowed)


def _first_overlapping(overlaps: np.ndarray, tolerance: Tolerance) -> tuple[int, float]:
    """Subtract the identity. Returns the first column that overlaps earlier ones, and the worst."""
    np.fill_diagonal(overlaps, overlaps.diagonal() - 1)
    worst = np.abs(np.tril(overlaps)).max(axis=1)
    return int(np.append(worst > tolerance.overlap, True).argmax()), worst.max()


def _multiplied(cells: devices.Array, fix: np.ndarray, dtype: np.dtype, compiled: bool) -> Any:
    """The columns, with as many of the last as `fix` has replaced by their product with it."""
    width, count = fix.shape
    fix, first = fix.astype(dtype), width - count
    if not isinstance(cells, np.ndarray):
        whole = np.hstack([np.eye(width, first, dtype=dtype), fix])
        function = partial(passes.scores, factors=(whole, np.zeros(width), compiled))
        return _as_source(cells).map(
            Pass(function, Adjustment(), "orthogonalising"), width, devices.host_dtype(cells)
        )
    stop = count
    while (
        stop
    ):  # In place, from the right: a column needs none that come after its triangle's edge.
        start = max(stop - _BAND, 0)
        while start and fix[first + start :, :start].any():
            start = max(start - _BAND, 0)
        band, out = fix[: first + stop, start:stop], cells[:, first + start : first + stop]
        arithmetic.products(
            cells[:, : first + stop], Adjustment(), band, np.zeros(stop - start), compiled, out
        )
        stop = start
    return cells


def long_vectors(
    operator: Operator, spectrum: Spectrum, tolerance: Tolerance, dtype: np.dtype
) -> devices.Array:
    """Orthonormal columns u with M·v = s·u, as `dtype` and in the source's kind of array."""
    if spectrum.long_vectors is not None:
        return spectrum.long_vectors.astype(dtype, copy=False)
    values, compiled = spectrum.values, operator.storage.compiled
    # Below the floor M·v is rounding noise, and any direction orthogonal to the rest will do.
    real = int(np.count_nonzero(values > 2 * tolerance.floor * values[0]))
    sizes = np.concatenate([values[:real], np.full(len(values) - real, np.inf)])
    # float32 sums err by about 1e-8 of the largest value, and the promise allows 1e-5.
    single = tolerance.single and bool(values[-1] > 1e-3 * values[0]) and operator.fits_single
    vectors = operator.times(spectrum.vectors / sizes, dtype, single)
    if real < len(values):
        fill = partial(_random_tail, first=real, size=(12 / operator.long) ** 0.5)
        vectors = _as_source(vectors).map(Pass(fill, Adjustment(), ""), len(values), dtype)
    elif _is_well_conditioned(operator, spectrum, tolerance) or (
        spectrum.solver == "gram" and _seem_orthogonal(vectors, tolerance, compiled)
    ):
        return vectors
    for _ in range(4):
        loss = _overlaps(vectors, tolerance, compiled)
        first, worst = _first_overlapping(loss, tolerance)
        if first == len(values):
            return vectors
        # Each column gives way to those before it, whose larger values make them the more exact.
        if worst < _SLIGHT:
            fix = orthogonal.cholesky_inverse(loss, first, tolerance.overlap / 4)
            return _multiplied(vectors, fix, dtype, compiled)
        # Random columns may be nearly dependent.
        np.fill_diagonal(loss, loss.diagonal() + (1e-5 if tolerance.single else 1e-10))
        vectors = _multiplied(
            vectors, orthogonal.cholesky_inverse(loss, first), operator.dtype, compiled
        )
    raise AccuracyError("the singular vectors could not be made orthonormal; ask for fewer with k")


def measured(
    operator: Operator, rough: Spectrum, count: int, tolerance: Tolerance
) -> Spectrum | None:
    """Repair a whole spectrum from its long vectors' overlaps, where those are wanted anyway."""
    values, largest, compiled = (
        rough.values[:count].copy(),
        rough.values[0],
        operator.storage.compiled,
    )
    if not (
        operator.storage.in_memory and operator.wants_long_vectors and count == operator.full_rank
    ):
        return None
    if tolerance.single or values[-1] < 1e-6 * largest:  # The vectors would be far from orthogonal.
        return None
    vectors = operator.centred(rough.vectors[:, :count]).copy()
    if count < operator.short:
        vectors = orthogonal.cholesky_qr(vectors, compiled)
    long = operator.times(vectors / values, operator.dtype)
    overlaps, turn = _overlaps(long, tolerance, compiled), np.zeros((0, 0))
    # Turning vectors that overlap this much would magnify rounding.
    if (
        not isinstance(long, np.ndarray)
        or dense.squared_norm(np.abs(overlaps - np.eye(count))) > 0.25
    ):
        return None

    def judged() -> tuple[symmetric.Eigenpairs, np.ndarray, np.ndarray, np.ndarray]:
        return as_they_are(overlaps * values * values[:, None], operator.long, tolerance, largest)

    pairs, errors, _, kept = judged()
    if not kept.all():  # Turn the small values' vectors among themselves.
        tail = slice(np.count_nonzero(values > 8 * pairs.values[kept.argmin()]), None)
        inner = symmetric.eigenpairs(
            overlaps[tail, tail] * values[tail] * values[tail, None], compiled
        )
        turn = values[tail, None] * inner.vectors / inner.values
        vectors[:, tail] = dense.product(vectors[:, tail], inner.vectors, compiled)
        values[tail], overlaps[:, tail] = (
            inner.values,
            dense.product(overlaps[:, tail], turn, compiled),
        )
        overlaps[tail] = dense.adjoint_product(turn, overlaps[tail], compiled)
        pairs, errors, _, kept = judged()
    order = np.argsort(-overlaps.diagonal().real * values * values, kind="stable")
    first, worst = _first_overlapping(overlaps, tolerance)
    if not (kept.all() and worst < _SLIGHT):
        return None
    fix = orthogonal.cholesky_inverse(
        overlaps, min(first, count - len(turn), count - 1), tolerance.overlap / 4
    )
    fix[count - len(turn) :] = dense.product(turn, fix[count - len(turn) :], compiled)
    left = _multiplied(long, fix, operator.dtype, compiled)
    if (moved := np.flatnonzero(order != np.arange(count))).size:
        vectors[:, moved], left[:, moved] = vectors[:, order[moved]], left[:, order[moved]]
    return Spectrum(pairs.values, vectors, errors, f"{rough.solver}, refined", left)

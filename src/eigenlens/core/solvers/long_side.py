"""Singular vectors on the operator's long side, from those on its short side."""

from functools import partial
from typing import Any

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, pieces, working_dtype
from eigenlens.core.blocks.kinds import Block, on_device
from eigenlens.core.blocks.portable import piece_rows
from eigenlens.core.blocks.results import Cross
from eigenlens.core.machine.devices import beside, empty_beside, host_dtype, namespace
from eigenlens.core.solvers import passes, small
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance
from eigenlens.core.solvers.operator import Operator
from eigenlens.core.solvers.ritz import as_they_are
from eigenlens.core.sources.base import Pass, Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import AccuracyError
from eigenlens.tables.opening import open_source

_WIDEST_COMPILED_GRAM = 1000
_LANES = 8
_SLIGHT = 1e-3  # Overlaps that one straightening removes.


def _random_tail(block: Block, adjustment: Adjustment, tail: Any, *, size: float) -> None:
    fill = small.random_columns([adjustment.first_row], tail.shape, np.dtype(np.float64)) * size
    tail[...] = namespace(tail).astype(beside(fill, tail), tail.dtype)


def _with_tail(
    block: Block, adjustment: Adjustment, out: Any, *, first: int, make: Any, added: bool
) -> None:
    width = block.shape[1]
    for span, piece, own in pieces(block, adjustment, piece_rows(block, max(2 * width, 512))):
        tail = empty_beside((piece.shape[0], width - first), host_dtype(out), out)
        make(piece, own, tail)
        if added:
            tail += piece[:, first:]
        out[span, :first] = piece[:, :first]
        out[span, first:] = tail


def _rewritten(source: Source, first: int, make: Any, added: bool = False) -> Any:
    """With columns from `first` on replaced, or `added` to; in place if the rows are in memory."""
    function = partial(_with_tail, first=first, make=make, added=added)
    work = Pass(function, Adjustment(), "orthogonalising", effort=1 + source.width / 32)
    if not isinstance(source, MemorySource):
        return source.map(work, source.width, source.dtype)
    source.fill(work, source.block)
    return source.block


def _gram(source: Source) -> np.ndarray:
    operator = Operator(source)
    gram = operator.gram(Cross.EXACT, source.compiled and source.width <= _WIDEST_COMPILED_GRAM)
    return np.divide(gram.matrix, operator.columns.gain**2, out=gram.matrix)


def _overlaps(source: Source) -> np.ndarray:
    """The columns' inner products. Very short rows are laid side by side, to fill a register."""
    cells, width = getattr(source, "block", None), source.width
    fold = _LANES // width
    if not (fold > 1 and isinstance(cells, np.ndarray) and len(cells) > 4096):
        return _gram(source)
    folded, rest = np.split(cells, [len(cells) // fold * fold])
    gram = _gram(MemorySource(folded.reshape(-1, fold * width)))
    return np.einsum("aiaj->ij", gram.reshape(fold, width, fold, width)) + rest.conj().T @ rest


def _crooked(overlaps: np.ndarray, tolerance: Tolerance) -> tuple[int, float]:
    """Subtract the identity. Returns the first column that leans on earlier ones, and the worst."""
    overlaps.flat[:: len(overlaps) + 1] -= 1
    worst = np.array([np.abs(row[: index + 1]).max() for index, row in enumerate(overlaps)])
    leaning = np.append(worst > (1e-6 if tolerance.single else 4e-14), True)
    return int(leaning.argmax()), worst.max()


def _multiplied(source: Source, fix: np.ndarray, dtype: np.dtype) -> Any:
    """The columns, with as many of the last as `fix` has replaced by their product with it."""
    first, offsets = source.width - fix.shape[1], np.zeros(fix.shape[1])
    change = fix - np.eye(len(fix), fix.shape[1], -first)
    if np.linalg.norm(change) < 1e-8:  # float32 has all the digits that so small a change needs.
        factors = change.astype(working_dtype(dtype, single=True)), offsets, source.compiled
        return _rewritten(source, first, partial(passes.scores, factors=factors), added=True)
    factors = fix.astype(dtype), offsets, source.compiled
    return _rewritten(source, first, partial(passes.scores, factors=factors))


def long_vectors(
    operator: Operator, spectrum: Spectrum, tolerance: Tolerance, dtype: np.dtype
) -> Any:
    """Orthonormal columns u with M·v = s·u, as `dtype` and in the source's kind of array."""
    if spectrum.long_vectors is not None:
        return spectrum.long_vectors.astype(dtype, copy=False)
    values = spectrum.values
    # Below the floor M·v is rounding noise, and any direction orthogonal to the rest will do.
    real = int(np.count_nonzero(values > 2 * tolerance.floor * values[0]))
    weights = spectrum.vectors / np.concatenate(
        [values[:real], np.full(len(values) - real, np.inf)]
    )
    single = tolerance.single and bool(values[-1] > 0.01 * values[0]) and operator.fits_single
    vectors = operator.times(weights, dtype, single)
    if real < len(values):
        fill = partial(_random_tail, size=(12 / operator.long) ** 0.5)
        vectors = _rewritten(open_source(vectors), real, fill)
    for _ in range(4):
        source = open_source(vectors)
        defect = _overlaps(source)
        first, worst = _crooked(defect, tolerance)
        if first == len(values):
            return vectors
        # Each column gives way to those before it, whose larger values make them the more exact.
        if worst < _SLIGHT:
            return _multiplied(source, small.straightening(defect, first), dtype)
        defect.flat[:: len(values) + 1] += 1e-10  # Random columns may be nearly dependent.
        vectors = _multiplied(source, small.straightening(defect, first), operator.dtype)
    raise AccuracyError("the singular vectors could not be made orthonormal; ask for fewer with k")


def measured(
    operator: Operator, rough: Spectrum, count: int, tolerance: Tolerance
) -> Spectrum | None:
    """Repair a whole spectrum from its long vectors' overlaps, where those are wanted anyway."""
    source, values, largest = operator.source, rough.values[:count].copy(), rough.values[0]
    on_host = isinstance(source, MemorySource) and not on_device(source.block)
    if not (on_host and operator.wants_long_vectors and count == operator.full_rank):
        return None
    if tolerance.single or values[-1] < 1e-6 * largest:  # The vectors would be far from orthogonal.
        return None
    vectors = operator.centred(rough.vectors[:, :count]).copy()
    if count < operator.short:
        vectors = small.orthonormalise(vectors)
    long = open_source(operator.times(vectors / values, operator.dtype))
    overlaps, turn = _overlaps(long), np.zeros((0, 0))
    if np.linalg.norm(overlaps - np.eye(count)) > 0.5:  # Turning them would magnify rounding.
        return None

    def judged() -> tuple[small.Eigenpairs, np.ndarray, np.ndarray, np.ndarray]:
        return as_they_are(overlaps * values * values[:, None], operator.long, tolerance, largest)

    pairs, errors, _, kept = judged()
    if not kept.all():  # Turn the small values' vectors among themselves.
        tail = slice(np.count_nonzero(values > 8 * pairs.values[kept.argmin()]), None)
        inner = small.eigenpairs(overlaps[tail, tail] * values[tail] * values[tail, None])
        turn = values[tail, None] * inner.vectors / inner.values
        vectors[:, tail], values[tail] = vectors[:, tail] @ inner.vectors, inner.values
        overlaps[:, tail] = overlaps[:, tail] @ turn
        overlaps[tail] = turn.conj().T @ overlaps[tail]
        pairs, errors, _, kept = judged()
    order = np.argsort(-overlaps.diagonal().real * values * values, kind="stable")
    first, worst = _crooked(overlaps, tolerance)
    if not (kept.all() and worst < _SLIGHT):
        return None
    fix = small.straightening(overlaps, min(first, count - len(turn), count - 1))
    fix[count - len(turn) :] = turn @ fix[count - len(turn) :]
    left = _multiplied(long, fix, operator.dtype)
    if (moved := np.flatnonzero(order != np.arange(count))).size:
        vectors[:, moved], left[:, moved] = vectors[:, order[moved]], left[:, order[moved]]
    return Spectrum(pairs.values, vectors, errors, f"{rough.solver}, refined", left)

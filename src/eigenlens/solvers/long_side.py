"""Singular vectors on the operator's long side, from those on its short side."""

from functools import partial
from typing import Any

import numpy as np

from eigenlens.blocks.adjustment import Adjustment
from eigenlens.blocks.kinds import Block, beside, empty_beside, host_dtype, namespace
from eigenlens.blocks.results import Cross
from eigenlens.errors import AccuracyError
from eigenlens.solvers import passes, small
from eigenlens.solvers.accuracy import Promise, Spectrum
from eigenlens.solvers.operator import Operator
from eigenlens.sources.base import Pass, Source
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.opening import open_source

_WIDEST_COMPILED_GRAM = 1000


def _random_tail(block: Block, adjustment: Adjustment, tail: Any, *, size: float) -> None:
    fill = small.random_columns([adjustment.first_row], tail.shape, np.dtype(np.float64)) * size
    tail[...] = namespace(tail).astype(beside(fill, tail), tail.dtype)


def _with_tail(block: Block, adjustment: Adjustment, out: Any, *, first: int, make: Any) -> None:
    tail = empty_beside((block.shape[0], block.shape[1] - first), host_dtype(out), out)
    make(block, adjustment, tail)
    out[:, :first] = block[:, :first]
    out[:, first:] = tail


def _rewritten(source: Source, first: int, make: Any) -> Any:
    """With new columns from `first` on, made row by row; in place where the rows are in memory."""
    work = Pass(partial(_with_tail, first=first, make=make), Adjustment(), "orthogonalising")
    work = work._replace(most_rows=max(2**20 // source.width, 2048))
    if not isinstance(source, MemorySource):
        return source.map(work, source.width, source.dtype)
    source.fill(work, source.block)
    return source.block


def _overlaps(source: Source) -> np.ndarray:
    operator = Operator(source)
    gram = operator.gram(Cross.EXACT, source.compiled and source.width <= _WIDEST_COMPILED_GRAM)
    return np.divide(gram.matrix, operator.columns.gain**2, out=gram.matrix)


def long_vectors(operator: Operator, spectrum: Spectrum, promise: Promise, dtype: np.dtype) -> Any:
    """Orthonormal columns u with M·v = s·u, as `dtype` and in the source's kind of array."""
    if spectrum.long_vectors is not None:
        return spectrum.long_vectors.astype(dtype, copy=False)
    values = spectrum.values
    # Below the floor M·v is rounding noise, and any direction orthogonal to the rest will do.
    real = int(np.count_nonzero(values > 2 * promise.floor * values[0]))
    weights = spectrum.vectors / np.concatenate(
        [values[:real], np.full(len(values) - real, np.inf)]
    )
    single = promise.single and bool(values[-1] > 0.01 * values[0]) and operator.fits_single
    vectors = operator.times(weights, dtype, single)
    tolerance = 1e-6 if promise.single else 4e-14
    if real < len(values):
        fill = partial(_random_tail, size=(12 / operator.long) ** 0.5)
        vectors = _rewritten(open_source(vectors), real, fill)
    for _ in range(4):
        source = open_source(vectors)
        defect = _overlaps(source)
        defect.flat[:: len(values) + 1] -= 1
        # Of each column, against those before it.
        worst = np.array([np.abs(row[: index + 1]).max() for index, row in enumerate(defect)])
        first = int(np.argmax(worst > tolerance))
        if not worst[first] > tolerance:
            return vectors
        # Each column gives way to those before it, whose larger values make them the more exact.
        slight = worst.max() < 1e-3
        if not slight:  # Keeps the factorisation alive when random columns are nearly dependent.
            defect.flat[:: len(values) + 1] += 1e-10
        fix = small.straightening(defect, first).astype(dtype if slight else operator.dtype)
        factors = (fix, np.zeros(fix.shape[1]), source.compiled)
        vectors = _rewritten(source, first, partial(passes.scores, factors=factors))
        if slight:
            return vectors
    raise AccuracyError("the singular vectors could not be made orthonormal; ask for fewer with k")

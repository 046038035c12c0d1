"""Singular vectors on the operator's long side, from those on its short side."""

from functools import partial
from typing import Any

import numpy as np

from eigenlens.blocks.adjustment import Adjustment, working_dtype
from eigenlens.blocks.kinds import Block, beside, namespace
from eigenlens.blocks.results import Cross
from eigenlens.errors import AccuracyError
from eigenlens.solvers import passes, small
from eigenlens.solvers.accuracy import Promise, Spectrum
from eigenlens.solvers.operator import Operator
from eigenlens.sources.base import Pass, Source
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.opening import open_source

_WIDEST_COMPILED_GRAM = 1000


def _with_random_columns(
    block: Block, adjustment: Adjustment, out: Any, *, first: int, size: float
) -> None:
    shape = (block.shape[0], block.shape[1] - first)
    fill = small.random_columns([adjustment.first_row], shape, np.dtype(np.float64)) * size
    out[:, :first] = block[:, :first]
    out[:, first:] = namespace(out).astype(beside(fill, out), out.dtype)


def _rewritten(source: Source, function: Any) -> Any:
    """Apply a row-by-row function, in place where the rows are in memory."""
    work = Pass(function, Adjustment(), "orthogonalising")
    if not isinstance(source, MemorySource):
        return source.map(work, source.width, source.dtype)
    source.fill(work, source.block)
    return source.block


def _overlaps(source: Source) -> np.ndarray:
    operator = Operator(source)
    gram = operator.gram(Cross.EXACT, source.compiled and source.width <= _WIDEST_COMPILED_GRAM)
    return gram.matrix / operator.columns.gain**2


def long_vectors(operator: Operator, spectrum: Spectrum, promise: Promise, dtype: np.dtype) -> Any:
    """Orthonormal columns u with M·v = s·u, as `dtype` and in the source's kind of array."""
    if spectrum.long_vectors is not None:
        return spectrum.long_vectors.astype(dtype, copy=False)
    values = spectrum.values
    # Below the floor M·v is rounding noise, and any direction orthogonal to the rest will do.
    real = int(np.count_nonzero(values > 2 * promise.floor * values[0]))
    weights = np.zeros_like(spectrum.vectors)
    weights[:, :real] = spectrum.vectors[:, :real] / values[:real]
    narrow = dtype == working_dtype(dtype, single=True)
    single = narrow and values[-1] > 0.01 * values[0] and operator.fits_single
    vectors = operator.times(weights, dtype, single)
    if real < len(values):
        fill = partial(_with_random_columns, first=real, size=(12 / operator.long) ** 0.5)
        vectors = _rewritten(open_source(vectors), fill)
    for _ in range(4):
        source = open_source(vectors)
        overlaps = _overlaps(source)
        identity = np.eye(len(values))
        defect = np.abs(overlaps - identity).max()
        if defect <= (1e-6 if narrow else 2e-14):
            return vectors
        # Each column gives way to those before it, whose larger values make them the more exact.
        # The shift keeps the factorisation alive when random columns are nearly dependent.
        fix = small.inverse_root(overlaps + (1e-10 * identity if defect > 1e-3 else 0))
        fix = fix.astype(dtype if defect < 1e-3 else operator.dtype)
        factors = (fix, np.zeros(len(fix)), source.compiled)
        vectors = _rewritten(source, partial(passes.scores, factors=factors))
        if defect < 1e-3:
            return vectors
    raise AccuracyError("the singular vectors could not be made orthonormal; ask for fewer with k")

"""The centred, scaled and weighted matrix, as the few products that solvers need."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, adjusted, working_dtype
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.blocks.moments import Moments, merge, summarise
from eigenlens.core.blocks.results import Cross, hermitian
from eigenlens.core.machine import threads
from eigenlens.core.machine.devices import to_host
from eigenlens.core.solvers import passes
from eigenlens.core.solvers.standardise import Scaling, Standardisation, standardise
from eigenlens.core.sources.base import Pass, Source
from eigenlens.core.sources.in_memory import MemorySource

_KEPT_SCORES = 1 << 20  # Cells of a block's scores that are held at a time.


class Weights(NamedTuple):
    counts: np.ndarray | None  # Of each row. None is one each.
    divisor: float  # Of a sum of squares, to make it a variance.
    positive: int  # How many rows count at all.


class Gram(NamedTuple):
    """MᴴM, with what bounds its error."""

    matrix: np.ndarray
    norms: np.ndarray  # Entry (i, j) is off by at most about rounding·norms[i]·norms[j].
    rounding: float
    grid: np.ndarray | None  # The steps to which cells were rounded first, if they were.


class _View(NamedTuple):
    """M = (adjusted rows of `source` - row_factor·offsetᵀ) · diag(factor) · (I - null·nullᵀ)."""

    source: Source
    adjustment: Adjustment
    offset: np.ndarray | None
    factor: np.ndarray
    null: np.ndarray | None = None


class Operator:
    """The matrix M: the adjusted data, or its transpose where that is the taller.

    Solvers work on the short side of M. Its norm is near 1; `columns.gain` restores the units.
    """

    def __init__(
        self,
        source: Source,
        *,
        center: bool = False,
        scale: Scaling = False,
        weights: Weights | None = None,
        wants_left: bool = False,
    ) -> None:
        self.center, self.scale, self.weights, self.passes = center, scale, weights, 0
        self.dtype, self._given = working_dtype(source.dtype), source
        self._roots = None if weights is None or weights.counts is None else np.sqrt(weights.counts)
        self.is_weighted = self._roots is not None
        rows, width = source.estimated_rows, source.width
        self.transposed = width > rows and source.transposable
        self.wants_long_vectors = wants_left or self.transposed
        self.long, self.short = (width, rows) if self.transposed else (rows, width)
        # Means and scales are surveyed by rows; a matrix that needs neither can be turned at once.
        self._flips_late = self.transposed and (center or scale or weights is not None)
        self.source = source.transposed() if self.transposed and not self._flips_late else source
        self._columns: Standardisation | None = None
        self._view: _View | None = None

    @property
    def columns(self) -> Standardisation:
        """Known after the first pass, which this makes if there has been none."""
        if self._columns is None:
            self._survey(Cross.NONE, self.source.compiled)
        assert self._columns is not None
        return self._columns

    def calm_blas(self) -> AbstractContextManager[None]:
        """Where the passes take most of the time, BLAS threads between them only hinder them."""
        return threads.serial_blas(self.short <= 1000 and self.long >= max(8 * self.short, 4000))

    def divisor(self, rows: int) -> float:
        return rows - 1.0 if self.weights is None else self.weights.divisor

    def _pass(self, function: Any, adjustment: Adjustment, width: int, count: int) -> Pass:
        """A pass that multiplies each of `width` columns with `count` others."""
        self.passes += 1
        return Pass(function, adjustment, f"pass {self.passes}", width * count, 1 + count / 32)

    def _moments(
        self, source: Source, adjustment: Adjustment, center: bool, cross: Cross, compiled: bool
    ) -> Moments:
        function = partial(
            summarise,
            center=center,
            each_column=bool(self.scale) and source is self.source,
            cross=cross,
            compiled=compiled,
            total_rows=self.long,
        )
        count = 8 if cross is Cross.NONE else source.width
        try:
            return source.reduce(self._pass(function, adjustment, source.width, count), merge)
        except BadCellError as error:
            if source is self._given:
                raise error.named(source.columns) from None
            self._moments(
                self._given, Adjustment(), False, Cross.NONE, compiled
            )  # Names the first.
            raise

    def _survey(self, cross: Cross, compiled: bool) -> Moments:
        adjustment = Adjustment(row_factor=self._roots)
        moments = self._moments(self.source, adjustment, self.center, cross, compiled)
        if self._columns is None:
            self._columns = standardise(moments, self.scale, self.divisor(moments.rows))
        return moments

    @property
    def view(self) -> _View:
        if self._view is None:
            self._view = self._make_view()
        return self._view

    def _make_view(self) -> _View:
        source, columns, roots = self.source, self.columns, self._roots
        shift = offset = None
        if self.center:
            shift, offset = columns.centre.split(
                columns.spread, columns.factor, source.dtype, source.sparse
            )
            if shift is not None and source.sparse and source.in_memory:
                source, shift = source.absorb(shift), None
        if not self._flips_late:
            return _View(source, Adjustment(shift, row_factor=roots), offset, columns.factor)
        roots = np.ones(self.short) if roots is None else roots
        # Constant columns must come out as exact zeros, whatever is left of their means.
        row_factor = columns.factor if self.scale or not columns.factor.all() else None
        adjustment = Adjustment(row_shift=shift, row_factor=row_factor)
        factor = roots * (columns.gain if row_factor is None else 1)
        # On the short side, centring is the projection that removes the weights' direction.
        null = roots / np.linalg.norm(roots) if self.center else None
        return _View(source.transposed(), adjustment, None, factor, null)

    def centred(self, vectors: np.ndarray) -> np.ndarray:
        """Short vectors less their part along the direction that centring removes, if any."""
        null = self.view.null
        return vectors if null is None else vectors - np.outer(null, null @ vectors)

    @property
    def full_rank(self) -> int:
        return self.short - (self.transposed and self.center)

    def gram(self, cross: Cross, compiled: bool) -> Gram:
        if self._flips_late:
            view = self.view
            moments = self._moments(view.source, view.adjustment, False, cross, compiled)
            factor = view.factor
        else:
            moments = self._survey(cross, compiled)
            factor = self.columns.factor
        if moments.exponents is not None:
            factor = np.ldexp(factor, moments.exponents)
        matrix, raw = moments.gram(), moments.raw
        if factor.min() == factor.max():
            matrix *= factor[0] ** 2
        else:
            matrix *= factor
            matrix *= factor[:, None]
        norms, grid = np.sqrt(raw.squares) * factor, None if raw.grid is None else raw.grid * factor
        if self._flips_late and (null := self.view.null) is not None:
            matrix = self.centred(self.centred(matrix).conj().T)
            norms = np.hypot(norms, null * np.linalg.norm(null * norms))  # Centring mixes them.
        return Gram(matrix, norms, raw.rounding, grid)

    def _factors(self, vectors: np.ndarray, single: bool) -> passes.Factors:
        view = self.view
        vectors = self.centred(vectors) * view.factor[:, None]
        offsets = np.zeros(vectors.shape[1]) if view.offset is None else view.offset @ vectors
        dtype = working_dtype(self.dtype, single)
        return vectors.astype(dtype, copy=False), offsets, view.source.compiled

    def _normal(self, vectors: np.ndarray, single: bool, back: bool, inner: bool) -> passes.Pair:
        view, count = self.view, vectors.shape[1]
        function = partial(
            passes.normal, factors=self._factors(vectors, single), back=back, inner=inner
        )
        work = self._pass(function, view.adjustment, self.short, count)
        if inner:
            work = work._replace(most_rows=max(_KEPT_SCORES // count, 4 * self.short))
        product, gram = view.source.reduce(work, passes.add_pairs)
        if product is not None:
            # One vector a row makes NumPy's loops long, and is how Lanczos keeps them.
            rows, total = np.ascontiguousarray(product[:-1].T), product[-1]
            if view.offset is not None:
                rows -= np.outer(total, view.offset.conj())
            rows *= view.factor
            product = self.centred(rows.T)
        return product, None if gram is None else hermitian(gram)

    def normal(self, vectors: np.ndarray, single: bool = False) -> np.ndarray:
        """Mᴴ(M·vectors) in one pass. With `single`, the products are float32."""
        product, _ = self._normal(vectors, single, back=True, inner=False)
        assert product is not None
        return product

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """With B = M·vectors: MᴴB, unless the vectors span everything, and BᴴB."""
        product, gram = self._normal(vectors, False, back=vectors.shape[1] < self.short, inner=True)
        assert gram is not None
        return product, gram

    def times(self, vectors: np.ndarray, dtype: np.dtype, single: bool = False) -> Any:
        """M·vectors as `dtype`, in the source's kind of array."""
        view = self.view
        function = partial(passes.scores, factors=self._factors(vectors, single))
        work = self._pass(function, view.adjustment, *vectors.shape)
        return view.source.map(work, vectors.shape[1], dtype)

    @property
    def fits_single(self) -> bool:
        """Whether float32 products of these cells can neither overflow nor underflow."""
        norms = self.columns.norms
        smallest = norms[norms > 0].min(initial=1.0) if self.scale else norms.max()
        return bool(smallest > 1e-20 and norms.max() < 1e20)

    def dense(self) -> np.ndarray:
        """M itself, for a source that is in memory."""
        source, columns = self.source, self.columns
        assert isinstance(source, MemorySource)
        block, shift = source.block, columns.centre.high if self.center else None
        # In LAPACK's column order, which also makes these loops long when the rows are short.
        order: Any = "C" if self._flips_late else "F"
        if shift is not None and isinstance(block, np.ndarray) and block.dtype is self.dtype:
            matrix = np.subtract(block, shift, order=order)
        else:
            cells = adjusted(block, Adjustment(shift), self.dtype)
            matrix = np.array(to_host(cells), order=order)
        if self.center:
            matrix -= columns.centre.low
        matrix *= columns.factor
        if self._roots is not None:
            matrix *= self._roots[:, None]
        self.passes += 1
        return matrix.T if self._flips_late else matrix

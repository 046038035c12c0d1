"""The centred, scaled and weighted matrix, as the few products that solvers need."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks import arithmetic, dense
from eigenlens.core.blocks.adjustment import Adjustment, adjusted, working_dtype
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.blocks.moments import Moments, merge, summarise
from eigenlens.core.blocks.results import Cross, add, hermitian
from eigenlens.core.machine.devices import to_host
from eigenlens.core.solvers import passes
from eigenlens.core.solvers.protocol import Gram, Storage
from eigenlens.core.solvers.standardise import Scaling, Standardisation, standardise
from eigenlens.core.sources.base import Pass, Source
from eigenlens.core.sources.in_memory import MemorySource

_KEPT_SCORES = 1 << 20  # Cells of a block's scores that are held at a time.


class Weights(NamedTuple):
    counts: np.ndarray | None  # Of each row. None is one each.
    divisor: float  # Of a sum of squares, to make it a variance.
    positive: int  # How many rows count at all.


class _View(NamedTuple):
    """M = (adjusted rows of `source` - row_factor·offsetᵀ) · diag(factor) · (I - null·nullᵀ)."""

    source: Source
    adjustment: Adjustment
    offset: np.ndarray | None
    factor: np.ndarray
    null: np.ndarray | None = None


class DataOperator:
    """The matrix M: the adjusted data, or its transpose where that is the taller.

    It follows `protocol.Operator`. Its norm is near 1; `columns.gain` restores the units.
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
        self._compiled, size = source.compiled, source.dtype.itemsize
        whole_bytes = size == 1 and weights is None and not (scale and self.transposed)
        self.storage = Storage(
            source.stored, size, source.sparse, whole_bytes, source.in_memory, self._compiled
        )
        self._columns: Standardisation | None = None
        self._view: _View | None = None

    @property
    def columns(self) -> Standardisation:
        """Known after the first pass, which this makes if there has been none."""
        if self._columns is None:
            self._survey(Cross.NONE)
        assert self._columns is not None
        return self._columns

    @property
    def total(self) -> float:
        return self.columns.total

    def divisor(self, rows: int) -> float:
        return rows - 1.0 if self.weights is None else self.weights.divisor

    def _pass(self, function: Any, adjustment: Adjustment, width: int, count: int) -> Pass:
        """A pass that multiplies each of `width` columns with `count` others."""
        self.passes += 1
        label, effort = f"pass {self.passes}", 1 + count / 32
        return Pass(function, adjustment, label, width * count, effort, compiled=self._compiled)

    def _moments(
        self, source: Source, adjustment: Adjustment, center: bool, cross: Cross
    ) -> Moments:
        function = partial(
            summarise,
            center=center,
            each_column=bool(self.scale) and source is self.source,
            cross=cross,
            compiled=self._compiled,
            total_rows=self.long,
        )
        count = 8 if cross is Cross.NONE else source.width
        try:
            return source.reduce(self._pass(function, adjustment, source.width, count), merge)
        except BadCellError:
            if source is not self._given:  # Name the first bad cell by rows, and not by columns.
                self._moments(self._given, Adjustment(), False, Cross.NONE)
            raise

    def _survey(self, cross: Cross) -> Moments:
        adjustment = Adjustment(row_factor=self._roots)
        is_plain = cross is Cross.NONE and self.center and self._roots is None
        known = self.source.known_moments() if is_plain else None
        moments = known or self._moments(self.source, adjustment, self.center, cross)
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
        return vectors if null is None else vectors - np.multiply.outer(null @ vectors, null).T

    @property
    def full_rank(self) -> int:
        return self.short - (self.transposed and self.center)

    @np.errstate(invalid="ignore")  # Where float32 products overflow, `rounding` says so.
    def gram(self, cross: Cross) -> Gram:
        null = None
        if self._flips_late:
            view, centre = self.view, self.columns.centre
            factor, adjustment = view.factor, view.adjustment
            # A mean that is left in would coarsen every sum, and bytes must stay whole.
            if self.center and not view.source.sparse:
                shift = np.rint(centre.high) if self.storage.whole_bytes else centre.high
                adjustment = adjustment._replace(row_shift=shift)
            moments, null = self._moments(view.source, adjustment, False, cross), view.null
        else:
            moments, factor = self._survey(cross), self.columns.factor
        if moments.exponents is not None:
            factor = np.ldexp(factor, moments.exponents)
        matrix, raw = moments.gram(factor, self._compiled), moments.raw
        norms, grid = np.sqrt(raw.squares) * factor, None if raw.grid is None else raw.grid * factor
        rounding = max(raw.rounding, raw.product_rounding)
        if null is not None and rounding < 1:
            along = dense.product(matrix, null[:, None], self._compiled)[:, 0]
            # Where the shift was the mean, the projection would only remove rounding.
            if np.abs(along / np.maximum(norms, 1e-300)).max() > rounding * np.linalg.norm(
                null * norms
            ):
                along -= null * (null @ along) / 2
                pair = np.array([null, along])
                matrix = arithmetic.completed(
                    matrix, -pair[::-1], pair.conj(), None, self._compiled
                )
                norms = np.hypot(norms, null * np.linalg.norm(null * norms))  # Centring mixes them.
        return Gram(matrix, norms, rounding, grid, raw.product_rounding > 0)

    def deflated_gram(self, vectors: np.ndarray) -> np.ndarray:
        view = self.view
        if view.null is not None:
            vectors = np.column_stack([vectors, view.null])
        function = partial(
            passes.deflated, vectors=vectors, offset=view.offset, compiled=self._compiled
        )
        work = self._pass(
            function, view.adjustment._replace(factor=view.factor), self.short, self.short
        )
        return hermitian(
            view.source.reduce(work._replace(most_rows=max(4 * self.short, 2048)), add)
        )

    def _factors(self, vectors: np.ndarray, single: bool) -> passes.Factors:
        view = self.view
        vectors = self.centred(vectors) * view.factor[:, None]
        offsets = (
            np.zeros(vectors.shape[1])
            if view.offset is None
            else dense.combined(view.offset, vectors)
        )
        dtype = working_dtype(self.dtype, single)
        return vectors.astype(dtype, copy=False), offsets, self._compiled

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
                rows -= total[:, None] * view.offset.conj()
            rows *= view.factor
            product = self.centred(rows.T)
        return product, None if gram is None else hermitian(gram)

    def normal(self, vectors: np.ndarray, single: bool = False) -> np.ndarray:
        product, _ = self._normal(vectors, single, back=True, inner=False)
        assert product is not None
        return product

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        product, gram = self._normal(vectors, False, back=vectors.shape[1] < self.short, inner=True)
        assert gram is not None
        return product, gram

    def times(self, vectors: np.ndarray, dtype: np.dtype, single: bool = False) -> Any:
        view = self.view
        function = partial(passes.scores, factors=self._factors(vectors, single))
        work = self._pass(function, view.adjustment, *vectors.shape)
        return view.source.map(work, vectors.shape[1], dtype)

    @property
    def fits_single(self) -> bool:
        norms = self.columns.norms
        smallest = norms[norms > 0].min(initial=1.0) if self.scale else norms.max()
        return bool(smallest > 1e-20 and norms.max() < 1e20)

    def dense(self) -> np.ndarray:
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

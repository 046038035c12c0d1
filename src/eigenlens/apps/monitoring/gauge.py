"""T², Q and the columns to blame for them, in one pass over any source."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.apps.monitoring.limits import MOST_EXCESS, Limits
from eigenlens.core.blocks.adjustment import Adjustment, adjusted, pieces
from eigenlens.core.blocks.cells import BadCellError, require_finite
from eigenlens.core.blocks.kinds import Block, beside, computable, take_rows, to_host
from eigenlens.core.sources.base import Pass, Source
from eigenlens.model.result import PCAModel
from eigenlens.statistics.diagnostics.distances import outside_shares
from eigenlens.statistics.missing.imputation import complete_deviations

_FLOAT = np.dtype(np.float64)
_PIECE_CELLS = 1 << 18
_LARGEST = 1e100  # Cells are capped here, so that their squares fit.
_FILLING_ERROR = 1e-7  # Of a column's spread. It would pass for a fault in data without noise.
_ALL_ROWS = range(1 << 62)


class Readings(NamedTuple):
    """Q is NaN for a row with too few cells to have one."""

    t2: np.ndarray
    q: np.ndarray
    suspects: np.ndarray  # The column most to blame in each flagged row, or the width for none.
    blame: np.ndarray  # Each column's shares, summed over the flagged rows.
    squares: np.ndarray  # Each column's squared residuals, summed. Only while there are no limits.
    gaps: np.ndarray  # In each column.


class _Piece(NamedTuple):
    scores: np.ndarray  # Of unit variance.
    residuals: np.ndarray  # 0 in the gaps.
    gaps: np.ndarray | None
    t2: np.ndarray
    q: np.ndarray


class Gauge:
    """A model, with the residual variance of each column (`noise`) and the limits, once known."""

    def __init__(
        self, model: PCAModel, noise: np.ndarray | None = None, limits: Limits | None = None
    ) -> None:
        self.model, self.noise, self.limits = model, noise, limits
        self._components = np.ascontiguousarray(to_host(model.components), _FLOAT)
        self._axes = np.ascontiguousarray(self._components.T)
        self._whitening = 1 / np.where(model.is_null, np.inf, complete_deviations(model))
        self._factor = None if model.scale is None else 1 / model.scale
        self._stuck = np.flatnonzero(model.column_std == 0)
        # Only beside a huge mean does the part of it that float64 drops matter.
        self._is_offset = bool((np.abs(model.mean) > 1e4 * model.column_std).any())

    def read(
        self, source: Source, rows: range = _ALL_ROWS, weights: np.ndarray | None = None
    ) -> Readings:
        """`weights` says which rows count in `squares`."""
        function = partial(self._read_block, rows=rows, weights=weights, epsilon=source.epsilon)
        try:
            parts: list[Readings] = source.reduce(self._pass(function), list.__add__)
        except BadCellError as error:
            raise error.named(source.columns) from None
        return _joined(parts)

    def contributions(self, source: Source) -> np.ndarray:
        function = partial(self._share_out, epsilon=source.epsilon)
        return to_host(source.map(self._pass(function), source.width, _FLOAT))

    def _pass(self, function: Any) -> Pass:
        return Pass(function, Adjustment(self.model.mean), "checking", effort=4)

    def _pieces(self, block: Block, adjustment: Adjustment) -> Any:
        return pieces(block, adjustment, max(_PIECE_CELLS // block.shape[1], 8))

    @np.errstate(all="ignore")
    def _read_block(
        self, block: Block, adjustment: Adjustment, *, rows: range, weights: Any, epsilon: Any
    ) -> list[Readings]:
        first, count = adjustment.first_row, block.shape[0]
        start, stop = max(rows.start - first, 0), min(rows.stop - first, count)
        if start >= stop:
            return []
        if stop - start < count:
            block, adjustment = (
                take_rows(block, slice(start, stop)),
                adjustment.for_rows(start, stop),
            )
        (t2, q), suspects = np.empty((2, stop - start)), [np.empty(0, int)]
        blame, squares, gaps = np.zeros((3, block.shape[1]))
        for span, cells, own in self._pieces(block, adjustment):
            piece = self._split(cells, own, epsilon)
            t2[span], q[span] = piece.t2, piece.q
            if piece.gaps is not None:
                gaps += piece.gaps.sum(axis=0)
            if self.limits is None:
                counted = piece.residuals
                if weights is not None:
                    counted = counted[weights[own.first_row :][: len(counted)]]
                squares += np.einsum("ij,ij->j", counted, counted)
            elif (flagged := (piece.t2 > self.limits.t2) | (piece.q > self.limits.q)).any():
                falls = self._falls(piece, flagged)
                suspects.append(self._suspects(falls, piece.t2[flagged], piece.q[flagged]))
                blame += _reciprocal_sums(falls) @ falls
        return [Readings(t2, q, np.concatenate(suspects), blame, squares, gaps)]

    @np.errstate(all="ignore")
    def _share_out(self, block: Block, adjustment: Adjustment, out: Any, *, epsilon: Any) -> None:
        parts = out if isinstance(out, np.ndarray) else np.empty(block.shape)
        for span, cells, own in self._pieces(block, adjustment):
            piece = self._split(cells, own, epsilon)
            falls = self._falls(piece, slice(None))
            factors = _reciprocal_sums(falls) * np.fmax(piece.q, 0)
            np.multiply(falls, factors[:, None], out=parts[span])
        if parts is not out:
            out[...] = beside(parts, out)

    def _split(self, block: Block, adjustment: Adjustment, epsilon: Any) -> _Piece:
        cells, gaps = to_host(adjusted(computable(block), adjustment, _FLOAT)), None
        if self._is_offset:
            cells -= self.model.mean_remainder
        if self._factor is not None:
            cells *= self._factor
        flat = cells.ravel("K")
        if not flat @ flat < _LARGEST**2:
            gaps = self._fill(cells, block, adjustment.first_row)
            np.clip(cells, -_LARGEST, _LARGEST, out=cells)
        if len(self._stuck):
            rounding = (4 * (epsilon + 1e-16) * np.abs(self.model.mean))[self._stuck]
            moved = np.abs(cells[:, self._stuck]) > rounding
            cells[:, self._stuck] = 0
        scores = cells @ self._axes
        cells -= scores @ self._components
        scores *= self._whitening
        if gaps is not None:
            blur = np.abs(cells) < _FILLING_ERROR * self._spread
            np.putmask(cells, gaps | (blur & gaps.any(axis=1, keepdims=True)), 0)
        t2, q = np.einsum("ij,ij->i", scores, scores), np.einsum("ij,ij->i", cells, cells)
        if gaps is not None and self.noise is not None:
            q = self._as_if_complete(q, gaps)
        if len(self._stuck) and self.limits is not None:
            # A column that never varied gives no measure of a move, so any move counts as gross.
            cells[:, self._stuck] = moved * (size := 2 * MOST_EXCESS * self.limits.q) ** 0.5
            q = np.where(moved.any(axis=1), np.fmax(q, 0) + size * moved.sum(axis=1), q)
        return _Piece(scores, cells, gaps, t2, q)

    def _fill(self, cells: np.ndarray, block: Block, first_row: int) -> np.ndarray | None:
        """Give the gaps of standardised `cells` their expected values, and say where they were."""
        rows = to_host(adjusted(computable(block), Adjustment(), _FLOAT))
        require_finite(rows, first_row, gaps=True)
        gaps = np.isnan(rows)
        if not len(gappy := np.flatnonzero(gaps.any(axis=1))):
            return None
        expected = self.model.filler.filled(rows[gappy]) - self.model.mean
        expected *= 1 if self._factor is None else self._factor
        expected[:, self._stuck] = 0
        cells[gaps] = np.nan_to_num(expected[gaps[gappy]])
        return gaps

    @cached_property
    def _spread(self) -> np.ndarray:
        return self.model.column_std * (1 if self._factor is None else self._factor)

    @cached_property
    def _outside(self) -> np.ndarray:
        return outside_shares(self._components)

    def _as_if_complete(self, q: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """The Q that is as rare in a whole row as `q` is in the cells that each row has.

        Each is taken for a multiple of a chi-squared variable, whose cube root is near normal.
        """
        assert self.noise is not None
        total, varies = self.noise.sum(), self.model.column_std > 0
        shares = self.noise / (total or 1)
        sums = np.column_stack([varies, self._outside * varies, shares, shares**2])
        count, outside, share, square = np.vstack([~gaps @ sums, sums.sum(axis=0)]).T
        freedom = count - len(self._components)
        # Scores that are fitted to fewer cells take up more of their noise.
        mean = total * share * freedom / outside
        spread = 2 / 9 / np.clip(share**2 / square * freedom / count, 1, None)
        normal = (np.cbrt(q / mean[:-1]) - 1 + spread[:-1]) / np.sqrt(spread[:-1])
        whole = total * np.maximum(1 - spread[-1] + normal * np.sqrt(spread[-1]), 0) ** 3
        gappy = count[:-1] < count[-1]
        whole = np.where(gappy & (mean[:-1] > 0), whole, q)
        return np.where(gappy & (freedom[:-1] <= 0), np.nan, whole)

    @cached_property
    def _blaming(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.limits is not None
        balance = self.limits.q / self.limits.t2
        inside = self._components * self._whitening[:, None]
        curvature = self._outside + balance * np.einsum("ij,ij->j", inside, inside)
        return balance * inside, curvature**-0.5

    def _falls(self, piece: _Piece, rows: Any) -> np.ndarray:
        """How far T²/limit + Q/limit would fall if one cell alone were corrected, in Q's units.

        A fault smears over the residuals of other columns, but its own column's fall is largest.
        """
        inside, factor = self._blaming
        falls = piece.scores[rows] @ inside
        falls += piece.residuals[rows]
        falls *= factor
        if piece.gaps is not None:
            np.putmask(falls, piece.gaps[rows], 0)
        return np.square(falls, out=falls)

    def _suspects(self, falls: np.ndarray, t2: np.ndarray, q: np.ndarray) -> np.ndarray:
        """A row that keeps to the usual patterns has no suspect, unless one cell explains it."""
        assert self.limits is not None
        is_lone = 2 * falls.max(axis=1) > np.fmax(q, 0) + t2 * (self.limits.q / self.limits.t2)
        return np.where(is_lone | (q > self.limits.q), falls.argmax(axis=1), falls.shape[1])


def _reciprocal_sums(rows: np.ndarray) -> np.ndarray:
    return 1 / np.maximum(np.einsum("ij->i", rows), 1e-200)


def _joined(parts: list[Readings]) -> Readings:
    if len(parts) == 1:
        return parts[0]
    t2, q, suspects, *sums = zip(*parts, strict=True)
    return Readings(*map(np.concatenate, (t2, q, suspects)), *(np.sum(each, 0) for each in sums))

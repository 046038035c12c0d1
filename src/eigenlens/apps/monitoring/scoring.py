"""A monitor's statistics, and the columns to blame for them, in one pass over any source."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from eigenlens.apps.monitoring.limits import MOST_EXCESS, ControlLimits
from eigenlens.core.machine.devices import to_host
from eigenlens.core.machine.pieces import cached_rows
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.statistics.diagnostics import mewma
from eigenlens.statistics.diagnostics.contributions import (
    MOST_SUSPECTS,
    Index,
    MahalanobisIndex,
    Projection,
    shares,
)
from eigenlens.statistics.diagnostics.distances import USUAL_REACH, Subspace
from eigenlens.statistics.diagnostics.products import times
from eigenlens.statistics.diagnostics.tails import equated
from eigenlens.statistics.missing.imputation import Imputer

_LARGEST = 1e100  # Cells are capped here, so that their squares fit.
_IMPUTATION_ERROR = 1e-7  # Of a column's spread. It would pass for a fault in data without noise.
_GROSS = 2 * MOST_EXCESS  # Times the limit: what a move of a constant column counts for.
_LEAST_RESIDUAL = 1e-4  # Of the scores' variance. Q as a difference then keeps 12 digits.
_MOST_INFLATION = 1e6  # Of a variance by collinearity. D² as one product then keeps 8 digits.
_FEW_CELLS = 1 << 14
_NO_SUSPECTS = np.empty((0, MOST_SUSPECTS), int)

Epsilon = float | np.ndarray


class Readings(NamedTuple):
    """What a pass found. A suspect is a column's position, or -1 for none."""

    values: np.ndarray  # Rows x statistics. Q is NaN for a row with too few values to have one.
    alone: np.ndarray  # Whether each row is past a limit on its own.
    incomplete: np.ndarray  # Whether each row has a missing value.
    suspects: np.ndarray  # Several for each row of `alone`, the most to blame first.
    blame: np.ndarray  # Each column's shares, summed over those rows.
    missing: np.ndarray  # How many values each column lacks.


class _Piece(NamedTuple):
    values: np.ndarray
    white: Callable[[np.ndarray], np.ndarray]  # Of the rows that a mask picks.
    tracked: np.ndarray  # The scores, then the gradient of the index.
    missing: np.ndarray | None
    moved: np.ndarray | None  # The cells of constant columns that have.


_Part = tuple[list[Readings], mewma.Stretch | None]


class Scorer:
    """All that is frozen in a monitor. `noise` is each column's residual variance."""

    def __init__(
        self, imputer: Imputer, noise: np.ndarray, index: Index, limits: ControlLimits
    ) -> None:
        self.imputer, self.noise, self.index, self.limits = imputer, noise, index, limits
        self.fitted, self._space = imputer.fitted, Subspace.of(imputer)
        self._limits = np.array([limit.value for limit in limits.alone])
        # That of the index, which without a distance of its own is in the units of T².
        self._index_limit = self._limits.item(2 if limits.memory else 0)
        factors, k = limits.memory_factors, len(self._space.basis)
        self._chart = None if factors is None else mewma.Chart(factors, k, limits.warning)
        variances = self._space.deviations**2  # Q is what they leave of a row's squared length.
        self._from_squares = np.array([np.ones(k), -variances, np.zeros(k)])
        self._constant = np.flatnonzero(self.fitted.column_std == 0)
        self._factor = None if self.fitted.scale is None else 1 / self.fitted.scale
        # Only beside a huge mean does the part of it that float64 drops matter.
        self._is_offset = bool((np.abs(self.fitted.mean) > 1e4 * self.fitted.column_std).any())

    def read(self, source: Source) -> tuple[Readings, np.ndarray | None]:
        """And the MEWMA with its suspect, for the rows that are not past a limit on their own."""
        parts, stretch = self._read_few(source) or self._read_all(source)
        memory = self._chart.finished(stretch) if self._chart and stretch else None
        if len(parts) == 1:
            return parts[0], memory
        *rows, blame, missing = zip(*parts, strict=True)
        return Readings._make([*map(np.concatenate, rows), sum(blame), sum(missing)]), memory

    def _read_all(self, source: Source) -> _Part:
        read = partial(self._read, source.epsilon, self._chart is not None and source.compiled)
        # A piece takes some hundred calls, which hold the GIL. They cost more than cache misses.
        work = RowPass(read, "checking", self.fitted.mean, None, 2 * cached_rows(source.width))
        return source.reduce_rows(work, self._merged)

    @np.errstate(all="ignore")
    def _read_few(self, source: Source) -> _Part | None:
        """Finite floats, without the set-up of a pass, which is a third of the time for one row."""
        rows = source.block if type(source) is MemorySource else None
        if type(rows) is not np.ndarray or rows.size > _FEW_CELLS or rows.dtype.char not in "fd":
            return None
        cells = np.subtract(rows, self.fitted.mean, dtype=float)
        is_finite = np.count_nonzero(np.isfinite(cells)) == cells.size
        return self._read(source.epsilon, False, cells, 0) if is_finite else None

    def contributions(self, source: Source) -> np.ndarray:
        """Of every row."""
        work = RowPass(partial(self._share_out, source.epsilon), "checking", self.fitted.mean)
        return to_host(source.map_rows(work, source.width, np.dtype(float)))

    @np.errstate(all="ignore")
    def shares(self, rows: np.ndarray, epsilon: Epsilon) -> tuple[np.ndarray, np.ndarray]:
        """Each column's share of the blame in rows less the mean, and their Q."""
        piece = self._measured(rows, epsilon)
        return shares(self._falls(piece, slice(None))), np.fmax(piece.values[:, 1], 0)

    def _share_out(self, epsilon: Epsilon, rows: np.ndarray, _first: int) -> np.ndarray:
        parts, q = self.shares(rows, epsilon)
        return np.multiply(parts, q[:, None], out=parts)

    def _read(self, epsilon: Epsilon, compiled: bool, rows: np.ndarray, _first: int) -> _Part:
        piece = self._measured(rows, epsilon, compiled)
        blame = missing = np.zeros(rows.shape[1])
        past, suspects = piece.values > self._limits, _NO_SUSPECTS
        alone = past[:, 0] | past[:, 1] | past[:, -1]
        if len(kept := (~alone).nonzero()[0]) < len(rows):
            falls, white = self._falls(piece, alone), piece.white(alone)
            first = falls.argmax(axis=1)
            suspects = self.index.suspects(white, first, self._index_limit)
            # A row that keeps to the usual patterns has no suspect, unless one cell explains it.
            is_spread = 2 * falls[np.arange(len(first)), first] <= np.vecdot(white, white)
            suspects[is_spread & past[alone, 0] & ~past[alone, 1]] = -1
            blame = shares(falls).sum(axis=0)
        incomplete = np.zeros(len(rows), bool)
        if piece.missing is not None:
            missing, incomplete = piece.missing.sum(axis=0), piece.missing.any(axis=1)
        stretch = self._chart.stretch(piece.tracked, kept, compiled) if self._chart else None
        return [Readings(piece.values, alone, incomplete, suspects, blame, missing)], stretch

    def _merged(self, first: _Part, second: _Part) -> _Part:
        (parts, earlier), (more, later) = first, second
        parts += more
        return parts, self._chart.joined(
            earlier, later
        ) if self._chart and earlier and later else None

    def _measured(self, cells: np.ndarray, epsilon: Epsilon, compiled: bool = False) -> _Piece:
        """`cells` are rows less the mean, and are overwritten."""
        missing = moved = None
        if self._is_offset:
            cells -= self.fitted.mean_remainder
        if self._factor is not None:
            cells *= self._factor
        if not np.add.reduce(sizes := np.vecdot(cells, cells)) < _LARGEST**2:
            missing = self._impute(np.clip(cells, -_LARGEST, _LARGEST, out=cells))
        elif self._joint is not None:
            return self._at_once(cells, sizes, times(cells, self._joint, compiled))
        if len(constant := self._constant):
            rounding = USUAL_REACH * (epsilon + 1e-16) * np.abs(self.fitted.mean)
            # A column that underflows, as a peak's far tail does, counts as constant and stays so.
            moved = np.abs(cells[:, constant]) > (rounding * self._space.factor)[constant] + 1e-130
            cells[:, constant] = 0
        scores, residuals = self._space.split(cells)
        if missing is not None:
            is_exact = np.abs(residuals) < _IMPUTATION_ERROR * self._spread
            np.putmask(residuals, missing | (is_exact & missing.any(axis=1, keepdims=True)), 0)
        white = self.index.whitened(Projection(cells, missing, scores, residuals))
        values = np.empty((len(cells), len(self._limits)), order="F")
        for column, part in zip(values.T, (scores, residuals, white), strict=False):
            np.einsum("ij,ij->i", part, part, out=column)
        if missing is not None:
            self._as_if_complete(values, missing)
        if moved is not None and (counts := moved.sum(axis=1)).any():
            # A column that never varied gives no measure of a move, so any move counts as gross.
            gross = np.fmax(values[:, 1], 0) + _GROSS * self._limits[1] * counts
            values[counts > 0, 1] = gross[counts > 0]
        tracked = np.concatenate([scores, self.index.gradient(white)], axis=1)
        return _Piece(values, white.__getitem__, tracked, missing, moved)

    @cached_property
    def _joint(self) -> np.ndarray | None:
        """The maps to scores and to the gradient, side by side, where they give Q and D² well."""
        index, space = self.index, self._space
        if not isinstance(index, MahalanobisIndex) or len(self._constant):
            return None
        is_tight = self._limits[1] < _LEAST_RESIDUAL * (space.deviations**2).sum()
        if is_tight or (index.precision.diagonal() * self._spread**2).max() > _MOST_INFLATION:
            return None
        return np.hstack([space.basis.T / space.deviations, index.precision])

    def _at_once(self, cells: np.ndarray, sizes: np.ndarray, tracked: np.ndarray) -> _Piece:
        """Complete rows, from their squared lengths and their one product with `_joint`."""
        index, k = self.index, len(self._space.basis)
        assert isinstance(index, MahalanobisIndex)
        values = self._from_squares @ np.square(tracked[:, :k].T, order="C")
        values[1] += sizes
        values[2] = np.vecdot(cells, tracked[:, k:])
        return _Piece(values.T, lambda rows: times(cells[rows], index.matrix), tracked, None, None)

    def _impute(self, cells: np.ndarray) -> np.ndarray | None:
        """Give the missing values their conditional means, and say where they were."""
        missing, factor, mean = np.isnan(cells), self._space.factor, self.fitted.mean
        if not len(rows := np.flatnonzero(missing.any(axis=1))):
            return None
        expected = (self.imputer.filled(cells[rows] / factor + mean) - mean) * factor
        expected[:, self._constant] = 0
        cells[missing] = np.nan_to_num(expected[missing[rows]])
        return missing

    @cached_property
    def _spread(self) -> np.ndarray:
        return self.fitted.column_std * self._space.factor

    def _as_if_complete(self, values: np.ndarray, missing: np.ndarray) -> None:
        """Replace the statistics of incomplete rows by those that are as rare in a whole row.

        Each is taken for a multiple of a chi-squared variable.
        """
        total, varies = self.noise.sum(), self._spread > 0
        parts = self.noise / (total or 1)
        sums = np.column_stack([varies, self._space.outside * varies, parts, parts**2])
        count, outside, share, square = np.vstack([~missing @ sums, sums.sum(axis=0)]).T
        freedom = count - len(self._space.basis)
        # Scores that are fitted to fewer cells take up more of their noise.
        mean, degrees = total * share * freedom / outside, share**2 / square * freedom / count
        q, is_short = values[:, 1], count[:-1] < count[-1]
        whole = total * equated(q / mean[:-1], degrees[:-1], degrees[-1])
        np.copyto(q, whole, where=is_short & (mean[:-1] > 0))
        q[is_short & (freedom[:-1] <= 0)] = np.nan
        if self.limits.memory:
            rank = self.index.rank
            degrees = np.minimum(count[:-1], rank)
            whole = rank * equated(values[:, 2] / degrees, degrees, rank)
            np.copyto(values[:, 2], whole, where=is_short & (degrees > 0))

    def _falls(self, piece: _Piece, rows: np.ndarray | slice) -> np.ndarray:
        missing = None if piece.missing is None else piece.missing[rows]
        falls = self.index.falls(piece.tracked[rows, len(self._space.basis) :], missing)
        if piece.moved is not None:
            falls[:, self._constant] = piece.moved[rows] * (_GROSS * self._index_limit)
        return falls

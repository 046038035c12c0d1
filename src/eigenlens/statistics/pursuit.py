"""Principal component pursuit: a matrix as a low-rank part plus a few bad cells."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenlens import progress
from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.decomposition.singular import require_rows
from eigenlens.errors import InputError
from eigenlens.tables.opening import open_source

_TOLERANCE, _SINGLE_TOLERANCE = 1e-8, 1e-6  # Of a typical cell.
# How large a bad cell is has no bearing on the low-rank part, so codes such as 1e37 can be capped.
_LARGEST_CELL = 1e12
_SPARE_VECTORS = 6  # The oversampling that subspace iteration usually needs.
# The penalty grows as in Lin, Chen and Ma (2010), but slowly until a step is this settled.
_FAST, _SLOW, _SETTLED = 1.6, 1.05, 0.05
_WORK_ARRAYS = 10  # Of the matrix's size, at the peak.


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """A = low_rank + sparse, in the observed cells. Unpacks as `low_rank, sparse`.

    Attributes:
        low_rank: It has a value in the missing cells too.
        sparse: What each bad cell is off by, and exactly 0 in the other and the missing cells.
        rank: Of `low_rank`, less its column means.
        n_outliers: The cells of `sparse` that are not 0. Noise adds small ones.
        n_missing: How many values were missing.
        steps: The iterations that it took.
        notes: What was skipped or set aside in reading a file.
    """

    low_rank: Any
    sparse: Any
    rank: int
    n_outliers: int
    n_missing: int
    steps: int
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Any]:
        return iter((self.low_rank, self.sparse))

    def __getitem__(self, index: int) -> Any:
        return (self.low_rank, self.sparse)[index]

    def __repr__(self) -> str:
        rows, width = self.low_rank.shape
        return (
            f"Split({rows} x {width}, rank={self.rank}, n_outliers={self.n_outliers}, "
            f"n_missing={self.n_missing}, steps={self.steps})"
        )


def _right_pairs(tall: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The singular values, falling and good down to `least`, and the right vectors as columns."""
    squares, vectors = np.linalg.eigh(tall.T @ tall)
    if least**2 > 1e-13 * squares[-1]:
        return np.sqrt(np.maximum(squares[::-1], 0)), np.ascontiguousarray(vectors[:, ::-1])
    _, values, rows = np.linalg.svd(np.linalg.qr(tall, mode="r"))
    return values, rows.T


class _Shrinker:
    """Lowers the singular values of a tall matrix that changes little from one call to the next.

    So one step of subspace iteration from the last call's vectors finds those that stay above 0.
    """

    def __init__(self, width: int) -> None:
        self.rank, self._basis = 0, np.empty((width, 0))
        self._random = np.random.default_rng(0)

    def __call__(self, tall: np.ndarray, amount: float) -> tuple[np.ndarray, np.ndarray]:
        """Two factors of the result."""
        width = tall.shape[1]
        while True:
            count = self.rank + max(_SPARE_VECTORS, self.rank // 2)
            if 4 * count > width:
                values, self._basis = _right_pairs(tall, amount)
                self.rank = int(np.count_nonzero(values > amount))
                scores = tall @ self._basis[:, : self.rank]
                break
            start = self._basis[:, :count]
            fresh = self._random.standard_normal((width, count - start.shape[1]))
            basis = np.linalg.qr(((tall @ np.hstack([start, fresh])).T @ tall).T)[0]
            scores = tall @ basis
            values, turn = _right_pairs(scores, amount)
            self._basis, self.rank = basis @ turn, int(np.count_nonzero(values > amount))
            if self.rank < count:
                scores = scores @ turn[:, : self.rank]
                break
        return scores * (1 - amount / values[: self.rank]), self._basis[:, : self.rank]


def _pursue(
    cells: np.ndarray, missing: np.ndarray | None, tolerance: float
) -> tuple[np.ndarray, np.ndarray, int, int]:
    """The low-rank part, where the bad cells are, the rank and the steps. A typical cell is 1.

    These are the steps of the inexact augmented Lagrangian method, arranged so that the sparse
    part is never formed: subtracting it would leave the rounding of the largest bad cell.
    """
    rows, width = cells.shape
    observed = 1.0 if missing is None else 1 - missing.mean()
    # The usual 1/√n for a square matrix. On a long one that would take real extremes for errors.
    weight = 2 / (rows**0.5 + width**0.5) / observed**0.5
    shrink, norm = _Shrinker(min(rows, width)), np.linalg.norm
    amount = float(norm(cells)) / 2 / min(rows, width) ** 0.25
    low_rank, multiplier = np.zeros_like(cells), np.zeros_like(cells)
    work, following, ones = np.empty_like(cells), np.empty_like(cells), np.ones(rows)
    for step in itertools.count(1):
        progress.report(f"step {step}", None)
        np.subtract(cells, low_rank, out=work)
        work += multiplier
        if missing is not None:
            np.putmask(work, missing, 0)
        np.clip(work, -weight * amount, weight * amount, out=work)
        bad = (work == weight * amount) | (work == -weight * amount)
        work += low_rank
        means = ones @ work / rows  # They go unpenalised, so that an offset changes nothing.
        work -= means
        left, right = shrink(work, amount) if rows >= width else shrink(work.T, amount)[::-1]
        np.matmul(left, right.T, out=following)
        work -= following
        following += means
        misfit = norm(np.subtract(multiplier, work, out=multiplier))
        change = norm(np.subtract(low_rank, following, out=low_rank))
        low_rank, following = following, low_rank
        if max(misfit, change / 10) <= max(tolerance * cells.size**0.5, 1e-14 * norm(low_rank)):
            break
        if 2 * shrink.rank > min(rows, width):  # That is noise, which the usual weight keeps out.
            weight = (max(rows, width) * observed) ** -0.5
        # Tightening while the low-rank part is still on the move would freeze it short of its goal.
        rate = _FAST if change <= max(misfit, _SETTLED * norm(work)) else _SLOW
        amount /= rate
        np.divide(work, rate, out=multiplier)
    return low_rank, bad, shrink.rank, step


def _copied(cells: np.ndarray, _first_row: int) -> np.ndarray:
    return np.array(cells)  # A stream may refill its block.


def _read(source: Source) -> np.ndarray:
    if source.dtype.kind == "c":
        raise InputError("split_outliers needs real numbers; split each part of complex ones")
    if source.replayable:
        require_rows(rows := source.estimated_rows, 1, "pass rows and columns of numbers")
        purpose = f"splitting {rows:,} x {source.width:,} cells"
        memory.require(8 * _WORK_ARRAYS * rows * source.width, purpose, "split fewer at a time")
    return np.ascontiguousarray(np.vstack(source.scan(RowPass(_copied, "reading"))))


def _medians(cells: np.ndarray, missing: np.ndarray, columns: tuple[str, ...] | None) -> np.ndarray:
    counts = len(cells) - missing.sum(axis=0)
    if not counts.all():
        name = int(counts.argmin()) if columns is None else columns[counts.argmin()]
        raise InputError(f"column {name!r} has no values; leave it out")
    return np.sort(cells, axis=0)[(counts - 1) // 2, np.arange(len(counts))]  # NaN sorts last.


def split_outliers(A: Any) -> Split:
    """Split a matrix into a low-rank part and the errors of a few bad cells.

    This is principal component pursuit (Candès, Li, Ma and Wright 2011), by the inexact augmented
    Lagrangian method. It needs no rank and no threshold.

    Args:
        A: An array, a table, a path or row blocks, with its columns in like units. Values may be
            missing.

    Returns:
        The two parts, which unpack as `low_rank, sparse`. A table gives tables.

    Raises:
        InputError: A value is infinite or complex, or a column has no values.
        TooLargeError: Ten copies of the matrix do not fit in memory.

    >>> A = np.outer(np.cos(np.arange(30)), np.sin(np.arange(20)))
    >>> A[3, 4] += 100
    >>> low_rank, sparse = split_outliers(A)
    >>> np.argwhere(sparse).tolist(), round(float(sparse[3, 4]), 4)
    ([[3, 4]], 100.0)
    """
    return split_roughly(A, 0)


def split_roughly(A: Any, loosest: float) -> Split:
    """The same, stopped once the steps are as small as `loosest` of a typical cell."""
    source = open_source(A)
    cells, single = _read(source), is_single(source.dtype)
    missing = np.isnan(cells)
    n_missing, centre = int(np.count_nonzero(missing)), _medians(cells, missing, source.columns)
    cells -= centre
    np.putmask(cells, missing, 0)
    low_rank, sparse, rank, steps = np.zeros_like(cells), cells, 0, 0
    if len(sizes := np.abs(cells[cells != 0])):
        sizes.partition(middle := (len(sizes) - 1) // 2)
        unit = sizes[middle]
        # The rounding of a large offset is noise, and chasing it would fill both parts.
        rounding = np.max(source.epsilon * np.abs(centre)) / unit
        tolerance = np.clip(rounding, _SINGLE_TOLERANCE if single else _TOLERANCE, 1e-3)
        tolerance = max(tolerance, loosest)
        with np.errstate(over="ignore"):
            typical = np.clip(cells / unit, -_LARGEST_CELL, _LARGEST_CELL)
        low_rank, bad, rank, steps = _pursue(typical, missing if n_missing else None, tolerance)
        low_rank *= unit
        sparse = np.where(bad, cells - low_rank, 0)
    low_rank += centre

    def dressed(part: np.ndarray) -> Any:
        part = part.astype(working_dtype(source.dtype, single), copy=False)
        return source.labelled(part, lambda: source.columns or ())

    n_outliers = int(np.count_nonzero(sparse))
    parts = dressed(low_rank), dressed(sparse)
    return Split(*parts, rank, n_outliers, n_missing, steps, tuple(source.notes))

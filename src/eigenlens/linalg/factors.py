"""Ranks, inverses and null spaces from the SVD, for whatever the quick routes leave in doubt."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eigenlens.decomposition.singular import svd
from eigenlens.decomposition.stack_svd import stack_svd
from eigenlens.decomposition.stacks import adjoint, mapped, suits_jacobi
from eigenlens.linalg import exact, quick
from eigenlens.linalg.inputs import Matrices
from eigenlens.linalg.rule import Rule
from eigenlens.linalg.sizes import column_lengths, column_squares, spread, units

_LEAST_CORE_CELLS = 1 << 20
_UNEVEN = 30  # A ratio of units from which they need care.


def _decomposed(cells: np.ndarray, rule: Rule, vectors: bool) -> tuple[Any, Any, Any]:
    """U, s and Vh, of which U and Vh are empty unless `vectors` are wanted."""
    short, long = sorted(cells.shape[1:])
    if not vectors and not suits_jacobi(cells):
        (values,) = mapped(lambda part: (np.linalg.svdvals(part),), cells)
        # These differ in their last digits from those below, which must not change the rank.
        if not (abs(values / values[:, :1] - rule.rtol) < rule.tolerance.rounding).any():
            return cells[:, :, :0], values, cells[:, :0]
    if len(cells) == 1 and cells.size >= _LEAST_CORE_CELLS and long >= 3 * short:
        left, values, right = (factor[None] for factor in svd(cells[0], tol=0))
    else:
        left, values, right, *_ = stack_svd(cells, rule.tolerance)
    return (left, values, right) if vectors else (cells[:, :, :0], values, cells[:, :0])


class Scaled(NamedTuple):
    """Matrices as diag(rows)·U·diag(s)·Vh·diag(columns)."""

    rows: np.ndarray
    U: np.ndarray
    s: np.ndarray
    Vh: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(
        cls, cells: np.ndarray, rule: Rule, vectors: bool, rows: np.ndarray | None = None
    ) -> "Scaled":
        if rows is not None:
            cells = cells / rows[:, :, None]
        columns = rule.units(cells)
        factors = _decomposed(cells / columns[:, None], rule, vectors)
        return cls(np.ones(cells.shape[:2]) if rows is None else rows, *factors, columns)

    def take(self, chosen: np.ndarray) -> "Scaled":
        return self if chosen.all() else Scaled(*(field[chosen] for field in self))


def _in_best_units(cells: np.ndarray, rule: Rule, vectors: bool) -> Scaled:
    """Rows are scaled too where that leaves all of them independent, and more clearly so.

    No solution changes then. Otherwise it would change the weights of a least-squares fit, and
    make data of a row that centring has left as rounding.
    """
    best = Scaled.of(cells, rule, vectors)
    if not rule.scaled or cells.shape[1] > cells.shape[2]:
        return best
    rows, margin = units(cells.mT), best.s[:, -1] / best.s[:, 0]
    largest = rows.max(axis=1, keepdims=True)
    # What sin(π) leaves of a row, among rows and columns that are otherwise in one unit.
    rounding = (rows > 1e-18) & (rows < 1e-14 * np.minimum(largest, 1))
    rounding &= spread(best.columns)[:, None] == 1
    uneven = spread(np.where(rounding, largest, rows)) > max(_UNEVEN, rule.alike)
    tried = np.flatnonzero(uneven & (margin < max(1e-3, 2 * rule.rtol)))
    if len(tried):
        other = Scaled.of(cells[tried], rule, vectors, rows[tried])
        better = other.s[:, -1] / other.s[:, 0] > np.maximum(margin[tried], rule.rtol)
        for field, replacement in zip(best, other, strict=True):
            field[tried[better]] = replacement[better]
    return best


def _large_columns_first(
    cells: np.ndarray, sizes: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Q·R by Gram-Schmidt, taking next the column that has the most left in the user's units.

    What is left of a dependent column is rounding, and is cleared. Kept, it would outweigh a
    column in much smaller units, and pass for a way to shorten the solution.
    """
    count, rank, _ = cells.shape
    left, right = np.empty((count, rank, rank), cells.dtype), np.empty_like(cells)
    rest, each = cells.copy(), np.arange(count)
    for step in range(rank):
        lengths = np.sqrt(column_squares(rest))
        alive = lengths > noise[:, None]
        pivots = (lengths * alive * sizes).argmax(axis=1)
        left[:, :, step] = direction = rest[each, :, pivots] / lengths[each, pivots, None]
        right[:, step] = (direction.conj()[:, None] @ rest)[:, 0] * alive
        rest -= direction[:, :, None] * right[:, None, step]
        rest[each, :, pivots] = 0
    return left, right


class Factors:
    """The matrices at the places `where` in a stack, all of one rank."""

    def __init__(self, where: np.ndarray, rank: int, scaled: Scaled, rule: Rule) -> None:
        self.where, self.rank, self._rule = where, rank, rule
        self._rows, left, values, right, self._columns = scaled
        self._U, self._s, self._Vh = left[:, :, :rank], values[:, :rank], right[:, :rank]
        self._spread = float(spread(self._columns).max())
        self._uneven = self._spread > _UNEVEN

    @cached_property
    def _row_space(self) -> tuple[np.ndarray, np.ndarray]:
        """L and R with diag(s)·Vh·diag(columns) = L⁻¹·R, and R well conditioned."""
        values, right = self._s[:, :, None], self._Vh
        if not self._uneven:
            largest = self._columns.max(axis=1)[:, None, None]
            return np.eye(self.rank) / values / largest, right * (self._columns[:, None] / largest)
        # Clearing must not use up the smallest value that counts.
        room = self._s[:, -1] / (2 * right.shape[2] ** 0.5)
        noise = np.minimum(self._rule.noise * self._s[:, 0], room)
        left, right = _large_columns_first(values * right, self._columns, noise)
        right *= self._columns[:, None]
        peaks = np.abs(right).max(axis=2, keepdims=True)
        return np.linalg.inv(left) / peaks, right / peaks

    @cached_property
    def _back(self) -> np.ndarray:
        """From coordinates along U to the solution that is shortest in the user's units."""
        if self.rank in (0, self._Vh.shape[2]) or self._spread == 1:
            return adjoint(self._Vh) / self._s[:, None] / self._columns[:, :, None]
        left, right = self._row_space
        # Combining the rows themselves, and then Newton's steps, keep the digits of tiny entries.
        root = np.linalg.inv(np.linalg.qr(adjoint(right), mode="r"))
        inverse = adjoint(right) @ root @ adjoint(root)
        for _ in range(2 * self._uneven):
            inverse += inverse @ (np.eye(self.rank) - right @ inverse)
        return inverse @ left

    def inverse(self) -> np.ndarray:
        return self._back @ adjoint(self._U) / self._rows[:, None]

    def sharper_inverse(self, cells: np.ndarray) -> np.ndarray:
        """Of invertible matrices. Where elimination is stable, it keeps more of their structure."""
        rows, columns = (np.exp2(np.floor(np.log2(each))) for each in (self._rows, self._columns))
        inverse, _, stable = quick.invert(cells / rows[:, :, None] / columns[:, None], self._rule)
        inverse = inverse / columns[:, :, None] / rows[:, None]
        return inverse if stable.all() else np.where(stable[:, None, None], inverse, self.inverse())

    def null_space(self) -> np.ndarray:
        if self.rank == self._Vh.shape[2]:
            return self._Vh.mT[:, :, :0]
        return complement(self._row_space[1] if self.rank else self._Vh)

    def solve(self, cells: np.ndarray, sides: np.ndarray, allowed: np.ndarray) -> tuple[Any, Any]:
        """The shortest least-squares solutions, and whether their residuals are mere rounding.

        That is b's own, which is `allowed`, and what A's rounding makes of the terms of A·x.
        """
        rows, back = self._rows[:, :, None], adjoint(self._U)
        x = self._back @ (along := back @ (sides / rows))
        for _ in range(2):
            x += self._back @ (back @ ((rest := sides - cells @ x) / rows))
        if self.rank == cells.shape[1]:
            return x, True
        if self.rank:
            terms = self._s[:, :1] * column_lengths(along / self._s[:, :, None])
            allowed = allowed + self._rule.noise * terms
        outside = np.fmin(column_lengths(rest), column_lengths(sides - self._U @ along))
        return x, (outside <= allowed).all(axis=1)


def complement(rows: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span all that these independent rows send to zero."""
    return np.linalg.qr(adjoint(rows), mode="complete").Q[:, :, rows.shape[1] :]


def _may_hide_rank(scaled: Scaled, ranks: np.ndarray, rule: Rule) -> np.ndarray:
    """A minor of integers is zero or at least 1, and at most the product of the singular values."""
    short = scaled.s.shape[1]
    values = (scaled.s + rule.noise * scaled.s[:, :1]) * np.sort(scaled.columns)[:, ::-1][:, :short]
    largest_minor = np.cumprod(values, axis=1)[np.arange(len(ranks)), np.minimum(ranks, short - 1)]
    return (ranks < short) & (largest_minor > 0.5)


def decide(
    matrices: Matrices, cells: np.ndarray, rule: Rule, safe: np.ndarray, vectors: bool = True
) -> Iterator[Factors | exact.Exact]:
    """The matrices that are not already `safe`, in groups of one rank.

    Without `vectors`, the groups know only that rank.
    """
    if safe.all():
        return
    where = np.flatnonzero(~safe)
    scaled = _in_best_units(cells[where] if safe.any() else cells, rule, vectors)
    ranks = rule.ranks(scaled.s)
    if matrices.integer and rule.scaled and exact.can_settle(*cells.shape[1:]):
        for at in np.flatnonzero(_may_hide_rank(scaled, ranks, rule)):
            settled = exact.Exact(where[at], matrices.given[where[at]])
            if settled.rank > ranks[at]:
                ranks[at] = -1
                yield settled
    for rank in sorted(set(ranks.tolist()) - {-1}):
        yield Factors(where[ranks == rank], rank, scaled.take(ranks == rank), rule)

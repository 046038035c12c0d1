"""Ranks, inverses and null spaces from the SVD, where LU or the Gram matrix leaves doubt."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenlens.decomposition.stacks import adjoint
from eigenlens.linalg import full_rank, rational
from eigenlens.linalg.equilibration import UNEVEN, ScaledSVD, equilibrated
from eigenlens.linalg.norms import column_lengths, column_squares, spread
from eigenlens.linalg.operands import Matrices
from eigenlens.linalg.rank_rule import RankRule


def _pivoted_qr(
    cells: np.ndarray, sizes: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """QR with column pivoting, on the columns' remaining lengths in the user's units.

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


def _row_space(
    s: np.ndarray, Vh: np.ndarray, columns: np.ndarray, rule: RankRule
) -> tuple[np.ndarray, np.ndarray]:
    """L and R with diag(s)·Vh·diag(columns) = L⁻¹·R, and R well conditioned."""
    if spread(columns).max() <= UNEVEN:
        largest = columns.max(axis=1)[:, None, None]
        return np.eye(s.shape[1]) / s[:, :, None] / largest, Vh * (columns[:, None] / largest)
    # Clearing must not use up the smallest value that counts.
    noise = np.minimum(rule.noise * s[:, 0], s[:, -1] / (2 * Vh.shape[2] ** 0.5))
    left, right = _pivoted_qr(s[:, :, None] * Vh, columns, noise)
    right *= columns[:, None]
    peaks = np.abs(right).max(axis=2, keepdims=True)
    return np.linalg.inv(left) / peaks, right / peaks


def _right_inverse(
    s: np.ndarray, Vh: np.ndarray, columns: np.ndarray, rule: RankRule
) -> np.ndarray:
    """The pseudoinverse of diag(s)·Vh·diag(columns), whose rows are independent."""
    rank, ratio = s.shape[1], spread(columns).max()
    if rank in (0, Vh.shape[2]) or ratio == 1:
        return adjoint(Vh) / s[:, None] / columns[:, :, None]
    left, right = _row_space(s, Vh, columns, rule)
    # Combining the rows themselves, and then Newton's steps, keep the digits of tiny entries.
    root = np.linalg.inv(np.linalg.qr(adjoint(right), mode="r"))
    inverse = adjoint(right) @ root @ adjoint(root)
    for _ in range(2 if ratio > UNEVEN else 0):
        inverse += inverse @ (np.eye(rank) - right @ inverse)
    return inverse @ left


class TruncatedFactors:
    """The matrices at the places `where` in a stack, all of one rank.

    Scaling decided only that rank. Lengths and right angles are those of the user's units.
    """

    def __init__(self, where: np.ndarray, rank: int, scaled: ScaledSVD, rule: RankRule) -> None:
        self.where, self.rank, self._rule = where, rank, rule
        self._rows, left, values, right, self._columns = scaled
        self._U, self._s, self._Vh = left[:, :, :rank], values[:, :rank], right[:, :rank]

    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        """From b to its least-squares coordinates along U, and from them to the shortest x."""
        back = _right_inverse(self._s, self._Vh, self._columns, self._rule)
        if (self._rows == 1).all():
            return adjoint(self._U), back
        forth = _right_inverse(self._s, adjoint(self._U), self._rows, self._rule)
        return adjoint(forth) * self._s[:, :, None], back

    def inverse(self) -> np.ndarray:
        forth, back = self._factors()
        return back @ forth

    def sharper_inverse(self, cells: np.ndarray) -> np.ndarray:
        """Of invertible matrices. Where elimination is stable, it keeps more of their structure."""
        rows, columns = (np.exp2(np.floor(np.log2(each))) for each in (self._rows, self._columns))
        inverse, _, stable = full_rank.invert(
            cells / rows[:, :, None] / columns[:, None], self._rule
        )
        inverse = inverse / columns[:, :, None] / rows[:, None]
        return inverse if stable.all() else np.where(stable[:, None, None], inverse, self.inverse())

    def null_space(self) -> np.ndarray:
        if self.rank == self._Vh.shape[2]:
            return self._Vh.mT[:, :, :0]
        if not self.rank:
            return complement(self._Vh)
        return complement(_row_space(self._s, self._Vh, self._columns, self._rule)[1])

    def solve(self, cells: np.ndarray, sides: np.ndarray, share: float) -> tuple[Any, Any]:
        """The shortest least-squares solutions, and whether their residuals are mere rounding.

        That is a `share` of b, and what A's rounding makes of the terms of A·x. Rows count in
        their own units here, so that an equation in small ones must hold too.
        """
        rows, (forth, back) = self._rows[:, :, None], self._factors()
        x = back @ (forth @ sides)
        for _ in range(2):  # Iterative refinement.
            x += back @ (forth @ (rest := sides - cells @ x))
        if self.rank == cells.shape[1]:
            return x, True
        sides = sides / rows
        along, allowed = adjoint(self._U) @ sides, share * column_lengths(sides)
        if self.rank:
            terms = self._s[:, :1] * column_lengths(along / self._s[:, :, None])
            allowed += self._rule.noise * terms
        outside = np.fmin(column_lengths(rest / rows), column_lengths(sides - self._U @ along))
        return x, (outside <= allowed).all(axis=1)


def complement(rows: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span all that these independent rows send to zero."""
    return np.linalg.qr(adjoint(rows), mode="complete").Q[:, :, rows.shape[1] :]


def _may_hide_rank(scaled: ScaledSVD, ranks: np.ndarray, rule: RankRule) -> np.ndarray:
    """A minor of integers is zero or at least 1, and at most the product of the singular values."""
    short = scaled.s.shape[1]
    values = scaled.s + rule.noise * scaled.s[:, :1]
    for side in (scaled.rows, scaled.columns):
        values *= np.sort(side)[:, ::-1][:, :short]
    largest_minor = np.cumprod(values, axis=1)[np.arange(len(ranks)), np.minimum(ranks, short - 1)]
    return (ranks < short) & (largest_minor > 0.5)


def decide(
    matrices: Matrices, cells: np.ndarray, rule: RankRule, safe: np.ndarray, vectors: bool = True
) -> Iterator[TruncatedFactors | rational.RationalMatrix]:
    """The matrices that are not already `safe`, in groups of one rank.

    Without `vectors`, the groups know only that rank.
    """
    if safe.all():
        return
    where = np.flatnonzero(~safe)
    scaled, ranks = equilibrated(cells[where] if safe.any() else cells, rule, vectors)
    if matrices.integer and rule.scaled and rational.can_settle(*cells.shape[1:]):
        for at in np.flatnonzero(_may_hide_rank(scaled, ranks, rule)):
            settled = rational.RationalMatrix(where[at], matrices.given[where[at]])
            if settled.rank > ranks[at]:
                ranks[at] = -1
                yield settled
    for rank in sorted(set(ranks.tolist()) - {-1}):
        yield TruncatedFactors(where[ranks == rank], rank, scaled.take(ranks == rank), rule)

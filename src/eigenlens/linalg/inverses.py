"""The rank, the null space, the inverse and the pseudoinverse."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.core.solvers import signs
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.decomposition import stacks
from eigenlens.decomposition.singular import svd
from eigenlens.decomposition.stack_svd import needed
from eigenlens.errors import InputError, Parameter
from eigenlens.linalg import full_rank
from eigenlens.linalg.operands import Matrices, open_matrices
from eigenlens.linalg.rank_revealing import TruncatedFactors, complement, decide
from eigenlens.linalg.rank_rule import RankRule
from eigenlens.linalg.rational import RationalMatrix

_LEAST_SHARE = 0.5  # Less of the energy is of no use, and more is no plausible cut-off.

_REALS = (int, float, np.integer, np.floating)

Groups = Sequence[TruncatedFactors | RationalMatrix]


def ranks_of(cells: np.ndarray, groups: Groups) -> np.ndarray:
    """A matrix that is in no group has full rank."""
    ranks = np.full(len(cells), min(cells.shape[1:]))
    for group in groups:
        ranks[group.where] = group.rank
    return ranks


def _ranks(matrices: Matrices, rule: RankRule) -> np.ndarray:
    cells = rule.floats(matrices)
    safe = full_rank.has_full_rank(cells, rule)
    return ranks_of(cells, list(decide(matrices, cells, rule, safe, vectors=False)))


def null_spaces(matrices: Matrices, cells: np.ndarray, groups: Groups) -> np.ndarray:
    """Padded with columns of zeros to the width of the largest."""
    count, rows, columns = cells.shape
    width = columns - min([rows, columns, *(group.rank for group in groups)])
    if not width:
        return matrices.native(np.empty((count, columns, 0), matrices.result_dtype(cells)))
    size = 3 * count * columns**2 * cells.itemsize
    memory.require(size, "the null space", "use pinv or rank, which do not form it")
    basis, plain = np.zeros((count, columns, width), cells.dtype), np.full(count, rows < columns)
    for group in groups:
        basis[group.where, :, : columns - group.rank] = group.null_space()
        plain[group.where] = False
    if plain.any():
        basis[plain, :, : columns - rows] = complement(cells[plain])
    basis *= signs.stack_phases(basis.mT, matrices.single).conj()[:, None]
    return matrices.finished(basis + 0, "the null space")


@np.errstate(all="ignore")
def rank(A: Any, *, rtol: float | None = None) -> Any:
    """How many of A's columns are independent, to the precision of its dtype and in any units.

    Args:
        A: A matrix, or a stack of them.
        rtol: Count the singular values of A, unscaled, above this share of the largest.

    Returns:
        The numerical rank after equilibration, or for a stack an array of them.

    Raises:
        InputError: A is empty or not finite, or `rtol` is not from 0 to under 1.

    Examples:
        >>> rank([[1, 2], [2, 4]]), rank([[1, 2e-20], [2, 5e-20]])
        (1, 2)
    """
    matrices = open_matrices(A)
    return matrices.native(_ranks(matrices, RankRule.make(matrices, rtol)))


@np.errstate(all="ignore")
def null_space(A: Any, *, rtol: float | None = None) -> np.ndarray:
    """Orthonormal columns that span all that A sends to zero.

    Args:
        A: A matrix, or a stack of them.
        rtol: As for `rank`.

    Returns:
        One column for each that `rank` finds dependent. A stack's are padded with zeros.

    Raises:
        InputError: A is empty or not finite.
        TooLargeError: The basis would not fit in memory.

    Examples:
        >>> null_space([[3, 4], [6, 8]])
        array([[ 0.8],
               [-0.6]])
    """
    matrices = open_matrices(A)
    rule = RankRule.make(matrices, rtol)
    cells = rule.floats(matrices)
    groups = list(decide(matrices, cells, rule, full_rank.has_full_rank(cells, rule)))
    return null_spaces(matrices, cells, groups)


class RankDecision:
    """One decision, from which the ranks, the null spaces and the pseudoinverses all follow."""

    def __init__(self, matrices: Matrices, rule: RankRule) -> None:
        self._matrices, self._cells = matrices, rule.floats(matrices)
        self._inverses, safe = full_rank.pseudoinvert(self._cells, rule)
        self._groups = list(decide(matrices, self._cells, rule, safe))

    def ranks(self) -> np.ndarray:
        return ranks_of(self._cells, self._groups)

    def null_spaces(self) -> np.ndarray:
        return null_spaces(self._matrices, self._cells, self._groups)

    def pseudoinverses(self) -> np.ndarray:
        for group in self._groups:
            if isinstance(group, TruncatedFactors) and group.rank == max(self._cells.shape[1:]):
                self._inverses[group.where] = group.sharper_inverse(self._cells[group.where])
            else:
                self._inverses[group.where] = group.inverse()
        return self._inverses

    def inverses(self) -> np.ndarray:
        order = self._cells.shape[1]
        if singular := [(each.where[0], each.rank) for each in self._groups if each.rank < order]:
            index, found = min(singular)
            raise InputError(
                f"{stacks.named(index, self._matrices.stack)} is singular (its rank is {found:,} "
                f"of {order:,}), so it has no inverse; use pinv, or solve for a system of equations"
            )
        return self.pseudoinverses()


@np.errstate(all="ignore")
def inv(A: Any, *, rtol: float | None = None) -> np.ndarray:
    """The inverse of a square matrix.

    Args:
        A: A square matrix, or a stack of them.
        rtol: As for `rank`.

    Returns:
        An array of A's library. For pandas, a table with A's row and column labels exchanged.

    Raises:
        InputError: A is not square or not finite, or `rank` finds it singular.

    Examples:
        >>> inv([[2, 1], [0, 1]])
        array([[ 0.5, -0.5],
               [ 0. ,  1. ]])
    """
    matrices = open_matrices(A, "an inverse", "use pinv")
    inverses = RankDecision(matrices, RankRule.make(matrices, rtol)).inverses()
    return matrices.labelled(matrices.finished(inverses, "the inverse"), by_row=True)


def _filtered(
    matrices: Matrices, rule: RankRule, truncation: Truncation, damping: float
) -> np.ndarray:
    cells, ranks = rule.floats(matrices), _ranks(matrices, rule)
    result = svd(cells if len(cells) > 1 else cells[0], tol=0)
    count = needed(truncation, result.energy)
    left, values, right = result.U[..., :count], result.s[..., :count], result.Vh[..., :count, :]
    length = np.hypot(values, damping)
    gains = np.where(
        (np.arange(count) < ranks[:, None]) & (values > 0), values / length / length, 0
    )
    inverses = (stacks.adjoint(right) * gains[:, None]) @ stacks.adjoint(left)
    if not damping and (whole := ranks <= count).any():
        chosen = matrices._replace(given=matrices.given[whole])
        inverses[whole] = RankDecision(chosen, rule).pseudoinverses()
    return inverses


@np.errstate(all="ignore")
def pinv(
    A: Any,
    k: int | float | None = None,
    *,
    rtol: float | None = None,
    rcond: float | None = None,
    damping: float = 0.0,
) -> np.ndarray:
    """The Moore-Penrose pseudoinverse.

    Args:
        A: A matrix or a stack of them.
        k: Invert only the leading components: a count, or a share of the energy from 0.5.
        rtol: As for `rank`.
        rcond: NumPy's other name for `rtol`.
        damping: Tikhonov's λ, in A's units. Each 1/s becomes s / (s² + λ²).

    Returns:
        An array of A's library. For pandas, a table with A's row and column labels exchanged.

    Raises:
        InputError: A is not finite, or `k` is a fraction under 0.5, as NumPy's cut-off would be.

    Examples:
        >>> pinv([[1, 1], [1, 1]])
        array([[0.25, 0.25],
               [0.25, 0.25]])
    """
    if isinstance(k, _REALS) and 0 <= k < _LEAST_SHARE:
        raise InputError(
            f"pinv's second argument is a count of components or a share of the energy from "
            f"{_LEAST_SHARE}; for NumPy's cut-off pass ",
            Parameter("rtol", float(k)),
        )
    if rcond is not None and rtol is not None:
        raise InputError("rcond is another name for rtol; pass only one")
    if not (isinstance(damping, _REALS) and 0 <= damping < math.inf):
        raise InputError(f"damping must be a finite number, 0 or more; got {damping!r}")
    matrices = open_matrices(A)
    rule = RankRule.make(matrices, rtol if rcond is None else rcond)
    if k is None and not damping:
        inverses = RankDecision(matrices, rule).pseudoinverses()
    else:
        truncation = Truncation.make(k, min(matrices.given.shape[1:]))
        inverses = _filtered(matrices, rule, truncation, float(damping))
    return matrices.labelled(matrices.finished(inverses, "the pseudoinverse"), by_row=True)

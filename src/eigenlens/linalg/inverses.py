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
from eigenlens.errors import InputError
from eigenlens.linalg import quick
from eigenlens.linalg.exact import Exact
from eigenlens.linalg.factors import Factors, complement, decide
from eigenlens.linalg.inputs import Matrices, open_matrices
from eigenlens.linalg.rule import Rule

Groups = Sequence[Factors | Exact]


def ranks_of(cells: np.ndarray, groups: Groups) -> np.ndarray:
    """A matrix that is in no group has full rank."""
    ranks = np.full(len(cells), min(cells.shape[1:]))
    for group in groups:
        ranks[group.where] = group.rank
    return ranks


def _ranks(matrices: Matrices, rule: Rule) -> np.ndarray:
    cells = rule.floats(matrices)
    safe = quick.has_full_rank(cells, rule)
    return ranks_of(cells, list(decide(matrices, cells, rule, safe, vectors=False)))


def null_spaces(matrices: Matrices, cells: np.ndarray, groups: Groups) -> np.ndarray:
    """Padded with columns of zeros to the width of the largest."""
    count, rows, columns = cells.shape
    width = columns - min([rows, columns, *(group.rank for group in groups)])
    if not width:
        return matrices.shaped(np.empty((count, columns, 0), matrices.result_dtype(cells)))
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

    With `rtol`, it is the number of A's singular values above `rtol` times the largest.

    >>> rank([[1, 2], [2, 4]]), rank([[1, 2e-20], [2, 5e-20]])
    (1, 2)
    """
    matrices = open_matrices(A)
    return matrices.shaped(_ranks(matrices, Rule.make(matrices, rtol)))


@np.errstate(all="ignore")
def null_space(A: Any, *, rtol: float | None = None) -> np.ndarray:
    """Orthonormal columns that span all that A sends to zero. `rtol` is as for `rank`.

    >>> null_space([[3, 4], [6, 8]])
    array([[ 0.8],
           [-0.6]])
    """
    matrices = open_matrices(A)
    rule = Rule.make(matrices, rtol)
    cells = rule.floats(matrices)
    groups = list(decide(matrices, cells, rule, quick.has_full_rank(cells, rule)))
    return null_spaces(matrices, cells, groups)


def _pseudoinverses(matrices: Matrices, rule: Rule, invertible: bool = False) -> np.ndarray:
    cells = rule.floats(matrices)
    inverses, safe = quick.pseudoinvert(cells, rule)
    groups, order = list(decide(matrices, cells, rule, safe)), max(cells.shape[1:])
    if invertible and (singular := [(g.where[0], g.rank) for g in groups if g.rank < order]):
        index, found = min(singular)
        raise InputError(
            f"{stacks.named(index, matrices.stack)} is singular (its rank is {found:,} of "
            f"{order:,}), so it has no inverse; use pinv, or solve for a system of equations"
        )
    for group in groups:
        if isinstance(group, Factors) and group.rank == order:
            inverses[group.where] = group.sharper_inverse(cells[group.where])
        else:
            inverses[group.where] = group.inverse()
    return inverses


@np.errstate(all="ignore")
def inv(A: Any, *, rtol: float | None = None) -> np.ndarray:
    """The inverse. It is an error if `rank` finds the matrix singular, with the same `rtol`.

    >>> inv([[2, 1], [0, 1]])
    array([[ 0.5, -0.5],
           [ 0. ,  1. ]])
    """
    matrices = open_matrices(A, "an inverse", "use pinv")
    inverses = _pseudoinverses(matrices, Rule.make(matrices, rtol), invertible=True)
    return matrices.finished(inverses, "the inverse")


def _filtered(matrices: Matrices, rule: Rule, truncation: Truncation, damping: float) -> np.ndarray:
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
        inverses[whole] = _pseudoinverses(matrices._replace(given=matrices.given[whole]), rule)
    return inverses


@np.errstate(all="ignore")
def pinv(
    A: Any, k: int | float | None = None, *, rtol: float | None = None, damping: float = 0.0
) -> np.ndarray:
    """The Moore-Penrose pseudoinverse.

    Args:
        A: A matrix or a stack of them.
        k: Invert only the leading components: a count, or a share of the energy in (0, 1).
        rtol: As for `rank`.
        damping: Tikhonov's λ, in A's units. Each 1/s becomes s / (s² + λ²).

    >>> pinv([[1, 1], [1, 1]])
    array([[0.25, 0.25],
           [0.25, 0.25]])
    """
    if not (
        isinstance(damping, int | float | np.integer | np.floating) and 0 <= damping < math.inf
    ):
        raise InputError(f"damping must be a finite number, 0 or more; got {damping!r}")
    matrices = open_matrices(A)
    rule = Rule.make(matrices, rtol)
    if k is None and not damping:
        inverses = _pseudoinverses(matrices, rule)
    else:
        truncation = Truncation.make(k, min(matrices.given.shape[1:]))
        inverses = _filtered(matrices, rule, truncation, float(damping))
    return matrices.finished(inverses, "the pseudoinverse")

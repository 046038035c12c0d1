"""Systems of linear equations, with one solution, infinitely many or none."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.machine import devices, memory
from eigenlens.decomposition import stacks
from eigenlens.errors import InputError
from eigenlens.linalg import full_rank, rational
from eigenlens.linalg.inverses import null_spaces, ranks_of
from eigenlens.linalg.norms import column_lengths
from eigenlens.linalg.operands import Matrices, open_matrices
from eigenlens.linalg.rank_revealing import decide
from eigenlens.linalg.rank_rule import RankRule

_KINDS = np.array(["unique", "infinite", "none"])


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The answer to A·x = b. For a stack, each field starts with the stack's axes.

    Attributes:
        kind: "unique", "infinite" or "none". It is "none" if any column of b has no solution.
        x: The shortest of the vectors that bring A·x nearest to b.
        null_space: Orthonormal columns. Adding any mix of them to x changes nothing in A·x.
        rank: A's rank.
    """

    kind: Any
    x: np.ndarray
    null_space: np.ndarray
    rank: Any
    _residuals: np.ndarray | Callable[[], np.ndarray]

    @cached_property
    def residual(self) -> Any:
        """The length of b − A·x, for each column of b."""
        lengths = self._residuals() if callable(self._residuals) else self._residuals
        stack = np.shape(self.rank)
        lengths = lengths.reshape(stack + tuple(self.x.shape[len(stack) + 1 :]))
        return lengths if lengths.ndim else lengths.item()

    def __repr__(self) -> str:
        if not isinstance(self.kind, str):
            counts = ", ".join(f"{np.sum(self.kind == kind):,} {kind}" for kind in _KINDS)
            return f"Solution(stack {self.kind.shape}: {counts})"
        start = f"Solution({self.kind!r}, x="
        x = np.array2string(
            devices.to_host(self.x), precision=4, threshold=6, edgeitems=3, prefix=start
        )
        rank = f"rank {self.rank} of {self.x.shape[0]}"
        return f"{start}{x}, residual={np.max(self.residual):.3g}, {rank})"


def _aligned(A: Any, b: Any) -> Any:
    """Where both are of pandas and b has A's row labels in another order, the labels decide."""
    labelled = hasattr(A, "loc") and hasattr(b, "loc") and len(A) == len(b) and A.index.is_unique
    return b.loc[A.index] if labelled and A.index.isin(b.index).all() else b


def _open_sides(b: Any, rows: int) -> tuple[Matrices, bool]:
    """The right-hand sides as columns, and whether they came as one vector."""
    vector = stacks.dimensions(b) == 1
    try:
        if vector:
            b = b[:, None] if devices.is_foreign(b) else stacks.as_numbers(b)[:, None]
        sides = open_matrices(b)
    except InputError as error:
        raise InputError(f"b: {error}") from None
    if sides.given.shape[1] != rows:
        raise InputError(
            f"A has {rows:,} rows and b has {sides.given.shape[1]:,}; give b a row for each "
            "equation, and pass a stack of vectors as b[..., None]"
        )
    return sides, vector


def _broadcast(matrices: Matrices, sides: Matrices) -> list[Matrices]:
    try:
        stack = np.broadcast_shapes(matrices.stack, sides.stack)
    except ValueError:
        raise InputError(
            f"A is a stack of shape {matrices.stack} and b one of shape {sides.stack}; "
            "give each matrix its own b, or one b for all"
        ) from None

    def repeated(each: Matrices) -> Matrices:
        shape = each.given.shape[1:]
        memory.require(16 * math.prod(stack + shape), "this stack", "solve fewer systems at a time")
        given = np.broadcast_to(each.given.reshape(each.stack + shape), stack + shape)
        return each._replace(given=given.reshape(-1, *shape), stack=stack)

    return [repeated(matrices), repeated(sides)]


def _judge(
    cells: np.ndarray, x: np.ndarray, excess: np.ndarray, rule: RankRule
) -> tuple[np.ndarray, np.ndarray]:
    """Where the SVD's route would surely excuse this much residual, and where it surely would not.

    Its test has the largest singular value, which for n unit columns is between 1 and √n.
    """
    lengths = column_lengths(cells)[:, :, None]
    terms = column_lengths(x * (lengths if rule.scaled else lengths.max(axis=1, keepdims=True)))
    least, most = rule.noise * terms, rule.noise * terms * cells.shape[2] ** 0.5
    return (excess <= least).all(axis=1), (excess > most).any(axis=1)


@np.errstate(all="ignore")
def solve(A: Any, b: Any, *, rtol: float | None = None) -> Solution:
    """Solve A·x = b, and say whether it has one solution, infinitely many or none.

    Args:
        A: A matrix of any shape, or a stack of them.
        b: A vector, a matrix with a right-hand side in each column, or a stack of such matrices.
        rtol: As for `rank`.

    Returns:
        The kind of system, its minimum-norm least-squares solution, and the null space.

    Raises:
        InputError: A and b do not have as many rows, or a cell is not finite.

    Examples:
        >>> solution = solve([[1, 1], [2, 2]], [2, 4])
        >>> solution.kind, solution.x
        ('infinite', array([1., 1.]))
    """
    matrices = open_matrices(A)
    wanted, vector = _open_sides(_aligned(A, b), matrices.given.shape[1])
    if matrices.stack != wanted.stack:
        matrices, wanted = _broadcast(matrices, wanted)
    rule = RankRule.make(matrices, rtol)
    cells, sides = rule.floats(matrices), wanted.floats()
    # b's own rounding, with room for some cancellation in the sums that made it.
    share = max(rule.noise, 16 * max(matrices.epsilon, wanted.epsilon), 1e-12)
    solved = np.ones(len(cells), bool)
    x, safe, residuals = full_rank.solve(cells, sides, rule)
    if cells.shape[1] > cells.shape[2]:
        solved, unsolved = _judge(cells, x, residuals - share * column_lengths(sides), rule)
        safe &= solved | unsolved
    groups = list(decide(matrices, cells, rule, safe))
    for group in groups:
        at = group.where
        own = cells if len(at) == len(cells) else cells[at]
        x[at], solved[at] = group.solve(own, sides[at], share)
        residuals[at] = full_rank.residual_lengths(own, sides[at], x[at])
    ranks, (_, rows, columns) = ranks_of(cells, groups), cells.shape
    if matrices.integer and wanted.integer and rule.scaled and rational.can_settle(rows, columns):
        # Integers have no rounding of their own to excuse a residual.
        doubtful = solved & (ranks < rows)
        if doubtful.any():
            doubtful &= (residuals > np.minimum(8 * EPSILON * column_lengths(sides), 1e-3)).any(1)
        for index in np.flatnonzero(doubtful):
            solved[index] = rational.is_solvable(matrices.given[index], wanted.given[index])
    result = wanted if matrices.single else matrices
    if tensors := [each.origin for each in (matrices, wanted) if each.is_tensor]:
        result = result._replace(origin=tensors[0])
    return Solution(
        kind=matrices.shaped(_KINDS[np.where(solved, ranks < columns, 2)]),
        x=result.finished((x[:, :, 0] if vector else x) + 0, "the solution"),
        null_space=null_spaces(matrices, cells, groups),
        rank=matrices.shaped(ranks),
        _residuals=residuals,
    )

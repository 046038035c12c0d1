"""LU and QR of a long stack of small square matrices, by the kernel or along the stack's axis.

NumPy's batched LU gives no condition number, which the rank decision needs. With the further
right-hand sides that would measure it, it solves two to four times as slowly as these do.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eigenlens.decomposition import stacks
from eigenlens.linalg.norms import column_lengths

_LARGEST_ORDER = 12
_LANES = 2048


class Eliminated(NamedTuple):
    x: np.ndarray
    determinants: np.ndarray
    condition: np.ndarray  # An upper bound, with the columns in equal units.
    residuals: np.ndarray


def suit(cells: np.ndarray) -> bool:
    return cells.shape[1] == cells.shape[2] <= _LARGEST_ORDER and stacks.repays_kernels(cells)


def suit_lanes(sides: np.ndarray) -> bool:
    """Whether the systems are many and small, though too few to repay the kernel's loading."""
    return len(sides) >= 500 and sides.shape[1] <= 6 and sides.shape[2] <= 2


def _condition(order: int, volumes: np.ndarray) -> np.ndarray:
    """With unit columns s₁ ≤ √n, and all but the smallest value multiply to less than √e."""
    return np.sqrt(math.e * order / volumes)


def mapped(function: Callable[..., tuple[Any, ...]], cells: np.ndarray, *others: np.ndarray) -> Any:
    """As `stacks.mapped`, but threads that eliminate small matrices only queue for BLAS's lock."""
    if min(cells.shape[1:]) <= _LARGEST_ORDER and cells[0].size < 1000:
        return function(cells, *others)
    return stacks.mapped(function, cells, *others)


def eliminate(cells: np.ndarray, sides: np.ndarray | None) -> Eliminated:
    """Solve for `sides`, which may have no columns, or invert if they are None."""
    from eigenlens.core.kernels import elimination

    count, order, wanted = (cells if sides is None else sides).shape
    given = cells[:0] if sides is None else sides
    dtype = np.result_type(cells, given)
    x, determinants = np.empty((count, order, wanted), dtype), np.empty(count, dtype)
    volumes, residuals = np.empty(count), np.empty((len(given), wanted))

    def run(part: slice) -> None:
        inputs = cells[part].astype(dtype, copy=False), np.array(given[part], dtype, order="C")
        work = np.empty((order + 8, order + wanted), dtype)  # Workers must not share a cache line.
        elimination.eliminate(
            *inputs, x[part], determinants[part], volumes[part], residuals[part], work
        )

    stacks.in_parts(run, cells)
    return Eliminated(x, determinants, _condition(order, volumes), residuals)


def solve_in_lanes(cells: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, ...]:
    """A part at a time, because fresh memory costs more than the arithmetic."""
    parts = [slice(start, start + _LANES) for start in range(0, len(cells), _LANES)]
    results = [_by_gram_schmidt(cells[part], sides[part]) for part in parts]
    return tuple(np.concatenate(pieces) for pieces in zip(*results, strict=True))


def _by_gram_schmidt(cells: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, ...]:
    """Solutions, conditions and residuals by modified Gram-Schmidt, which needs no pivots.

    The stack's axis is last, so that each step is one long loop of NumPy's.
    """
    count, order, wanted = sides.shape
    given = np.empty((order + wanted, order, count), np.result_type(cells, sides))
    given[:order], given[order:] = cells.T, sides.T
    work, volumes, rows = given.copy(), np.ones(count), []
    for at, column in enumerate(work[:order]):
        products = np.einsum("ik,jik->jk", column.conj(), work[at:])
        whole = np.einsum("ik,ik->k", given[at].conj(), given[at]).real
        volumes *= products[0].real / whole * ((whole > 1e-24) & (whole < 1e24))
        rows.append(products[1:] / products[0].real)
        work[at + 1 :] -= rows[at][:, None] * column
    x = np.stack([row[-wanted:] for row in rows], axis=1)
    for at in reversed(range(order - 1)):
        x[:, at] -= np.einsum("ik,jik->jk", rows[at][:-wanted], x[:, at + 1 :])
    rest = given[order:] - np.einsum("pik,jpk->jik", given[:order], x)
    residuals = column_lengths(rest).T
    volumes *= np.isfinite(residuals).all(axis=1)
    return np.ascontiguousarray(x.T), _condition(order, volumes), residuals

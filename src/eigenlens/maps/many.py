"""Elimination on a long stack of small square matrices, by the kernel."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eigenlens.decomposition import stacks

_LARGEST_ORDER = 12


class Eliminated(NamedTuple):
    x: np.ndarray
    determinants: np.ndarray
    condition: np.ndarray  # An upper bound, with the columns in equal units.
    residuals: np.ndarray


def suit(cells: np.ndarray) -> bool:
    return cells.shape[1] == cells.shape[2] <= _LARGEST_ORDER and stacks.repays_kernels(cells)


def mapped(function: Callable[..., tuple[Any, ...]], cells: np.ndarray, *others: np.ndarray) -> Any:
    """As `stacks.mapped`, but threads that eliminate small matrices only queue for BLAS's lock."""
    if min(cells.shape[1:]) <= _LARGEST_ORDER and cells[0].size < 1000:
        return function(cells, *others)
    return stacks.mapped(function, cells, *others)


def eliminate(cells: np.ndarray, sides: np.ndarray | None) -> Eliminated:
    """Solve for `sides`, which may have no columns, or invert if they are None."""
    from eigenlens.kernels import elimination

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
    # With unit columns s₁ ≤ √n, and all but the smallest value multiply to less than √e.
    return Eliminated(x, determinants, np.sqrt(math.e * order / volumes), residuals)

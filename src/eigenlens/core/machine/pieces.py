"""Work on a large array, in pieces that stay in the cache, on all the workers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eigenlens.core.machine.threads import run_in_order

_CELLS, _LEAST_ROWS = 1 << 18, 64


def cached_rows(row_cells: int) -> int:
    """Few enough for the cache, and enough to pay for NumPy's calls."""
    return max(_CELLS // max(row_cells, 1), _LEAST_ROWS)


def in_pieces[Result](function: Callable[[slice], Result], array: np.ndarray) -> list[Result]:
    """What `function` gives for each slice of the array's rows."""
    step = cached_rows(math.prod(array.shape[1:]))
    return list(run_in_order(function, [slice(at, at + step) for at in range(0, len(array), step)]))


def joined(
    parts: Sequence[Any], convert: Callable[[Any], np.ndarray], dtype: np.typing.DTypeLike
) -> np.ndarray:
    """One array of what `convert` makes of each part, which keeps its length."""
    starts = np.cumsum([0, *map(len, parts)])
    out = np.empty(starts[-1], dtype)

    def copy(index: int) -> None:
        out[starts[index] : starts[index + 1]] = convert(parts[index])

    list(run_in_order(copy, range(len(parts))))
    return out

"""A pass that hands a function each piece of rows, ready for NumPy, whatever the block was."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import (
    Adjustment,
    adjusted,
    pieces,
    shift_sparse,
    working_dtype,
)
from eigenlens.core.blocks.cells import require_finite
from eigenlens.core.blocks.kinds import Block, SparseRows, gather_rows
from eigenlens.core.blocks.portable import piece_rows
from eigenlens.core.machine.devices import host_dtype, namespace, to_host, write


class RowPass(NamedTuple):
    """`function(cells, first_row)` for each piece, with cells = (rows - shift) · factor.

    The cells are a float64 or complex128 NumPy array that fits the cache, and the function's own
    to overwrite if there is a shift or a factor. A missing value is NaN. An infinity in the rows
    is an error that names its cell.
    """

    function: Callable[[Any, int], Any]
    label: str
    shift: np.ndarray | None = None
    factor: np.ndarray | None = None
    least_rows: int = 64  # Fewer would not pay for the function's calls.
    result_cells: int = 0
    keeps_sparse: bool = False  # Sparse rows come as one CSR array, unchecked.
    keeps_device: bool = False  # Rows on a device stay there.

    def _results(self, block: Block, adjustment: Adjustment) -> Iterator[tuple[slice, Any]]:
        if self.keeps_sparse and isinstance(block, SparseRows):
            cells = shift_sparse(block, adjustment.shift).to_scipy()
            if adjustment.factor is not None:
                cells = cells.multiply(adjustment.factor).tocsr()
            yield slice(0, block.shape[0]), self.function(cells, adjustment.first_row)
            return
        dtype = working_dtype(host_dtype(block))
        for span, piece, own in pieces(block, adjustment, piece_rows(block, self.least_rows)):
            cells = adjusted(piece, own, dtype)
            if not self.keeps_device:
                cells = to_host(cells)
                if not cells.flags.writeable and (own.shift is not None or own.factor is not None):
                    cells = cells.copy()
            if _has_infinity(cells):
                require_finite(piece, own.first_row, allow_nan=True)
            yield span, self.function(cells, own.first_row)

    @np.errstate(all="ignore")
    def merged(self, block: Block, adjustment: Adjustment, *, merge: Callable[..., Any]) -> Any:
        return reduce(merge, (result for _, result in self._results(block, adjustment)))

    @np.errstate(all="ignore")
    def listed(self, block: Block, adjustment: Adjustment) -> list[Any]:
        return [result for _, result in self._results(block, adjustment)]

    @np.errstate(all="ignore")
    def written(self, block: Block, adjustment: Adjustment, out: Any) -> None:
        for span, result in self._results(block, adjustment):
            write(out, (span, slice(None)), result)


def _has_infinity(cells: Any) -> bool:
    # A sum is faster than a test of each cell, and unlike a dot product it starts no BLAS threads.
    if isinstance(cells, np.ndarray) and np.isfinite(np.einsum("ij->", cells)):
        return False
    xp = namespace(cells)
    return bool(xp.any(xp.isinf(cells)))


def taken(block: Block, adjustment: Adjustment, *, numbers: np.ndarray) -> list[np.ndarray]:
    """Those of the rows with these sorted `numbers` that lie in the block."""
    first = adjustment.first_row
    start, stop = np.searchsorted(numbers, [first, first + block.shape[0]])
    rows = gather_rows(block, numbers[start:stop] - first)
    return [to_host(adjusted(rows, adjustment, working_dtype(host_dtype(block))))]

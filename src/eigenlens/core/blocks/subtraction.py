"""Subtracting a shift from cells of any type, with one rounding at the end."""

from typing import Any

import numpy as np

from eigenlens.core.machine.devices import Array, beside, cast, host_dtype, namespace

_LOW_BITS = 2**11  # A 64-bit integer has eleven more bits than float64 holds.


def exceeds_float64(cells: Array) -> bool:
    """Whether these are integers that float64 would round."""
    dtype = host_dtype(cells)
    if dtype.kind not in "iu" or dtype.itemsize < 8 or 0 in cells.shape:
        return False
    xp = namespace(cells)
    return int(xp.max(cells)) > 2**53 or int(xp.min(cells)) < -(2**53)


def difference(cells: Any, shift: np.ndarray | None, dtype: np.dtype) -> Any:
    """cells - shift as `dtype`, in the library of `cells`. Without a shift it may be `cells`."""
    if isinstance(cells, np.ndarray):
        if shift is None:
            return cells.astype(dtype, copy=False)
        if cells.dtype is dtype is shift.dtype:
            return cells - shift
        if not exceeds_float64(cells):
            if cells.dtype.kind in "fc" and cells.itemsize > dtype.itemsize:
                return (cells - shift).astype(dtype, copy=False)
            return np.subtract(cells, shift, dtype=dtype)
    else:
        if shift is None:
            return cast(cells, dtype)
        shift = beside(shift.astype(dtype), cells)
        if not exceeds_float64(cells):
            return cast(cells, dtype) - shift
    low = cells % _LOW_BITS
    return cast(cells - low, dtype) - shift + cast(low, dtype)

"""Numbers that stand for a missing value, such as -999."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def masked(values: Any, codes: Sequence[float]) -> Any:
    """A reader's values with NaN for each code. They are copied only if they hold one."""
    if not codes:
        return values
    if isinstance(values, np.ndarray):
        found = _holding(values, codes)
        return np.where(found, np.nan, values) if found.any() else values
    if hasattr(values, "tocsr"):
        if 0 in codes:
            return masked(values.toarray(), codes)
        rows = values.tocsr()
        return type(rows)((masked(rows.data, codes), rows.indices, rows.indptr), rows.shape)
    import polars as pl

    return pl.DataFrame([pl.Series(each.name, masked(each.to_numpy(), codes)) for each in values])


def _holding(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    """A code is compared as it would be stored: float32 holds neither -99.99 nor 1e20 exactly."""
    with np.errstate(over="ignore"):
        stored = np.array(codes, values.dtype if values.dtype.kind == "f" else float)
    found = np.isin(values, stored[np.isfinite(stored) == np.isfinite(codes)])
    return found

"""Cutting a table into runs of rows that take bounded memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import polars as pl

# Large enough to keep every core busy, small enough that a few at once go unnoticed.
BATCH_BYTES = 16 * 2**20
# What one task on a cluster reads.
PART_BYTES = 64 * 2**20


class Batch(NamedTuple):
    """Consecutive rows: their measurements, and the set-aside columns that label them."""

    values: Any  # A dense or sparse array, or a polars table.
    labels: pl.DataFrame | None


def stacked(blocks: Sequence[Any]) -> Any:
    """The values of consecutive batches as one."""
    if len(blocks) == 1:
        return blocks[0]
    if any(isinstance(block, np.ndarray) for block in blocks):
        return np.concatenate([np.asarray(block) for block in blocks])
    if hasattr(blocks[0], "tocsr"):
        import scipy.sparse

        return scipy.sparse.vstack(blocks, format="csr")
    import polars as pl

    return pl.concat(blocks, how="vertical_relaxed")


def row_slices(count: int, row_bytes: float, limit: int) -> list[slice]:
    """`row_ranges` of an array's rows."""
    return [slice(rows.start, rows.stop) for rows in row_ranges(range(count), row_bytes, limit)]


def row_ranges(rows: range, row_bytes: float, limit: int) -> list[range]:
    """Cut `rows` into consecutive ranges of at most `limit` bytes, and at least one row."""
    step = max(1, int(limit // max(1, row_bytes)))
    return [rows[start : start + step] for start in range(0, len(rows), step)]

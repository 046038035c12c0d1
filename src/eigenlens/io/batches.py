"""Cutting a table into runs of rows that take bounded memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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

    def select(self, columns: Sequence[str], labels: Sequence[str]) -> Batch | None:
        """These columns of a batch whose values are a polars table, if it has them."""
        import polars as pl

        values, text = self.values.to_dict(), {} if self.labels is None else self.labels.to_dict()
        if not (values.keys() >= set(columns) and text.keys() >= set(labels)):
            return None
        chosen = pl.DataFrame([text[name] for name in labels]) if labels else None
        return Batch(pl.DataFrame([values[name] for name in columns]), chosen)

    def cut(self, count: int, width: int) -> Iterator[tuple[Batch, float]]:
        """Its `count` rows in batches of bounded size, each with the share so far."""
        for rows in row_slices(count, 8 * width, BATCH_BYTES):
            labels = None if self.labels is None else self.labels[rows]
            yield Batch(self.values[rows], labels), rows.stop / count


def stacked(blocks: Sequence[Any]) -> Any:
    """The values of consecutive batches as one."""
    if isinstance(blocks[0], np.ndarray):
        return np.concatenate(blocks)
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

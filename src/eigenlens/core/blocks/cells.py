"""The slow look at every cell, taken only after a sum has come out non-finite or extreme."""

from collections.abc import Sequence

import numpy as np

from eigenlens.core.blocks.adjustment import (
    Adjustment,
    adjusted,
    pieces,
    shift_sparse,
    working_dtype,
)
from eigenlens.core.blocks.kinds import Block, SparseRows
from eigenlens.core.blocks.portable import piece_rows
from eigenlens.core.machine.devices import host_dtype, to_host
from eigenlens.errors import InputError, Message


class BadCellError(InputError):
    """A cell that is infinite or has no value. Rows and columns count from 0.

    Attributes:
        partition: That within which `row` counts, where the lengths of those before are unknown.
        problem: What else is wrong with the cell, as the rest of a sentence.
    """

    def __init__(
        self,
        row: int,
        column: int | str,
        infinite: bool,
        partition: int | None = None,
        problem: Message | None = None,
    ) -> None:
        super().__init__(row, column, infinite, partition, problem)
        self.row, self.column, self.infinite = row, column, infinite
        self.partition, self.problem = partition, problem

    @property
    def message(self) -> Message:
        within = "" if self.partition is None else f"in partition {self.partition}, "
        place = f"{within}the cell at row {self.row}, column {self.column!r} (counting from 0) "
        usual = "is infinite; correct" if self.infinite else "is missing (NaN); fill"
        return Message(place, self.problem or f"{usual} it or remove its row")

    def named(self, columns: Sequence[str] | None) -> BadCellError:
        if columns is None or isinstance(self.column, str):
            return self
        return BadCellError(self.row, columns[self.column], *self.args[2:])


def require_finite(block: Block, first_row: int, allow_nan: bool = False) -> None:
    """Raise for the first cell that is not a finite number."""

    def is_bad(values: np.ndarray) -> np.ndarray:
        return np.isinf(values) if allow_nan else ~np.isfinite(values)

    if isinstance(block, SparseRows):
        matrix = block.to_scipy().tocoo()
        if (bad := is_bad(matrix.data)).any():
            cells = zip(matrix.row[bad], matrix.col[bad], np.isinf(matrix.data[bad]), strict=True)
            row, column, infinite = min(cells)
            raise BadCellError(first_row + int(row), int(column), bool(infinite))
        return
    dtype = working_dtype(host_dtype(block))
    for span, piece, own in pieces(block, Adjustment(), piece_rows(block)):
        values = to_host(adjusted(piece, own, dtype))
        if (bad := is_bad(values)).any():
            row, column = divmod(int(bad.argmax()), block.shape[1])
            infinite = bool(np.isinf(values[row, column]))
            raise BadCellError(first_row + span.start + row, column, infinite)


def column_peaks(
    block: Block, adjustment: Adjustment, chosen: np.ndarray | None = None
) -> np.ndarray:
    """The largest adjusted magnitude in each column, or in the `chosen` ones."""
    dtype, roots = working_dtype(host_dtype(block)), adjustment.row_factor
    if chosen is not None and isinstance(block, np.ndarray):
        shift = None if adjustment.shift is None else adjustment.shift[chosen]
        parts = pieces(block, adjustment._replace(shift=shift), 1 + (1 << 20) // chosen.sum())
        return np.max([column_peaks(piece[:, chosen], own) for _, piece, own in parts], axis=0)
    peaks = np.zeros(block.shape[1])
    if isinstance(block, SparseRows):
        matrix = shift_sparse(block, adjustment.shift).to_scipy()
        weights = 1.0 if roots is None else np.repeat(roots, np.diff(matrix.indptr))
        np.maximum.at(peaks, matrix.indices, np.abs(matrix.data.astype(dtype)) * weights)
    else:
        for _, piece, own in pieces(block, adjustment, piece_rows(block)):
            values = to_host(adjusted(piece, own, dtype))
            peaks = np.maximum(peaks, np.abs(values).max(axis=0))
    if not np.isfinite(peaks).all():
        require_finite(block, adjustment.first_row)
        raise InputError("the values differ by more than float64 can hold; rescale the data")
    return peaks if chosen is None else peaks[chosen]

"""Naming a missing value or an infinity in a file's terms, where the core counts from 0."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from eigenlens.core.blocks.cells import BadCellError
from eigenlens.errors import InputError, quoted
from eigenlens.io.column_names import or_exclude
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labels import read_ids


@contextmanager
def naming_cells(dataset: Dataset | None, transposed: bool = False) -> Iterator[None]:
    """Around work on all of a file's rows, in their order. For other data it changes nothing."""
    try:
        yield
    except BadCellError as error:
        if dataset is None or not dataset.paths or error.partition is not None:
            raise
        transposed = dataset.options.transpose
        row, column = ("sample", "variable") if transposed else ("row", "column")
        name = error.column
        if name in (dataset.model_columns or ()):
            name = dataset.model_columns.index(name)  # type: ignore[union-attr]
        if dataset.columns and not isinstance(name, str):
            name = dataset.columns[name]
        place = (
            f"{row if transposed else 'data row'} {error.row + 1:,}{_id(dataset, error.row)}, "
            f"{column} {quoted(name) if isinstance(name, str) else name + 1}"
        )
        problem = "infinite; correct it" if error.infinite else "missing; fill it in"
        raise InputError(
            f"{dataset.title}, {place}: the value is {problem} or remove the {row}",
            or_exclude(name) if isinstance(name, str) and not dataset.is_matched else "",
        ) from None


def _id(dataset: Dataset, row: int) -> str:
    text = read_ids(dataset, np.array([row])).get(row)
    return f" ({quoted(text)})" if text else ""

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
def naming_cells(dataset: Dataset | None) -> Iterator[None]:
    """Around work on all of the dataset's rows, in their order."""
    try:
        yield
    except BadCellError as error:
        raise in_file_terms(error, dataset) from None


def in_file_terms(error: BadCellError, dataset: Dataset | None) -> InputError:
    """The error as it is, unless the cell is in a file."""
    if dataset is None or not dataset.paths or error.partition is not None:
        return error
    name, names = error.column, dataset.model_columns or dataset.columns or ()
    place = names.index(name) if isinstance(name, str) else name
    row, column = ("sample", "variable") if dataset.options.transpose else ("row", "column")
    id = read_ids(dataset, np.array([error.row])).get(error.row)
    cell = (
        f"{row if dataset.options.transpose else 'data row'} {error.row + 1:,}"
        f"{f' ({quoted(id)})' if id else ''}, "
        f"{column} {quoted(dataset.columns[place]) if dataset.columns else place + 1}"
    )
    if error.problem is not None:
        return InputError(f"{dataset.title}, {cell}: the value ", error.problem)
    is_fixed = dataset.is_matched or dataset.is_array
    problem = "infinite; correct it" if error.infinite else "missing; fill it in"
    return InputError(
        f"{dataset.title}, {cell}: the value is {problem} or remove the {row}",
        "" if is_fixed else or_exclude((dataset.columns or ())[place]),
    )

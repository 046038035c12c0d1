"""Naming a gap or an infinity in a file's own terms, where the core counts rows from 0."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from eigenlens.core.blocks.cells import BadCellError
from eigenlens.errors import InputError, quoted
from eigenlens.io.shard import OR_EXCLUDE
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.parts import read_ids


@contextmanager
def naming_cells(dataset: Dataset | None, transposed: bool) -> Iterator[None]:
    """Around work on all of the dataset's rows, in their order. Without one it changes nothing."""
    try:
        yield
    except BadCellError as error:
        if dataset is None or error.partition is not None:
            raise
        row, column = ("sample", "variable") if transposed else ("row", "column")
        name = error.named(dataset.columns).column
        place = (
            f"{row if transposed else 'data row'} {error.row + 1:,}{_id(dataset, error.row)}, "
            f"{column} {quoted(name) if isinstance(name, str) else name + 1}"
        )
        problem = "infinite; correct it" if error.infinite else "missing; fill it in"
        raise InputError(
            f"{dataset.title}, {place}: the value is {problem} or remove the {row}"
            + (OR_EXCLUDE if dataset.columns else "")
        ) from None


def _id(dataset: Dataset, row: int) -> str:
    text = read_ids(dataset, np.array([row])).get(row)
    return f" ({quoted(text)})" if text else ""

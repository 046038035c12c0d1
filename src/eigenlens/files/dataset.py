"""The two openers that the manual named before `read`, which does the work of both."""

import os
from collections.abc import Sequence
from typing import Any

from eigenlens.errors import InputError
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.matrices import as_table
from eigenlens.tables.reading import read


def open_dataset(path: str | os.PathLike[str], **options: Any) -> Dataset:
    """`read` for a path. It refuses at once a file that has no measurements."""
    return _measured(read(path, **options))


def dataset_of_table(
    table: Any,
    *,
    id: str | None = None,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
) -> Dataset:
    """`read` for a pandas, polars or Arrow table."""
    if (whole := as_table(table)) is None:
        raise InputError(
            f"cannot use {type(table).__name__} as a table; pass a pandas, polars or Arrow one"
        )
    return _measured(read(whole, id=id, columns=columns, exclude=exclude))


def _measured(dataset: Dataset) -> Dataset:
    id, columns, exclude, _ = dataset.choice
    return dataset.choose(id=id, columns=columns, exclude=exclude)

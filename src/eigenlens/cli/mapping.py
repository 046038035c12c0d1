"""Passing a file through a model, batch by batch, into another file."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.blocks.cells import BadCellError
from eigenlens.files.dataset import Batch, Dataset
from eigenlens.files.shard import BATCH_BYTES, placeholder, row_ranges
from eigenlens.files.writers import write_table
from eigenlens.report.wording import numbered


def component_names(model: Any) -> list[str]:
    """PC1, PC2 and so on."""
    return numbered("PC", len(model.components))


def variable_names(model: Any) -> list[str]:
    """The model's columns, by position where it was fitted without names."""
    return list(model.columns or map(placeholder, range(model.components.shape[1])))


def score_names(model: Any) -> list[str]:
    """The columns that `transform` gives. ZCA turns the scores back onto the variables."""
    return variable_names(model) if model.whiten == "zca" else component_names(model)


def write_mapped(path: Path, model: Any, dataset: Dataset, *, inverse: bool = False) -> int:
    """Write the dataset's labels with its scores, or their inverse, and count the rows.

    The dataset's columns must be in the model's order.
    """
    names = variable_names(model) if inverse else score_names(model)
    convert = model.inverse_transform if inverse else model.transform
    # A table keeps long integers exact beside floats, but its names must be the model's.
    as_table = not inverse and dataset.columns == model.columns
    n_rows = 0

    def converted() -> Iterator[Batch]:
        nonlocal n_rows
        for values, labels in _pieces(dataset, len(names)):
            is_table = hasattr(values, "to_numpy")
            try:
                result = convert(values.to_numpy() if is_table and not as_table else values)
            except BadCellError as error:
                # The model counts within the batch, and its names may not be the file's.
                column = error.column
                place = variable_names(model).index(column) if isinstance(column, str) else column
                raise BadCellError(n_rows + error.row, place, error.infinite) from None
            n_rows += values.shape[0]
            yield Batch(np.asarray(result), labels)

    write_table(path, names, converted())
    return n_rows


def _pieces(dataset: Dataset, width: int) -> Iterator[Batch]:
    """Batches whose results stay small too, though they are `width` wide and dense."""
    for values, labels in dataset.batches():
        for rows in row_ranges(range(values.shape[0]), 8 * width, BATCH_BYTES):
            cut = slice(rows.start, rows.stop)
            yield Batch(values[cut], None if labels is None else labels[cut])

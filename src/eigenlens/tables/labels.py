"""Reading the columns that label a dataset's rows, or have another part than being measured."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.errors import InputError, quoted
from eigenlens.io import roles
from eigenlens.io.batches import BATCH_BYTES, row_slices
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.selection import ANNOTATION

if TYPE_CHECKING:
    import polars as pl


def labelled_spans(dataset: Dataset) -> Iterator[tuple[slice, pl.DataFrame | None]]:
    """The rows of each batch, as a cut for results that are in their order, and their labels."""
    if not (names := dataset.label_names):
        count = dataset.source.rows
        yield from ((cut, None) for cut in row_slices(count, 8 * dataset.n_columns, BATCH_BYTES))
        return
    start = 0
    for labels in dataset.label_batches(names):
        yield slice(start, start := start + len(labels)), labels


def label_frame(dataset: Dataset, names: Sequence[str]) -> pl.DataFrame | None:
    """These set-aside columns in their own types, or None for no names."""
    if not names:
        return None
    import polars as pl

    return pl.concat(dataset.label_batches(names), how="vertical_relaxed")


def holds_numbers(dataset: Dataset, name: str) -> bool:
    """Whether a column is a quantity, and not labels. A rank may look like a running number."""
    return dataset.found[name].taken_for in (None, roles.ROW_NUMBER, ANNOTATION)


def read_numbers(dataset: Dataset, names: Sequence[str]) -> dict[str, np.ndarray]:
    if not names:
        return {}
    values = np.asarray(dataset.numbers(names).load(), float)
    return dict(zip(names, values.T, strict=True))


def read_weights(dataset: Dataset, name: str | None) -> np.ndarray | None:
    if name is None:
        return None
    weights = read_numbers(dataset, [name])[name]
    if dataset.paths and (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(bad.argmax())
        raise InputError(
            f"{dataset.title}, data row {row + 1:,}, column {quoted(name)}: weights must "
            f"be finite and not negative, and this one is {_spelled(weights[row]) or 'missing'}; "
            "give 0 to a row that should not count"
        )
    return weights


def read_labels(dataset: Dataset, names: Sequence[str]) -> dict[str, list[str]]:
    """Set-aside columns as text, which is empty where a cell is."""
    frame = label_frame(dataset, list(dict.fromkeys(names)))
    return {} if frame is None else {each.name: as_text(each.to_list()) for each in frame}


def read_ids(dataset: Dataset, rows: np.ndarray) -> dict[int, str]:
    """The ids of some rows, if the dataset has any."""
    ids: dict[int, str] = {}
    if dataset.id_column is None or not len(rows):
        return ids
    start = 0
    for labels in dataset.label_batches([dataset.id_column]):
        here = rows[(rows >= start) & (rows < start + len(labels))]
        texts = as_text(labels.to_series().gather(here - start).to_list())
        ids.update(zip(here.tolist(), texts, strict=True))
        if (start := start + len(labels)) > rows.max():
            break
    return ids


def as_text(cells: Sequence[Any]) -> list[str]:
    return [cell.strip() if isinstance(cell, str) else _spelled(cell) for cell in cells]


def _spelled(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        # A missing value turns a column of whole numbers into floats.
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    if type(cell) is datetime and cell.tzinfo is None:
        return str(cell).removesuffix(" 00:00:00")
    return "" if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)

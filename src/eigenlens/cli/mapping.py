"""Passing a file through a model, batch by batch, into another file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.machine.devices import to_host
from eigenlens.io.batches import BATCH_BYTES, Batch, row_slices
from eigenlens.io.column_names import placeholder, unused_name
from eigenlens.io.writers import write_frames, write_table
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.matrices import block_source
from eigenlens.wording import numbered


def component_names(model: Any) -> list[str]:
    """PC1, PC2 and so on."""
    return numbered("PC", len(model.components))


def variable_names(model: Any) -> list[str]:
    """The model's columns, by position where it was fitted without names."""
    return list(model.columns or map(placeholder, range(model.components.shape[1])))


def score_names(model: Any) -> list[str]:
    """The columns that `transform` gives. ZCA turns the scores back onto the variables."""
    return variable_names(model) if model.whiten == "zca" else component_names(model)


@dataclass
class Tally:
    """Of the rows that have passed."""

    n_rows: int = 0
    n_missing: int = 0


def write_mapped(path: Path, model: Any, dataset: Dataset, *, inverse: bool = False) -> Tally:
    """Write the dataset's labels with its scores, or their inverse.

    The dataset's columns must be in the model's order.
    """
    names, tally = variable_names(model) if inverse else score_names(model), Tally()
    results = _results(model, "inverse_transform" if inverse else "transform", dataset, tally)
    lists = _lists_column(dataset, names if inverse else ())
    write_table(path, names, map(_as_batch, results), spare=dataset.paths, vectors=lists)
    return tally


def _lists_column(dataset: Dataset, names: Sequence[str]) -> str | None:
    """Lists go back as lists, under the name that they came with, or that the model knows."""
    given = getattr(dataset.shards[0], "vectors", None)
    if given is None or dataset.columns != tuple(given.places):
        return None
    return names[0].removesuffix("[0]") if names and names[0].endswith("[0]") else given.column


def write_filled(path: Path, model: Any, dataset: Dataset) -> Tally:
    """Write the dataset with its missing values imputed, and a last column that names them."""
    names, tally = list(dataset.columns or variable_names(model)), Tally()
    results = _results(model, "impute", dataset, tally)
    if path.suffix.lower() == ".npy" or np.iscomplexobj(model.mean):
        write_table(path, names, map(_as_batch, results), spare=dataset.paths)
    else:
        write_frames(path, (_marked(*result, names) for result in results), spare=dataset.paths)
    return tally


def _as_batch(result: tuple[Any, Any, Any]) -> Batch:
    _, values, labels = result
    return Batch(to_host(_cells(values)), labels)


def _cells(values: Any) -> Any:
    return values.to_numpy() if hasattr(values, "to_numpy") else values


def _results(
    model: Any, method: str, dataset: Dataset, tally: Tally
) -> Iterator[tuple[Any, Any, Any]]:
    """Each batch's cells, what the model's method makes of them, and its labels."""
    # A table keeps long integers exact beside floats, but its names must be the model's.
    as_table = method != "inverse_transform" and dataset.columns == model.columns
    width = len(score_names(model)) if method == "transform" else len(model.mean)
    for values, labels in _pieces(dataset, width):
        cells = _cells(values)
        rows = values if as_table else cells
        if isinstance(rows, np.ndarray) and method == "transform":
            rows = block_source(rows, None)  # One product does not pay for loading the kernels.
        try:
            result = getattr(model, method)(rows)
        except BadCellError as error:
            # The model counts within the batch, and its names may not be the file's.
            column = error.column
            place = variable_names(model).index(column) if isinstance(column, str) else column
            raise BadCellError(
                tally.n_rows + error.row, place, error.infinite, problem=error.problem
            ) from None
        tally.n_rows += values.shape[0]
        tally.n_missing += _count_imputed(cells, model)
        yield cells, result, labels
        del cells, result  # Before the next batch is read.
    if hasattr(dataset.shards[0], "aligned"):  # Genotypes are imputed as they are read.
        tally.n_missing += dataset.source.n_imputed


def _count_imputed(cells: Any, model: Any) -> int:
    """A column that was empty in the fit stays so."""
    is_dense = isinstance(cells, np.ndarray)
    if not (missing := np.isnan(cells if is_dense else cells.data)).any():
        return 0
    columns = missing.nonzero()[1] if is_dense else cells.indices[missing]
    return int(np.isin(columns, model.gaps.empty_columns if model.gaps else (), invert=True).sum())


def _marked(cells: Any, filled: Any, labels: Any, names: list[str]) -> Any:
    import polars as pl

    if not isinstance(filled, pl.DataFrame):
        filled = pl.from_numpy(to_host(filled), schema=names, orient="row")
    frame = filled if labels is None else labels.hstack(filled)
    missing = np.isnan(to_host(cells)) & ~np.isnan(filled.to_numpy())
    texts: list[str | None] = [None] * len(missing)
    for row in np.flatnonzero(missing.any(axis=1)):
        texts[row] = "; ".join(names[column] for column in np.flatnonzero(missing[row]))
    return frame.with_columns(pl.Series(unused_name("filled", frame.columns), texts, pl.String))


def _pieces(dataset: Dataset, width: int) -> Iterator[Batch]:
    """Batches whose results stay small too, though they are `width` wide and dense."""
    for values, labels in dataset.batches():
        for cut in row_slices(values.shape[0], 8 * width, BATCH_BYTES):
            yield Batch(values[cut], None if labels is None else labels[cut])

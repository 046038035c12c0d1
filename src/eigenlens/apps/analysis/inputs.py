"""Gathering measurements, and what is known of their rows, from whatever the user has."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from eigenlens.apps.analysis.study import Observations
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.options import relative_weights
from eigenlens.errors import InputError, quoted
from eigenlens.io.shard import Hints
from eigenlens.statistics.supplementary import Categories
from eigenlens.tables.dataframes import TableSource, is_table
from eigenlens.tables.dataset import Dataset, dataset_of_table, open_files
from eigenlens.tables.opening import open_source
from eigenlens.tables.parts import (
    Parts,
    as_text,
    holds_numbers,
    read_labels,
    read_numbers,
    read_weights,
)


def gather(
    data: Any,
    hints: Hints,
    *,
    id: Any,
    group: Any,
    supplementary: Any,
    weights: Any,
    columns: Any,
    exclude: Any,
) -> tuple[Observations, Dataset | None]:
    """From `analyze`'s arguments, of which several are a column's name or its values.

    The dataset is that of a file, if one was read.
    """
    loose = dict(supplementary) if isinstance(supplementary, Mapping) else {}
    parts = Parts(
        _name(id),
        None if columns is None else _names("columns", columns),
        _names("exclude", exclude),
        _name(group),
        () if loose else _names("supplementary", supplementary),
        _name(weights),
    )
    dataset = _open(data, hints, parts)
    if dataset is None:
        found = Observations("the data", _matrix(data, hints, parts))
    else:
        dataset = parts.assign(dataset)
        found = observe(dataset, parts, group is None, _whole(dataset) if is_table(data) else None)

    rows = found.source.rows
    if id is not None and parts.id is None:
        found = replace(found, id_name="id", ids=as_text(_per_row("id", id, rows).tolist()))
    if weights is not None and parts.weights is None:
        found = replace(found, weights=relative_weights(weights, rows))
    if group is not None and group is not False and parts.group is None:
        name = str(getattr(group, "name", None) or "group")
        labels = Categories.of(name, as_text(_per_row("group", group, rows).tolist()))
        found = replace(found, group=labels, categories=(labels, *found.categories))
    for name, values in loose.items():
        found = _with_supplementary(found, str(name), _per_row(quoted(str(name)), values, rows))
    return found, dataset if dataset is not None and dataset.paths else None


def observe(
    dataset: Dataset, parts: Parts, find_group: bool = True, measurements: Any = None
) -> Observations:
    """From a dataset whose `parts` are assigned. `measurements` stand in for its own, if given."""
    source = _usable(open_source(dataset if measurements is None else measurements))
    group = parts.group
    if group is None and find_group:
        group = next(iter(dataset.group_columns), None)
    extra = [name for name in dict.fromkeys(parts.supplementary) if name != group]
    quantities = [name for name in extra if holds_numbers(dataset, name)]
    kinds = [name for name in (group, *extra) if name is not None and name not in quantities]
    labels = read_labels(
        dataset, [name for name in (dataset.id_column, *kinds) if name is not None]
    )
    categories = tuple(Categories.of(name, labels[name]) for name in kinds)
    weights = read_weights(dataset, parts)
    return Observations(
        dataset.title,
        source,
        id_name=dataset.id_column or "row",
        ids=None if dataset.id_column is None else labels[dataset.id_column],
        group=None if group is None else categories[0],
        weights=None if weights is None else relative_weights(weights, source.rows),
        numbers={
            name: _finite(name, each) for name, each in read_numbers(dataset, quantities).items()
        },
        categories=categories,
        set_aside=dataset.set_aside,
        notes=tuple(dataset.notes),
        paths=tuple(dataset.paths),
    )


def _whole(dataset: Dataset) -> Source:
    """A table's measurements where they lie, which is far quicker than batch by batch."""
    table = TableSource(dataset.load())
    source = MemorySource(table.block)
    source.columns = dataset.columns
    return source


def _name(value: Any) -> str | None:
    """A column's name, which pandas lets be a number, or None for anything else."""
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) else None


def _names(option: str, value: Any) -> list[str]:
    if value is None:
        return []
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(map(np.isscalar, names)):
        raise InputError(f"{option} must be a column's name or a list of names")
    return [str(name) for name in names]


def _open(data: Any, hints: Hints, parts: Parts) -> Dataset | None:
    if isinstance(data, str | os.PathLike):
        return open_files(data, hints)
    if hints.sheet is not None:
        raise InputError("sheet applies to a workbook's path; leave it out for data in memory")
    if not is_table(data):
        return None
    if hints.transpose:
        raise InputError("transpose applies to files and arrays; transpose the table beforehand")
    return dataset_of_table(data, columns=parts.columns)


def _matrix(data: Any, hints: Hints, parts: Parts) -> Source:
    if any(parts):
        raise InputError(
            "only tables and files have columns to choose by name; pass values, such as "
            "group=labels or supplementary={'age': ages}"
        )
    return _usable(open_source(np.transpose(data) if hints.transpose else data))


def _usable(source: Source) -> Source:
    if not source.replayable:
        raise InputError(
            "an analysis reads the rows more than once; pass a list of blocks or a path"
        )
    if source.dtype.kind == "c":
        raise InputError("an analysis needs real numbers; use pca for complex ones")
    return source


def _per_row(subject: str, values: Any, rows: int) -> np.ndarray:
    if np.ma.isMA(values):
        values = values.tolist()  # Masked cells become None.
    # NumPy would turn a NaN among strings into the text "nan".
    array = np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    if array.shape != (rows,):
        raise InputError(
            f"{subject} must have {rows:,} values, one for each row; got shape {array.shape}"
        )
    return array.astype(str) if array.dtype.kind in "MmS" else array


def _finite(name: str, values: np.ndarray) -> np.ndarray:
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"the supplementary column {quoted(name)} is infinite in data row "
            f"{infinite.argmax() + 1:,}; correct it or leave the cell empty"
        )
    return values


def _with_supplementary(found: Observations, name: str, values: np.ndarray) -> Observations:
    cells = values.tolist()
    texts = as_text(cells)
    filled = (cell for cell, text in zip(cells, texts, strict=True) if text)
    if all(isinstance(cell, Real) and not isinstance(cell, bool) for cell in filled):
        numbers = np.array([float(text or "nan") for text in texts])
        return replace(found, numbers=found.numbers | {name: _finite(name, numbers)})
    return replace(found, categories=(*found.categories, Categories.of(name, texts)))

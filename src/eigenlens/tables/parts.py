"""The columns of a dataset that have a part other than being measured, and reading them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.errors import InputError, quoted
from eigenlens.io import roles
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labels import label_frames, labelled_spans

SUPPLEMENTARY, WEIGHTS = "supplementary", "weights"


class Parts(NamedTuple):
    """What the user says of the columns, by name. What is left open is found out."""

    id: str | None = None
    columns: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    group: str | None = None
    supplementary: Sequence[str] = ()
    weights: str | None = None

    def assign(self, dataset: Dataset) -> Dataset:
        """The dataset with these columns set aside, each as what it is."""
        parts = dict.fromkeys(self.supplementary, SUPPLEMENTARY)
        for name, part in ((self.weights, WEIGHTS), (self.group, roles.GROUP)):
            if name is not None:
                parts[name] = part
        for name in self.columns or ():
            if name in parts:
                raise InputError(
                    f"{quoted(name)} cannot be both {parts[name]} and a measurement; choose one"
                )
        chosen = dataset.choose(id=self.id, columns=self.columns, exclude=[*self.exclude, *parts])
        if chosen.id_column is not None and chosen.set_aside[chosen.id_column] == roles.TEXT:
            parts[chosen.id_column] = roles.ID
        return replace(chosen, set_aside=chosen.set_aside | parts)


def holds_numbers(dataset: Dataset, name: str) -> bool:
    """Whether a column is a quantity, and not labels. A rank may look like a running number."""
    return dataset.found[name].taken_for in (None, roles.ROW_NUMBER)


def read_numbers(dataset: Dataset, names: Sequence[str]) -> dict[str, np.ndarray]:
    if not names:
        return {}
    values = np.asarray(dataset.choose(columns=names).load(), float)
    return dict(zip(names, values.T, strict=True))


def read_weights(dataset: Dataset, parts: Parts) -> np.ndarray | None:
    if parts.weights is None:
        return None
    weights = read_numbers(dataset, [parts.weights])[parts.weights]
    if dataset.paths and (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(bad.argmax())
        raise InputError(
            f"{dataset.title}, data row {row + 1:,}, column {quoted(parts.weights)}: weights must "
            f"be finite and not negative, and this one is {_spelled(weights[row]) or 'missing'}; "
            "give 0 to a row that should not count"
        )
    return weights


def read_labels(dataset: Dataset, names: Sequence[str]) -> dict[str, list[str]]:
    """Set-aside columns as text, which is empty where a cell is."""
    labels: dict[str, list[str]] = {name: [] for name in names}
    for frame in label_frames(dataset, names):
        for name, cells in labels.items():
            cells += as_text(frame[name].to_list())
    return labels


def read_ids(dataset: Dataset, rows: np.ndarray) -> dict[int, str]:
    """The ids of some rows, if the dataset has any."""
    ids: dict[int, str] = {}
    for span, labels in labelled_spans(dataset) if dataset.id_column and len(rows) else ():
        assert labels is not None
        here = rows[(rows >= span.start) & (rows < span.stop)]
        texts = as_text(labels.to_series().gather(here - span.start).to_list())
        ids.update(zip(here.tolist(), texts, strict=True))
        if span.stop > rows.max():
            break
    return ids


def as_text(cells: Sequence[Any]) -> list[str]:
    return [cell.strip() if isinstance(cell, str) else _spelled(cell) for cell in cells]


def _spelled(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        # A gap turns a column of whole numbers into floats.
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)

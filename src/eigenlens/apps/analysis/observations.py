"""Measurements and what else is known of their rows, gathered from a dataset and arguments."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.solvers.operator import Weights
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.decomposition.options import relative_weights
from eigenlens.errors import InputError, quoted
from eigenlens.io import roles
from eigenlens.model.fitting import Fit
from eigenlens.statistics.supplementary import Categories
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labels import as_text, holds_numbers, read_labels, read_numbers, read_weights
from eigenlens.tables.names import as_names
from eigenlens.tables.selection import SUPPLEMENTARY, WEIGHTS


class Screening(NamedTuple):
    """What a robust fit made of the rows. An empty or weightless one is in neither mask."""

    rows: Source  # As they were given.
    trusted: np.ndarray
    left_out: np.ndarray

    @classmethod
    def of(cls, fit: Fit, weights: np.ndarray | None) -> Screening | None:
        """Of a fit with these weights, if it was robust."""
        if fit.verdict is None:
            return None
        trusted = fit.verdict.trusted
        left_out = ~trusted if weights is None else ~trusted & (weights > 0)
        if fit.model.n_present < fit.model.n_rows:
            left_out &= count_missing(fit.observed) < fit.observed.width
        return cls(fit.source, trusted, left_out)


def count_missing(rows: Source) -> np.ndarray:
    """In each row."""
    return np.concatenate(rows.scan(RowPass(_missing_in_rows, "counting")))


def _missing_in_rows(cells: np.ndarray, _first_row: int) -> np.ndarray:
    return np.count_nonzero(np.isnan(cells), axis=1)


@dataclass(frozen=True, eq=False)
class Observations:
    """Measurements, and what else is known of their rows."""

    title: str
    source: Source
    id_name: str = "row"
    ids: list[str] | None = None
    group: Categories | None = None
    weights: Weights | None = None
    numbers: dict[str, np.ndarray] = field(default_factory=dict)  # Supplementary.
    categories: tuple[Categories, ...] = ()  # The group, supplementary ones, then other groupings.
    n_tabled: int = 0  # Of those, by the tables of categories. All are tested.
    set_aside: dict[str, str] = field(default_factory=dict)  # Column -> what it was taken for.
    notes: tuple[str, ...] = ()  # What was skipped or assumed in reading.
    paths: tuple[Path, ...] = ()  # The files that were read.
    screening: Screening | None = None  # By a robust fit. Only trusted rows have any weight.
    is_weighted: bool = False  # By the user, and not only to leave rows out of the fit.

    @property
    def trusted(self) -> np.ndarray | None:
        return None if self.screening is None else self.screening.trusted


class Parts(NamedTuple):
    """What `analyze` was told of the rows: each is a column's name, its values, or None."""

    id: Any = None
    group: Any = None  # False for none.
    supplementary: Any = ()  # Names, or a mapping from names to values.
    weights: Any = None

    @property
    def supplementary_names(self) -> tuple[str, ...]:
        if self.supplementary is None or isinstance(self.supplementary, Mapping):
            return ()
        return as_names("supplementary", self.supplementary)

    @property
    def has_own_ids(self) -> bool:
        return self.id is not None and _name(self.id) is None

    def assign(self, dataset: Dataset) -> Dataset:
        """The dataset with the named columns set aside, each as what it is."""
        aside = dict.fromkeys(self.supplementary_names, SUPPLEMENTARY)
        for given, part in ((self.weights, WEIGHTS), (self.group, roles.GROUP)):
            if (name := _name(given)) is not None:
                aside[name] = part
        return dataset.assign(id=_name(self.id), aside=aside)

    def hold(self, dataset: Dataset) -> Dataset:
        """That dataset, parsed once for its measurements and all of these."""
        numbers = [name for name in self.supplementary_names if holds_numbers(dataset, name)]
        return dataset.held([*numbers, *filter(None, [_name(self.weights)])])


def observe(dataset: Dataset, parts: Parts, source: Source) -> Observations:
    """From a dataset whose `parts` are assigned, and the source of its measurements."""
    if not source.replayable:
        raise InputError(
            "an analysis reads the rows more than once; pass a list of blocks or a path"
        )
    if source.dtype.kind == "c":
        raise InputError("an analysis needs real numbers; use pca for complex ones")
    rows, id_name = source.rows, dataset.id_column
    found = () if parts.group is False else dataset.group_columns
    group = next(iter(found), None) if parts.group is None else _name(parts.group)
    extra = [name for name in dict.fromkeys(parts.supplementary_names) if name != group]
    numbers = read_numbers(dataset, [name for name in extra if holds_numbers(dataset, name)])
    named = [name for name in (group, *extra) if name is not None and name not in numbers]
    others = [name for name in found if name not in named]
    labels = read_labels(dataset, [*filter(None, [id_name]), *named, *others])
    categories = [Categories.of(name, labels[name]) for name in named]

    if group is None and parts.group is not None and parts.group is not False:
        group = str(getattr(parts.group, "name", None) or "group")
        categories.insert(0, Categories.of(group, as_text(_per_row("group", parts.group, rows))))
    loose = parts.supplementary if isinstance(parts.supplementary, Mapping) else {}
    for name, values in zip(map(str, loose), loose.values(), strict=True):
        cells = _per_row(quoted(name), values, rows)
        texts = as_text(cells)
        if all(_is_number(cell) for cell, text in zip(cells, texts, strict=True) if text):
            numbers[name] = np.array([float(text or "nan") for text in texts])
        else:
            categories.append(Categories.of(name, texts))

    weights = (
        parts.weights
        if _name(parts.weights) is None
        else read_weights(dataset, _name(parts.weights))
    )
    observed = Observations(
        dataset.title,
        source,
        id_name=id_name or "row",
        ids=labels[id_name] if id_name else None,
        group=None if group is None else categories[0],
        weights=None if weights is None else relative_weights(weights, rows),
        numbers={name: _finite(name, values) for name, values in numbers.items()},
        categories=(*categories, *(Categories.of(name, labels[name]) for name in others)),
        n_tabled=len(categories) + len(others) * (parts.group is None),
        set_aside=dataset.set_aside,
        notes=tuple(dataset.remarks),
        paths=tuple(path.absolute() for path in dataset.paths),
        is_weighted=weights is not None,
    )
    if parts.has_own_ids:
        return replace(observed, id_name="id", ids=as_text(_per_row("id", parts.id, rows)))
    return observed


def _name(value: object) -> str | None:
    """A column's name, which pandas lets be a number, or None for anything else."""
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) else None


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool)


def _per_row(subject: str, values: Any, rows: int) -> list[object]:
    if np.ma.isMA(values):
        values = values.tolist()  # Masked cells become None.
    # NumPy would turn a NaN among strings into the text "nan".
    array = np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    if array.shape != (rows,):
        raise InputError(
            f"{subject} must have {rows:,} values, one for each row; got shape {array.shape}"
        )
    return (array.astype(str) if array.dtype.kind in "MmS" else array).tolist()


def _finite(name: str, values: np.ndarray) -> np.ndarray:
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"the supplementary column {quoted(name)} is infinite in data row "
            f"{infinite.argmax() + 1:,}; correct it or leave the cell empty"
        )
    return values

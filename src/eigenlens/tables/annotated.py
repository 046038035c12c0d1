"""A matrix whose names are stored apart from its numbers, as single cells and genotypes are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError, listed
from eigenlens.io import batches, roles
from eigenlens.io.batches import Batch, row_slices
from eigenlens.io.column_names import unused_name
from eigenlens.io.roles import Role
from eigenlens.tables.matrix_shard import batches_of, values_of
from eigenlens.tables.selection import ANNOTATION

if TYPE_CHECKING:
    import polars as pl


class AnnotatedShard(ABC):
    """A shard whose columns are the rows' `labels`, the id first, and then the `variables`.

    A label is a list of text or a pandas column. Variables in `unused` count only if chosen.
    """

    kind, has_header = "annotated", True
    samples: tuple[str, ...] = ()

    def __init__(
        self,
        path: Path | None,
        title: str,
        labels: Mapping[str, Any],
        variables: Sequence[str],
        unused: Sequence[str] = (),
    ) -> None:
        self.path, self.title, self._unused = path, title, unused
        self.variables, self._labels = tuple(variables), {}
        self._places = dict(zip(self.variables, range(len(self.variables)), strict=True))
        for name, column in labels.items():
            self._labels[unused_name(name, self._places)] = column
        self.names: tuple[str, ...] | None = (*self._labels, *self.variables)
        self.width, self._count = len(self.names), len(next(iter(labels.values())))
        self.n_rows: int | None = self._count
        self.paths = [] if path is None else [path]
        self.notes: list[str] = []
        self._opened: dict[tuple[str, ...], Source] = {}
        if not (self._count and self.variables):
            raise InputError(f"{title} is empty; check that it was saved completely")

    @abstractmethod
    def open(self, places: np.ndarray | None) -> Source:
        """The variables in these places, or all."""

    def matrix(self, columns: Sequence[str]) -> Source:
        """These variables. They are read, if they are held, only once."""
        if (columns := tuple(columns)) not in self._opened:
            if labels := [name for name in self._labels if name in columns]:
                raise InputError(f"{self.title} has {listed(labels)} beside its matrix, not in it")
            is_all = columns == self.variables
            places = None if is_all else np.array([self._places[name] for name in columns])
            self._opened = {columns: self.open(places)}
        return self._opened[columns]

    def roles(self) -> dict[str, Role]:
        id, *others = self._labels
        found = {id: Role(roles.ID, True)} | {name: self._role(name) for name in others}
        found |= dict.fromkeys(self.variables, roles.MEASUREMENT)
        return found | dict.fromkeys(self._unused, Role(roles.NOT_CHOSEN))

    def _role(self, name: str) -> Role:
        column = self._labels[name]
        if not isinstance(column, list) and column.dtype.kind in "iuf":
            return Role(ANNOTATION)
        first = getattr(column, "iloc", column)[: roles.sample_size(len(self._labels))]
        return roles.of_text(name, list(map(str, first)))._replace(distinct=False)

    def nbytes(self, columns: Sequence[str]) -> int:
        if self._labels.keys() >= set(columns[: len(self._labels) + 1]):
            return 8 * self._count * len(columns)
        source = self.matrix(columns)
        return source.stored * source.dtype.itemsize

    def head(self, columns: Sequence[str]) -> pl.DataFrame:
        return self._frame(columns).head(roles.sample_size(len(columns)))

    def load(self, columns: Sequence[str]) -> Any:
        if self._labels.keys() >= set(columns):
            return self._frame(columns)
        return values_of(self.matrix(columns))

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        frame, start = self._frame(labels) if labels else None, 0
        if self._labels.keys() >= set(columns):
            numbers = self._frame(columns).to_numpy() if columns else np.empty((self._count, 0))
            cuts = row_slices(self._count, 8 * len(columns), batches.BATCH_BYTES)
            parts: Iterator[Any] = (numbers[cut] for cut in cuts)
        else:
            parts = batches_of(self.matrix(columns))
        for values in parts:
            cut = slice(start, start := start + values.shape[0])
            yield Batch(values, None if frame is None else frame[cut]), start / self._count

    def split(self) -> list[AnnotatedShard]:
        raise InputError(f"{self.title} cannot be spread over a cluster; it streams on one machine")

    def _frame(self, names: Sequence[str]) -> pl.DataFrame:
        import polars as pl

        from eigenlens.tables.from_pandas import converted

        if inner := [name for name in names if name not in self._labels]:
            raise InputError(f"{self.title} has {listed(inner)} in its matrix, not beside it")
        columns = ((name, self._labels[name]) for name in names)
        return pl.DataFrame(
            [pl.Series(n, c) if isinstance(c, list) else converted(n, c) for n, c in columns]
        )

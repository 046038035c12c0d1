"""A field's matrix as a source, whose results come back with their coordinates."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eigenlens.core.sources.arrays import dense_block
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.tables.fields import Field, take_columns


class OfField:
    """What the sources of a field share, in memory or under Dask."""

    field: Field
    columns: tuple[str, ...] | None

    def lie_on(self, field: Field) -> None:
        self.field, self.columns = field, field.labels if field.has_labels else None

    def labelled(self, rows: Any, names: Callable[[], Sequence[str]]) -> Any:
        given, own = names(), self.field.labels
        if len(given) != len(own) or set(given) != set(own):
            return self.field.series(rows, "component", given)
        if tuple(given) != own:
            position = {name: index for index, name in enumerate(given)}
            rows = take_columns(rows, np.array([position[name] for name in own]))
        return self.field.unflattened(rows)


class FieldCells(OfField, MemorySource):
    def __init__(self, matrix: np.ndarray, field: Field) -> None:
        super().__init__(dense_block(matrix))
        self.lie_on(field)

    def select(self, indices: Sequence[int]) -> MemorySource:
        chosen = self.holding(take_columns(self.cells(), np.asarray(indices)))
        chosen.columns = self.columns and tuple(self.columns[index] for index in indices)
        return chosen

    def refilled(self, filled: MemorySource) -> Any:
        names = (self.columns and filled.columns) or self.field.labels
        return self.labelled(np.array(filled.cells()), lambda: names)

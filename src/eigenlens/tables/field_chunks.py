"""A field under Dask as a source."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.core.sources.arrays import array_source
from eigenlens.core.sources.cluster import ClusterSource
from eigenlens.tables.field_sources import OfField
from eigenlens.tables.fields import Field, take_columns

# Bytes for each place. Block Lanczos would take about as many for its basis and its products.
_MOST_TRANSPOSED = 1 << 14


class FieldChunks(OfField, ClusterSource):
    def __init__(self, matrix: Any, field: Field) -> None:
        super().__init__(matrix, array_source)
        self._matrix = matrix
        # A transpose needs every chunk at once.
        is_short = len(matrix) * matrix.dtype.itemsize <= _MOST_TRANSPOSED
        self.transposable = matrix.numblocks[0] == 1 or (
            is_short and memory.fits(2 * matrix.nbytes)
        )
        self.lie_on(field)

    def select(self, indices: Sequence[int]) -> ClusterSource:
        chosen = FieldChunks(take_columns(self._matrix, np.asarray(indices)), self.field)
        chosen.columns = self.columns and tuple(self.columns[index] for index in indices)
        return chosen

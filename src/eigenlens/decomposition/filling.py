"""What a model knows of gaps, and how it fills those of new rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.blocks.adjustment import working_dtype
from eigenlens.blocks.cells import BadCellError
from eigenlens.blocks.kinds import to_host
from eigenlens.decomposition.factors import LEAST_NOISE, Factors, as_real
from eigenlens.sources.base import Source, is_single
from eigenlens.sources.filled import Fill, FilledSource, filled_copy
from eigenlens.sources.memory import MemorySource

if TYPE_CHECKING:
    from eigenlens.decomposition.model import PCAModel


@dataclass(frozen=True, eq=False, repr=False)
class Gaps:
    """The gaps that a fit met, and how it filled them.

    Attributes:
        by_column: How many each column had.
        empty_columns: The places of those without any value. They are filled with 0.
        n_empty_rows: How many rows had no value. They are filled with the centre.
        cross_validated: Whether cross-validation chose `rank`, and not `k`.
    """

    by_column: np.ndarray
    empty_columns: tuple[int, ...]
    n_empty_rows: int
    cross_validated: bool
    factors: Factors

    @property
    def rank(self) -> int:
        """Of the model that filled them. At 0, that is the columns' means."""
        parts = len(self.factors.mean) // len(self.by_column)  # Two, of complex numbers.
        return -(-self.factors.rank // parts)

    def __repr__(self) -> str:
        empty = f", n_empty_rows={self.n_empty_rows}" * bool(self.n_empty_rows)
        empty += f", empty_columns={self.empty_columns}" * bool(self.empty_columns)
        how = ", cross-validated" * self.cross_validated
        return f"Gaps({self.by_column.sum()} filled at rank {self.rank}{how}{empty})"


def implied_factors(model: PCAModel) -> Factors:
    """Probabilistic PCA from the components, with each column's own variance kept."""
    spread = model.column_std
    varies, real = spread > 0, ~model.is_null
    deviations = model.singular_values.astype(float) / model.divisor**0.5
    directions = to_host(model.components)[real]
    directions = directions.astype(working_dtype(directions.dtype))
    factor = deviations[real, None] * directions * varies
    if not model.scaled:
        factor = factor / np.where(varies, spread, 1)
    shares, freedom = model.variance_ratios[real].astype(float), model.n_rows - 1
    columns, rounding = int(varies.sum()), 1e-6 if is_single(to_host(model.components).dtype) else 0
    rest = max(1 - shares.sum(), 0)
    if len(shares) and len(real) >= min(freedom, columns):  # All are there: units can be set aside.
        _, values, directions = np.linalg.svd(factor, full_matrices=False)
        factor, shares, rest = values[:, None] * directions, values**2 / columns, 0
    # The variance of each direction that the first 0, 1, ... components leave.
    counts = np.arange(len(shares) + 1)
    left = np.cumsum(np.append(shares, rest)[::-1])[::-1] / np.maximum(columns - counts, 1)
    rank = len(shares)
    if 2 * rank > min(freedom, columns) > 0 and len(real) == rank:
        # So many components fit the noise too. Those no larger than noise would give are left out.
        rows = np.maximum(freedom - counts, 1)
        edges = left * (1 + np.sqrt(np.maximum(columns - counts, 0) / rows)) ** 2
        rank = max(int(np.flatnonzero(shares > edges[:-1] * (1 + 1e-9)).max(initial=0)) + 1, 1)
    loadings = factor[:rank] * np.sqrt(np.maximum(1 - left[rank] / shares[:rank], 0))[:, None]
    noise = np.maximum(1 - (np.abs(loadings) ** 2).sum(axis=0), LEAST_NOISE + rounding)
    if loadings.dtype.kind != "c":
        return Factors(model.mean.astype(float), spread.astype(float), loadings, noise)
    loadings = as_real(np.vstack([loadings, 1j * loadings])) / 2**0.5
    return Factors(as_real(model.mean), np.repeat(spread, 2), loadings, np.repeat(noise / 2, 2))


def imputed(source: Source, matching: Source, fill: Fill, names: tuple[str, ...]) -> Any:
    """The rows of `source`, which are `matching` in the model's order, in their own container."""
    try:
        if not isinstance(matching, MemorySource):
            dtype = working_dtype(matching.dtype, is_single(matching.dtype))
            return source.labelled(FilledSource(matching, fill).cells(dtype), lambda: names)
        assert isinstance(source, MemorySource)
        return source.refilled(filled_copy(matching, fill))
    except BadCellError as error:
        raise error.named(matching.columns) from None

"""What a model knows of gaps, and how it fills those of new rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.blocks.kinds import host_dtype, to_host
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.statistics.missing.factor_model import EXACT_NOISE, LEAST_NOISE, Factors, as_real
from eigenlens.statistics.missing.imputed_source import Fill, filled_cells, filled_copy

if TYPE_CHECKING:
    from eigenlens.model.result import PCAModel


@dataclass(frozen=True, eq=False, repr=False)
class Gaps:
    """The gaps that a fit met, and how it filled them.

    Attributes:
        by_column: How many each column had.
        empty_columns: The places of those without any value. They are filled with 0.
        n_empty_rows: How many rows had no value. They take no part in the fit.
        cross_validated: Whether cross-validation chose `rank`, and not `k`.
    """

    by_column: np.ndarray
    empty_columns: tuple[int, ...]
    n_empty_rows: int
    cross_validated: bool
    factors: Factors

    @property
    def n_filled(self) -> int:
        """The gaps outside the empty rows."""
        return int((self.by_column - self.n_empty_rows).sum())

    @property
    def rank(self) -> int:
        """Of the model that filled them. At 0, that is the columns' means."""
        parts = len(self.factors.mean) // len(self.by_column)  # Two, of complex numbers.
        return -(-self.factors.rank // parts)

    def __repr__(self) -> str:
        empty = f", n_empty_rows={self.n_empty_rows}" * bool(self.n_empty_rows)
        empty += f", empty_columns={self.empty_columns}" * bool(self.empty_columns)
        how = ", cross-validated" * self.cross_validated
        return f"Gaps({self.n_filled} filled at rank {self.rank}{how}{empty})"


def _loadings(
    factor: np.ndarray, shares: np.ndarray, rest: float, freedom: int, columns: int
) -> np.ndarray:
    """Components with these `shares` of the variance, less the noise that is in them."""
    counts, rank = np.arange(len(shares) + 1), len(shares)
    others = np.maximum(columns - counts, 1)
    noise = np.cumsum(np.append(shares, rest)[::-1])[::-1] / others  # Left by 0, 1, ... of them.
    if 2 * rank > min(freedom, columns):
        # So many components fit the noise too. Those no larger than noise would give are left out.
        edges = noise * (1 + np.sqrt(others / np.maximum(freedom - counts, 1))) ** 2
        rank = max(int(np.cumprod(shares > edges[:-1]).sum()), 1)
    return factor[:rank] * np.sqrt(np.maximum(1 - noise[rank] / shares[:rank], 0))[:, None]


def _standard_loadings(model: PCAModel) -> np.ndarray:
    """In units of each column's standard deviation."""
    varies, real = model.column_std > 0, ~model.is_null
    spread = np.where(varies, model.column_std, model.column_std.max() or 1)
    deviations = model.singular_values[real].astype(float) / model.divisor**0.5
    factor = deviations[:, None] * to_host(model.components)[real] * varies
    factor = factor if model.scaled else factor / spread
    freedom, columns = model.n_present - 1, int(varies.sum())
    if not (real.all() and columns):  # There is no noise.
        return factor
    if len(real) < min(freedom, columns):
        shares = model.variance_ratios.astype(float)
        return _loadings(factor, shares, max(1 - shares.sum(), 0), freedom, columns)

    def in_units(sizes: np.ndarray) -> np.ndarray:
        left, values, _ = np.linalg.svd(factor * sizes, full_matrices=False)
        shares = np.maximum(values**2, 1e-300)
        return _loadings(left.conj().T @ factor, shares, 0, freedom, columns)

    # With every component at hand, the units are those in which the noise is the more even.
    return min(in_units(np.ones(len(spread))), in_units(spread / spread.max()), key=len)


def implied_factors(model: PCAModel) -> Factors:
    """Probabilistic PCA from the components, with each column's own variance kept."""
    loadings, spread = _standard_loadings(model), model.column_std
    least = 1e-6 if is_single(host_dtype(model.components)) else LEAST_NOISE
    noise = np.maximum(1 - (np.abs(loadings) ** 2).sum(axis=0), least)
    if loadings.dtype.kind != "c":
        return Factors(model.mean.astype(float), spread.astype(float), loadings, noise)
    loadings = as_real(np.vstack([loadings, 1j * loadings])) / 2**0.5
    return Factors(as_real(model.mean), np.repeat(spread, 2), loadings, np.repeat(noise / 2, 2))


def missing_shares(model: PCAModel) -> np.ndarray:
    """Of each column's cells in the fit."""
    if (gaps := model.gaps) is None:
        return np.zeros(len(model.mean))
    return (gaps.by_column - gaps.n_empty_rows) / model.n_present


def filling_errors(model: PCAModel) -> np.ndarray:
    """Each column's noise, and the doubt that a row's other cells leave of its factors."""
    filler, width = model.filler, len(model.mean)
    seen = np.repeat(1 - missing_shares(model), len(filler.mean) // width)
    white = filler.loadings * np.sqrt(seen / filler.noise)
    basis = np.linalg.qr(np.vstack([white.T, np.eye(filler.rank)]))[0][: len(seen)]
    leverage = np.minimum(np.vecdot(basis, basis), 1 - 1e-12)
    variances = filler.noise * (1 + leverage / (1 - leverage) / np.maximum(seen, 1e-12))
    errors = np.sqrt(np.minimum(variances, 1)) * filler.spread * (filler.noise > EXACT_NOISE)
    return np.hypot.reduce(errors.reshape(width, -1), axis=1)


def complete_deviations(model: PCAModel) -> np.ndarray:
    """Of the scores of complete rows, which have the noise that filled cells lack."""
    deviations = model.singular_values.astype(float) / model.divisor**0.5
    if not (model.gaps and model.gaps.n_filled):
        return deviations
    lost = model.filling_errors * np.sqrt(missing_shares(model))
    lost /= 1 if model.scale is None else model.scale
    return np.hypot(deviations, np.hypot.reduce(np.abs(to_host(model.components)) * lost, axis=1))


def imputed(source: Source, matching: Source, fill: Fill, names: tuple[str, ...]) -> Any:
    """The rows of `source`, which are `matching` in the model's order, in their own container."""
    try:
        if not isinstance(matching, MemorySource):
            dtype = working_dtype(matching.dtype, is_single(matching.dtype))
            return source.labelled(filled_cells(matching, fill, dtype), lambda: names)
        assert isinstance(source, MemorySource)
        return source.refilled(filled_copy(matching, fill))
    except BadCellError as error:
        raise error.named(matching.columns) from None

"""Probabilistic PCA (Tipping and Bishop 1999): the factor model that components imply."""

import numpy as np

from eigenlens.core.sources.base import is_single
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.statistics.missing.factor_model import LEAST_NOISE, Factors, as_real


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


def _standard_loadings(model: PrincipalComponents, n_present: int) -> np.ndarray:
    """In units of each column's standard deviation."""
    varies, real = model.column_std > 0, ~model.is_null
    spread = np.where(varies, model.column_std, model.column_std.max() or 1)
    deviations = model.singular_values[real].astype(float) / model.divisor**0.5
    factor = deviations[:, None] * model.basis[real] * varies
    if model.scaling != "standard":
        factor = factor / spread if model.scale is None else factor * (model.scale / spread)
    freedom, columns = n_present - 1, int(varies.sum())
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


def probabilistic_pca(model: PrincipalComponents, n_present: int | None = None) -> Factors:
    """With each column's own variance kept. `n_present` is the number of rows, less empty ones."""
    loadings, spread = _standard_loadings(model, n_present or model.n_rows), model.column_std
    least = 1e-6 if is_single(model.basis.dtype) else LEAST_NOISE
    noise = np.maximum(1 - (np.abs(loadings) ** 2).sum(axis=0), least)
    if loadings.dtype.kind != "c":
        return Factors(model.mean.astype(float), spread.astype(float), loadings, noise)
    loadings = as_real(np.vstack([loadings, 1j * loadings])) / 2**0.5
    return Factors(as_real(model.mean), np.repeat(spread, 2), loadings, np.repeat(noise / 2, 2))

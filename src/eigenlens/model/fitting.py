"""The public `pca`, which puts the statistics on top of the decomposition."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from eigenlens.core.solvers.operator import Weights
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source
from eigenlens.decomposition import options
from eigenlens.decomposition.principal import Scatter
from eigenlens.errors import listed
from eigenlens.model.result import PCAModel, Recommendation
from eigenlens.statistics.missing import despite_gaps
from eigenlens.statistics.robust import Verdict, judge_rows, rereadable
from eigenlens.statistics.selection import fit_recommended
from eigenlens.tables.opening import open_source


def pca(
    X: Any,
    k: int | float | Literal["auto"] | None = None,
    *,
    scale: bool = False,
    whiten: bool | str = False,
    weights: Any = None,
    robust: bool = False,
    tol: float | None = None,
) -> PCAModel:
    """Principal component analysis of the rows of X.

    Args:
        X: An array, a sparse matrix, a table, a path, row blocks, or a Dask or device array.
            NaN, masked and empty cells are gaps, which are filled from the other cells.
        k: How many components: a count, a share of the variance in (0, 1), None for all, or
            "auto" for those that stand out from noise, as `model.recommendation` explains.
        scale: Divide each column by its standard deviation.
        whiten: True gives scores of unit variance; "zca" also turns them back to the columns.
        weights: A relative weight for each row.
        robust: Leave outliers out of the fit, and keep limits for `model.outliers`.
        tol: The relative residual to reach, in place of the promised one.

    >>> model = pca([[0, 0], [2, 1], [4, 2]], k=1)
    >>> model.variances.round(6)
    array([5.])
    """
    model = fit_pca(X, k, scale=scale, whiten=whiten, weights=weights, robust=robust, tol=tol).model
    warn_if_empty(model)
    return model


@dataclass(frozen=True)
class Fit:
    """`model` is the ordinary PCA of `rows` with `counts` for weights."""

    model: PCAModel
    rows: Source  # With their gaps filled.
    counts: np.ndarray | None  # 0 for an empty row, and for one that is not trusted.
    verdict: Verdict | None  # Of a robust fit.
    scatter: Scatter  # What was decomposed.
    spectrum: PCAModel  # The model with the `further` components too.

    def __iter__(self) -> Any:
        return iter((self.model, self.rows, self.counts, self.verdict))

    @property
    def weights(self) -> Weights | None:
        return _relative(self.counts)


def _relative(counts: np.ndarray | None) -> Weights | None:
    return None if counts is None else options.relative_weights(counts, None)


def fit_pca(
    X: Any,
    k: Any,
    *,
    scale: bool = False,
    whiten: bool | str = False,
    weights: Any = None,
    robust: bool = False,
    tol: float | None = None,
    fewest: int = 1,
    further: int = 0,
) -> Fit:
    """What `pca` gives, without its warning, and what it was fitted to.

    Args:
        fewest: How many components "auto" keeps at least, where there are so many.
        further: How many more `Fit.spectrum` has; all, where that is cheap.
    """
    scale, whiten = options.checked_flag("scale", scale), options.checked_whiten(whiten)
    robust, tol = options.checked_flag("robust", robust), options.checked_tol(tol)
    source = rereadable(open_source(X)) if robust else open_source(X)
    if weights is not None:
        weights = options.relative_weights(weights, source.rows if source.replayable else None)
    given = weights and weights.counts
    verdict = judge_rows(source, k, scale, given) if robust else None
    is_auto = isinstance(k, str) and k == "auto"
    if not (is_auto or source.replayable):
        Truncation.make(k, source.width)  # A bad k must not cost the user the stream.

    def fit_rows(rows: Source, counts: np.ndarray | None) -> PCAModel:
        own = weights if counts is given else _relative(counts)
        if is_auto:
            return fit_recommended(rows, scale, whiten, own, tol)
        return PCAModel.of(Scatter(rows, own).components(k, scale, tol), whiten=whiten)

    counts = verdict.counts if verdict else given
    model, (rows, counts, gaps) = despite_gaps(fit_rows, source, k, counts, relative=True)
    if gaps and gaps.n_filled and model.recommendation and model.recommendation.k > gaps.rank:
        # Filled cells have no noise, which can make the noise of the others look like a pattern.
        reason = f"Components beyond {gaps.rank} do not help to predict cells that are held out."
        advice = Recommendation(gaps.rank, reason)
        model = replace(model.leading(max(gaps.rank, 1)), recommendation=advice)
    model = model.with_gaps(gaps)
    scatter, spectrum = Scatter(rows, weights if counts is given else _relative(counts)), model
    if further:
        most = min(scatter.n_rows - 1, scatter.width)
        is_cheap = most <= 500 and most * scatter.width <= 10_000_000
        shown = most if is_cheap else min(most, len(model.singular_values) + further)
        spectrum = PCAModel.of(scatter.components(shown, scale, tol)).with_gaps(gaps)
        if model.recommendation and len(model.singular_values) < fewest:
            model = replace(spectrum.leading(fewest), recommendation=model.recommendation)
    model = verdict.completed(model, source) if verdict else model
    return Fit(model, rows, counts, verdict, scatter, spectrum)


def warn_if_empty(model: PCAModel) -> None:
    if (gaps := model.gaps) is None:
        return
    if names := [model.column_names[index] for index in gaps.empty_columns]:
        warnings.warn(
            f"empty columns count as all 0: {listed(names)}; leave them out", stacklevel=3
        )
    if gaps.n_empty_rows:
        warnings.warn(f"empty rows are left out of the fit: {gaps.n_empty_rows:,}", stacklevel=3)

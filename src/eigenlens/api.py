"""The public `pca`, which puts the statistics on top of the decomposition."""

import warnings
from dataclasses import replace
from typing import Any, Literal

from eigenlens.decomposition import options
from eigenlens.decomposition.model import PCAModel, Recommendation
from eigenlens.decomposition.principal import fit
from eigenlens.errors import listed
from eigenlens.solvers.request import Request
from eigenlens.sources.base import Source
from eigenlens.sources.opening import open_source
from eigenlens.statistics.choice import fit_recommended
from eigenlens.statistics.gaps import despite_gaps
from eigenlens.statistics.robust import Verdict, judge_rows, rereadable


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
    fitting = fit_robust if options.checked_flag("robust", robust) else fit_completed
    model = fitting(X, k, scale=scale, whiten=whiten, weights=weights, tol=tol)[0]
    warn_if_empty(model)
    return model


def fit_completed(
    X: Any,
    k: Any,
    *,
    scale: bool = False,
    whiten: bool | str = False,
    weights: Any = None,
    tol: float | None = None,
) -> tuple[PCAModel, Source]:
    """What `pca` gives, without its warning, and the rows with their gaps filled."""
    scale, whiten = options.checked_flag("scale", scale), options.checked_whiten(whiten)
    tol, source = options.checked_tol(tol), open_source(X)
    if weights is not None:
        weights = options.relative_weights(weights, source.rows if source.replayable else None)
    is_auto = isinstance(k, str) and k == "auto"
    if not (is_auto or source.replayable):
        Request.make(k, source.width)  # A bad k must not cost the user the stream.

    def fit_rows(rows: Source) -> PCAModel:
        if is_auto:
            return fit_recommended(rows, scale, whiten, weights, tol)
        return fit(rows, k, scale, whiten, weights, tol)

    model, source, gaps = despite_gaps(fit_rows, source, k, weights and weights.counts)
    if gaps and model.recommendation and model.recommendation.k > gaps.rank:
        # Filled cells have no noise, which can make the noise of the others look like a pattern.
        reason = f"Components beyond {gaps.rank} do not help to predict cells that are held out."
        advice = Recommendation(gaps.rank, reason)
        model = replace(model.leading(max(gaps.rank, 1)), recommendation=advice)
    return model.with_gaps(gaps), source


def fit_robust(
    X: Any, k: Any, *, scale: bool, weights: Any, **others: Any
) -> tuple[PCAModel, Source, Verdict]:
    """The same for the rows that can be trusted, and which those are."""
    scale, source = options.checked_flag("scale", scale), rereadable(open_source(X))
    counts = None if weights is None else options.relative_weights(weights, source.rows).counts
    verdict = judge_rows(source, k, scale, counts)
    model, filled = fit_completed(source, k, scale=scale, weights=verdict.counts, **others)
    return verdict.completed(model, source), filled, verdict


def warn_if_empty(model: PCAModel) -> None:
    if (gaps := model.gaps) is None:
        return
    if names := [model._column_names[index] for index in gaps.empty_columns]:
        warnings.warn(
            f"empty columns count as all 0: {listed(names)}; leave them out", stacklevel=3
        )
    if gaps.n_empty_rows:
        message = f"empty rows are put at the centre: {gaps.n_empty_rows:,}; leave them out"
        warnings.warn(message, stacklevel=3)

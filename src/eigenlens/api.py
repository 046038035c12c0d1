"""The public `pca`, which puts the statistics on top of the decomposition."""

from typing import Any, Literal

from eigenlens.decomposition import options
from eigenlens.decomposition.model import PCAModel
from eigenlens.decomposition.principal import fit
from eigenlens.sources.opening import open_source
from eigenlens.statistics.choice import fit_recommended


def pca(
    X: Any,
    k: int | float | Literal["auto"] | None = None,
    *,
    scale: bool = False,
    whiten: bool | str = False,
    weights: Any = None,
    tol: float | None = None,
) -> PCAModel:
    """Principal component analysis of the rows of X.

    Args:
        X: An array, a sparse matrix, a table, a path, row blocks, or a Dask or device array.
        k: How many components: a count, a share of the variance in (0, 1), None for all, or
            "auto" for those that stand out from noise, as `model.recommendation` explains.
        scale: Divide each column by its standard deviation.
        whiten: True gives scores of unit variance; "zca" also turns them back to the columns.
        weights: A relative weight for each row.
        tol: The relative residual to reach, in place of the promised one.

    >>> model = pca([[0, 0], [2, 1], [4, 2]], k=1)
    >>> model.variances.round(6)
    array([5.])
    """
    scale, whiten = options.checked_flag("scale", scale), options.checked_whiten(whiten)
    tol, source = options.checked_tol(tol), open_source(X)
    if weights is not None:
        weights = options.relative_weights(weights, source.rows if source.replayable else None)
    if isinstance(k, str) and k == "auto":
        return fit_recommended(source, scale, whiten, weights, tol)
    return fit(source, k, scale, whiten, weights, tol)

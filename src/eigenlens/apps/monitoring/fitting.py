"""The model of normal rows."""

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError, Parameter, listed
from eigenlens.io.column_names import placeholder
from eigenlens.model.fitting import fit_pca
from eigenlens.model.result import PCAModel
from eigenlens.statistics.diagnostics.distances import unit
from eigenlens.statistics.robust import Count

_LEAST_ROWS = 5  # One for each fold.
_WIDEST_UNITS = 1e60  # Q's tail is fitted to third powers of squares.


def normal_model(
    source: Source, k: Count, scale: object, robust: bool, preprocess: object
) -> tuple[PCAModel, Source, np.ndarray]:
    """And its rows after preprocessing, and whether each was used.

    It leaves Q a direction, and T² none that is only rounding.
    """
    if source.estimated_rows < _LEAST_ROWS or source.width < 2:
        raise InputError(
            f"a monitor needs at least {_LEAST_ROWS} normal rows and 2 columns, and there are "
            f"{source.rows:,} x {source.width:,}; give it more"
        )
    most = min(source.estimated_rows - 2, source.width - 1)
    if isinstance(k, int | np.integer) and not 1 <= int(k) <= most:
        raise InputError(
            Parameter("k"),
            f" must be from 1 to {most:,}, which leaves a direction for Q, a fraction between 0 "
            f'and 1, or "auto"; got {k}',
        )
    fit = fit_pca(source, k, scale=scale, robust=robust, preprocess=preprocess)
    model = fit.published(fit.choice.found.leading(fit.choice.kept))
    used = np.ones(model.n_rows, bool) if fit.counts is None else fit.counts > 0
    if model.gaps is not None and (empty := model.gaps.empty_columns):
        names = [model.columns[j] if model.columns else placeholder(j) for j in empty]
        raise InputError(f"the normal rows have no values in {listed(names)}; leave that out")
    if not (varying := int(np.count_nonzero(model.column_std))):
        raise InputError("every column is constant in the normal rows; give rows that vary")
    if not 1 / _WIDEST_UNITS < unit(model) < _WIDEST_UNITS:
        raise InputError("Q is a square, which would not fit a float in these units; scale them")
    if (rows := int(np.count_nonzero(used))) < _LEAST_ROWS:
        raise InputError(f"only {rows} of the normal rows can be used; give it more")
    most = min(rows - 2, varying - 1, int(np.sum(~model.is_null)))
    return model.leading(max(most, 1)), fit.observed, used

"""Fitting the components that an analysis keeps, and those that it shows to have left out."""

from dataclasses import replace
from typing import Any

from eigenlens.apps.analysis.study import Observations, Study
from eigenlens.errors import InputError
from eigenlens.model.fitting import fit_pca
from eigenlens.statistics.diagnostics.outliers import ALPHA

_FEWEST_KEPT = 2  # A map needs two axes.
# The eigenvalue table is complete while that is cheap, and otherwise goes a little beyond k.
_MOST_COMPLETE, _MOST_COMPLETE_CELLS, _FURTHER = 500, 10_000_000, 10


def study(
    data: Observations,
    k: Any,
    scale: bool,
    rotation: str | None,
    tol: float | None = None,
    robust: bool = False,
    alpha: float = ALPHA,
) -> Study:
    observed, counts = data.source, None if data.weights is None else data.weights.counts
    fit = fit_pca(observed, k, scale=scale, weights=counts, robust=robust, tol=tol)
    model, source, counts, verdict = fit
    trusted = None if verdict is None else verdict.trusted
    is_weighted = data.weights is not None
    data = replace(
        data, source=source, weights=fit.weights, trusted=trusted, is_weighted=is_weighted
    )
    if not model.column_std.any():
        where = " apart from its outliers" * robust
        raise InputError(
            f"every column of {data.title} is constant{where}; there is nothing to analyse"
        )
    rows, width = model.n_rows if data.weights is None else data.weights.positive, len(model.mean)
    most, kept = min(rows - 1, width), len(model.singular_values)
    is_cheap = most <= _MOST_COMPLETE and most * width <= _MOST_COMPLETE_CELLS
    shown = most if is_cheap else min(most, kept + _FURTHER)
    spectrum = model
    if kept != shown:
        spectrum = fit_pca(source, shown, scale=scale, weights=counts, tol=tol).model
        spectrum = spectrum.with_gaps(model.gaps)
    if model.recommendation is not None and kept < _FEWEST_KEPT:
        model = replace(spectrum.leading(_FEWEST_KEPT), recommendation=model.recommendation)
        model = verdict.completed(model, observed) if verdict else model
    return Study(data, model, spectrum, observed, rotation, alpha)

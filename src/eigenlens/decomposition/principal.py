"""Principal component analysis."""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.core.blocks.results import squared
from eigenlens.core.solvers.accuracy import Accuracy, Spectrum, Tolerance
from eigenlens.core.solvers.operator import Operator, Weights
from eigenlens.core.solvers.solve import solve
from eigenlens.core.solvers.standardise import Standardisation
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.in_memory import require_room
from eigenlens.decomposition.singular import in_data_units, require_rows, right_vectors, shares
from eigenlens.decomposition.summary import Summary, summarise
from eigenlens.model.result import PCAModel


def _null_directions(
    spectrum: Spectrum, components: np.ndarray, columns: Standardisation, epsilon: Any
) -> np.ndarray:
    """Components within the solver's error, or the storage rounding of the columns they combine."""
    # A cell is rounded by up to half of epsilon times its own size, mean included.
    sizes = np.hypot(columns.norms, np.abs(columns.centre.high) * columns.weight**0.5)
    # Among many columns, a component can line up with their rounding errors.
    rounding = sizes * (epsilon * (1 + (len(sizes) / columns.rows) ** 0.5)) * columns.factor
    if spectrum.values[-1] > max(spectrum.errors.tolist()) + rounding.item(rounding.argmax()):
        return np.zeros(len(components), bool)
    return spectrum.values <= spectrum.errors + np.sqrt(squared(components) @ squared(rounding)) / 2


def checked_truncation(k: Any, rows: int, width: int) -> Truncation:
    require_rows(rows, 2, "PCA needs at least two rows to measure variance")
    truncation = Truncation.make(
        k, min(rows - 1, width), ' (rows - 1 or columns, if fewer), "auto"'
    )
    if truncation.share is None:
        require_room(truncation.most, width, np.dtype(np.float64))
    return truncation


def _model(
    operator: Operator,
    spectrum: Spectrum,
    tolerance: Tolerance,
    columns: Standardisation,
    origin: Source | Summary,
    whiten: bool | str,
) -> PCAModel:
    components, divisor = (
        right_vectors(operator, spectrum, tolerance),
        operator.divisor(columns.rows),
    )
    return PCAModel(
        components=origin.native(components) if isinstance(origin, Source) else components,
        singular_values=in_data_units(spectrum.values, columns.gain),
        variance_ratios=shares(spectrum.values, columns.total),
        is_null=_null_directions(spectrum, components, columns, origin.epsilon),
        mean=columns.centre.high,
        mean_remainder=columns.centre.low,
        column_std=columns.norms / divisor**0.5,
        scaled=operator.scale,
        whiten=whiten,
        columns=origin.columns,
        n_rows=columns.rows,
        divisor=divisor,
        accuracy=Accuracy(
            spectrum.solver, operator.passes, tolerance.worst_error(spectrum) + columns.error
        ),
    )


def fit(
    source: Source,
    k: Any,
    scale: bool,
    whiten: bool | str,
    weights: Weights | None,
    tol: float | None,
) -> PCAModel:
    """PCA of any source, with options that have been checked."""
    if not source.replayable:
        summary = summarise(source, None if weights is None else weights.counts)
        divisor = summary.rows - 1.0 if weights is None else weights.divisor
        return fit_summary(summary, k, scale, whiten, divisor, tol)
    truncation = checked_truncation(
        k, source.estimated_rows if weights is None else weights.positive, source.width
    )
    operator = Operator(source, center=True, scale=scale, weights=weights)
    tolerance = Tolerance.make(is_single(source.dtype), operator.long, operator.short, tol)
    with operator.calm_blas():
        spectrum = solve(operator, truncation, tolerance)
        return _model(operator, spectrum, tolerance, operator.columns, source, whiten)


def fit_summary(
    summary: Summary, k: Any, scale: bool, whiten: bool | str, divisor: float, tol: float | None
) -> PCAModel:
    """PCA of the rows that a summary stands for."""
    truncation = checked_truncation(k, summary.positive, summary.factor.shape[1])
    operator, spectrum, tolerance = summary.solve(truncation, scale, divisor, tol)
    columns = operator.columns._replace(
        rows=summary.rows, weight=summary.weight, centre=summary.centre
    )
    model = _model(operator, spectrum, tolerance, columns, summary, whiten)
    return replace(model, accuracy=replace(model.accuracy, passes=1))

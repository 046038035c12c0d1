"""Right singular vectors without U, and the variance of the scores that they give."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.kinds import to_host
from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.solvers.accuracy import Accuracy, Spectrum, Tolerance
from eigenlens.core.solvers.operator import Operator
from eigenlens.core.solvers.solve import solve
from eigenlens.core.solvers.standardise import Standardisation
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.in_memory import require_room
from eigenlens.decomposition.projection import Affine, apply
from eigenlens.decomposition.singular import in_data_units, require_rows, right_vectors, shares
from eigenlens.decomposition.summary import summarise
from eigenlens.integrations.estimators import resizing
from eigenlens.model.result import PCAModel
from eigenlens.tables.opening import open_source


class Fit(NamedTuple):
    model: PCAModel  # With a centre of zero, so its ratios are shares of the energy.
    variances: np.ndarray  # Of the scores about their means, with the divisor n.
    variance_ratios: np.ndarray


def _model(
    solved: tuple[Operator, Spectrum, Tolerance],
    source: Source,
    rows: int,
    column_norms: np.ndarray,
    count: int,
) -> PCAModel:
    operator, spectrum, tolerance = solved
    components, zeros = right_vectors(operator, spectrum, tolerance), np.zeros(source.width)
    passes = operator.passes if source.replayable else 1
    model = PCAModel(
        components=source.native(components),
        singular_values=in_data_units(spectrum.values, operator.columns.gain),
        variance_ratios=shares(spectrum.values, operator.columns.total),
        is_null=spectrum.values <= spectrum.errors,
        mean=zeros,
        mean_remainder=zeros,
        column_std=column_norms / rows**0.5,
        scaled=False,
        whiten=False,
        columns=source.columns,
        n_rows=rows,
        divisor=float(rows),
        accuracy=Accuracy(spectrum.solver, passes, tolerance.worst_error(spectrum)),
    )
    return model if len(components) == count else resizing.completed(model, count)


def _score_norms(
    model: PCAModel, source: Source, columns: Standardisation, single: bool
) -> np.ndarray:
    """Norms of the centred scores: by Pythagoras, or by a pass where that would cancel."""
    components, values = to_host(model.components), model.singular_values
    offsets = np.abs(components @ columns.centre.high) * columns.rows**0.5
    left = 1 - np.divide(offsets, values, np.zeros(len(values)), where=values > 0) ** 2
    norms = values * np.sqrt(np.maximum(left, 0))
    doubtful = 2 * model.accuracy.error + 16 * EPSILON > (1e-4 if single else 1e-9) * left
    if doubtful.any():
        centred = Affine(components[doubtful].T, centre=columns.centre, spread=columns.spread)
        norms[doubtful] = Operator(open_source(apply(centred, source)), center=True).columns.norms
    return norms


@np.errstate(over="ignore", under="ignore")
def _with_variances(model: PCAModel, norms: np.ndarray) -> Fit:
    deviations, unit = norms / model.n_rows**0.5, model.column_std.max() or 1.0
    total = float(np.square(model.column_std / unit).sum())
    return Fit(model, deviations**2, shares(deviations / unit, total))


def _norms(matrix: np.ndarray) -> np.ndarray:
    """Of the columns, without squares that could overflow."""
    return np.hypot.reduce(matrix, axis=0, initial=0)


def _from_stream(source: Source, count: int) -> Fit:
    summary = summarise(source)
    rows, factor = summary.rows, summary.factor
    # The Gram matrix about zero is that about the mean, plus that of the mean's own row.
    about_zero = replace(summary, factor=np.vstack([factor, summary.centre.high * rows**0.5]))
    solved = about_zero.solve(Truncation(min(count, rows)), False, rows, None)
    model = _model(solved, source, rows, _norms(factor), count)
    return _with_variances(model, _norms(factor @ to_host(model.components).T))


def fit(source: Source, count: int) -> Fit:
    require_room(count, source.width, np.dtype(np.float64))
    if not source.replayable:
        return _from_stream(source, count)
    require_rows(source.estimated_rows, 1, "pass rows and columns of numbers")
    operator = Operator(source)
    tolerance = Tolerance.make(is_single(source.dtype), operator.long, operator.short, None)
    with operator.calm_blas():
        spectrum = solve(operator, Truncation(min(count, operator.long, operator.short)), tolerance)
        columns = Operator(source, center=True).columns
        model = _model((operator, spectrum, tolerance), source, columns.rows, columns.norms, count)
    return _with_variances(model, _score_norms(model, source, columns, tolerance.single))

"""Right singular vectors without U, and the variance of the scores that they give."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.solvers.operator import DataOperator
from eigenlens.core.solvers.standardise import Standardisation
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.in_memory import require_room
from eigenlens.decomposition.projection import Affine, apply
from eigenlens.decomposition.singular import require_rows
from eigenlens.decomposition.summary import summarise
from eigenlens.decomposition.truncated import Decomposition, decompose, shares
from eigenlens.integrations.estimators import resizing
from eigenlens.model.result import PCAModel
from eigenlens.tables.opening import open_source


class Fit(NamedTuple):
    model: PCAModel  # With a centre of zero, so its ratios are shares of the energy.
    variances: np.ndarray  # Of the scores about their means, with the divisor n.
    variance_ratios: np.ndarray
    found: Decomposition


def _model(found: Decomposition, source: Source, column_norms: np.ndarray, count: int) -> PCAModel:
    rows, zeros = source.rows, np.zeros(source.width)
    native = source.native(found.components)
    model = PCAModel(
        components=native,
        host_components=None if native is found.components else found.components,
        singular_values=found.singular_values,
        variance_ratios=found.shares,
        is_null=found.spectrum.values <= found.spectrum.errors,
        mean=zeros,
        mean_remainder=zeros,
        column_std=column_norms / rows**0.5,
        scaled=False,
        whiten=False,
        columns=source.columns,
        n_rows=rows,
        divisor=float(rows),
        accuracy=found.accuracy,
        paths=source.paths,
    )
    return model if len(found.components) == count else resizing.completed(model, count)


def _score_norms(
    model: PCAModel, source: Source, columns: Standardisation, single: bool
) -> np.ndarray:
    """Norms of the centred scores: by Pythagoras, or by a pass where that would cancel."""
    components, values = model.basis, model.singular_values
    offsets = np.abs(components @ columns.centre.high) * columns.rows**0.5
    left = 1 - np.divide(offsets, values, np.zeros(len(values)), where=values > 0) ** 2
    norms = values * np.sqrt(np.maximum(left, 0))
    doubtful = 2 * model.accuracy.error + 16 * EPSILON > (1e-4 if single else 1e-9) * left
    if doubtful.any():
        centred = Affine(components[doubtful].T, centre=columns.centre, spread=columns.spread)
        norms[doubtful] = DataOperator(
            open_source(apply(centred, source)), center=True
        ).columns.norms
    return norms


@np.errstate(over="ignore", under="ignore")
def _with_variances(model: PCAModel, norms: np.ndarray, found: Decomposition) -> Fit:
    deviations, unit = norms / model.n_rows**0.5, model.column_std.max() or 1.0
    total = float(np.square(model.column_std / unit).sum())
    return Fit(model, deviations**2, shares(deviations / unit, total), found)


def _norms(matrix: np.ndarray) -> np.ndarray:
    """Of the columns, without squares that could overflow."""
    return np.hypot.reduce(matrix, axis=0, initial=0)


def _from_stream(source: Source, count: int) -> Fit:
    summary = summarise(source)
    rows, factor = summary.rows, summary.factor
    # The Gram matrix about zero is that about the mean, plus that of the mean's own row.
    about_zero = replace(summary, factor=np.vstack([factor, summary.centre.high * rows**0.5]))
    found = about_zero.decompose(Truncation(min(count, rows)), False, rows, None)
    model = _model(found, source, _norms(factor), count)
    return _with_variances(model, _norms(factor @ model.basis.T), found)


def fit(source: Source, count: int, wants_scores: bool) -> Fit:
    require_room(count, source.width, np.dtype(np.float64))
    if not source.replayable:
        return _from_stream(source, count)
    require_rows(rows := source.estimated_rows, 1, "pass rows and columns of numbers")
    found = decompose(source, Truncation(min(count, rows)), wants_scores=wants_scores)
    columns = DataOperator(source, center=True).columns
    model = _model(found, source, columns.norms, count)
    norms = _score_norms(model, source, columns, is_single(source.dtype))
    return _with_variances(model, norms, found)

"""Analysing a matrix of covariances or distances, where the measurements themselves are gone."""

from dataclasses import replace

import numpy as np

from eigenlens.apps.analysis.observations import Observations
from eigenlens.apps.analysis.settings import Settings
from eigenlens.apps.analysis.study import Study
from eigenlens.core.machine import memory
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.solvers.standardise import Centre
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.decomposition.principal import Recommendation, Scatter
from eigenlens.decomposition.scaling import checked_scale
from eigenlens.decomposition.summary import Summary
from eigenlens.errors import InputError, Parameter, quoted
from eigenlens.io.column_names import placeholder
from eigenlens.model.result import PCAModel
from eigenlens.statistics.coordinates import count_axes, principal_coordinates
from eigenlens.statistics.selection import compare_rules, recommend
from eigenlens.statistics.selection.classic import FREE_OF_SAMPLE_SIZE
from eigenlens.statistics.supplementary import ratio
from eigenlens.tables.layout_checks import matrix_kind, symmetric
from eigenlens.wording import counted

FEWEST_KEPT = 2  # A map needs two axes.
FURTHER = 16  # Components shown beyond those kept, where all would cost too much.
_ROUNDED = 1e-6  # Of the largest distance: what the square root of a rounding error may leave.
# Rounding, or correlations from different rows, leave a few percent of the trace negative.
_MOST_NEGATIVE = 0.1
_EPSILON = float(np.finfo(float).eps)


def of_covariances(data: Observations, settings: Settings) -> Study:
    """Negative eigenvalues become 0 and the diagonal is restored, as by psych's `cor.smooth`."""
    cells = _symmetric(data, _rows_of_chosen_columns(data))
    if (cells.diagonal() < 0).any() or not cells.diagonal().any():
        raise _not_covariances(data, "its diagonal is not a list of variances")
    spread = np.sqrt(cells.diagonal())
    values, vectors = np.linalg.eigh(ratio(ratio(cells, spread), spread[:, None]))
    values[np.abs(values) < len(values) * _EPSILON * values[-1]] = 0
    negative = values[values < 0][::-1] / values[values > 0].sum()
    if -negative.sum() > _MOST_NEGATIVE:
        raise _not_covariances(data, f"its correlations have an eigenvalue of {values[0]:.3g}")

    # Without a count, any that allows every component will do.
    rows, width = settings.n or len(cells) + 1, len(cells)
    factor = vectors.T * np.sqrt(np.maximum(values, 0))[:, None]
    factor = ratio(factor, np.linalg.norm(factor, axis=0)) * spread * np.sqrt(rows - 1)
    centre = Centre(np.zeros(width), np.zeros(width))
    summary = Summary(factor, centre, rows, rows, rows, 0.0, False, _EPSILON, data.source.columns)
    scatter = Scatter(summary, Weights(None, rows - 1.0, rows))
    is_correlation = matrix_kind(cells) == "correlation"
    scale = checked_scale(settings.scale, width, data.source.columns) or is_correlation
    if getattr(scale, "name", None) == "binomial":
        raise InputError(
            Parameter("scale", "binomial"), " needs the columns' means; analyse the genotypes"
        )

    spectrum = scatter.components(None, scale, settings.tol)
    rules = None
    if settings.n:
        advice = recommend(scatter, scale, settings.tol)
    else:
        found = compare_rules(scatter, scale, settings.tol)
        rules = {name: k if name in FREE_OF_SAMPLE_SIZE else None for name, k in found.items()}
        advice = _by_kaiser(rules["Kaiser"] or 0)
    data = replace(data, group=None, categories=())
    model, kind = (
        _kept(spectrum, advice, settings),
        "correlation" if is_correlation else "covariance",
    )
    return Study(
        data, settings, model, PCAModel.of(spectrum), data.source, scatter, kind, negative, rules
    )


def of_distances(data: Observations, settings: Settings) -> Study:
    """The PCA of the principal coordinates, whose components are their own axes."""
    cells = _symmetric(data, _cells(data), diagonal=0)
    if not max(-cells.min(), cells.diagonal().max()) < _ROUNDED * cells.max():
        raise InputError(
            f"{data.title} is not a distance matrix, which has zeros on its diagonal and positive "
            "values off it; for covariances or correlations, pass ",
            Parameter("matrix", "covariance"),
        )
    found = principal_coordinates(cells)
    (rows, width), values = found.points.shape, found.singular_values
    spectrum = PrincipalComponents(
        components=np.eye(width),
        singular_values=values,
        variance_ratios=found.shares,
        is_null=np.zeros(width, bool),
        mean=np.zeros(width),
        mean_remainder=np.zeros(width),
        column_std=values / np.sqrt(rows - 1),
        scaled=False,
        whiten=False,
        columns=None,
        n_rows=rows,
        divisor=rows - 1.0,
        accuracy=Accuracy("eigh", 1, rows * _EPSILON),
    )
    advice, rules = count_axes(found)
    model, points = _kept(spectrum, advice, settings), MemorySource(found.points)
    error = rows * _EPSILON * float(found.shares[0] / model.variance_ratios[-1])
    model = replace(model, accuracy=Accuracy("eigh", 1, error))
    if data.ids is None and data.source.columns is not None:
        data = replace(data, ids=list(data.source.columns))
    return Study(
        replace(data, source=points),
        settings,
        model,
        PCAModel.of(spectrum),
        points,
        Scatter(points),
        "distance",
        found.negative,
        rules,
    )


def _kept(spectrum: PrincipalComponents, advice: Recommendation, settings: Settings) -> PCAModel:
    shares, count = spectrum.variance_ratios, max(advice.k, FEWEST_KEPT)
    if settings.k != "auto":
        count = Truncation.make(settings.k, len(shares), ', "auto"').needed(np.sqrt(shares), 1.0)
    return PCAModel.of(spectrum.leading(count), recommendation=advice)


def _by_kaiser(k: int) -> Recommendation:
    return Recommendation(
        k,
        f"Kaiser's rule of thumb keeps {counted(k, 'component')}. Noise cannot be judged without "
        "n, the number of rows behind the matrix.",
    )


def _not_covariances(data: Observations, reason: str) -> InputError:
    return InputError(
        f"{data.title} is not a covariance or correlation matrix, as {reason}; correct it, or for "
        "distances pass ",
        Parameter("matrix", "distance"),
    )


def _cells(data: Observations) -> np.ndarray:
    rows, width = data.source.rows, data.source.width
    memory.require(6 * 8 * rows * width, f"a matrix of {width:,} columns", "choose fewer")
    return np.array(data.source.take(np.arange(rows)), float)


def _rows_of_chosen_columns(data: Observations) -> np.ndarray:
    """Leaving out a variable's column leaves out its row."""
    cells, names = _cells(data), data.source.columns
    places = {name: place for place, name in enumerate(data.ids or ())}
    if names and len(places) == len(cells) and all(name in places for name in names):
        return cells[[places[name] for name in names]]
    return cells


def _symmetric(data: Observations, cells: np.ndarray, diagonal: float = np.nan) -> np.ndarray:
    """One triangle is enough, as papers print it."""
    rows, width = cells.shape
    if rows != width or rows < 2:
        raise InputError(
            f"{data.title} has {counted(rows, 'row')} and {counted(width, 'column')} of numbers, "
            "but such a matrix is square; for rows of measurements, leave out ",
            Parameter("matrix"),
        )
    np.fill_diagonal(cells, np.where(np.isnan(cells.diagonal()), diagonal, cells.diagonal()))
    if (whole := symmetric(cells)) is not None and not np.isnan(whole).any():
        return whole
    worst = np.nanargmax(np.abs(cells - cells.T)) if whole is None else np.isnan(whole).argmax()
    row, column = divmod(int(worst), width)
    names = data.source.columns or list(map(placeholder, range(width)))
    problem = f"{cells[row, column]:.8g}, and its mirror image {cells[column, row]:.8g}"
    raise InputError(
        f"{data.title}, data row {row + 1:,}, column {quoted(names[column])}: the cell is "
        f"{problem if whole is None else 'empty'}; the matrix must be symmetric, with a value for "
        "each pair"
    )

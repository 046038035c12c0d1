"""From a dataset to a study: one fit, of rows of measurements or of the matrix that was given."""

from dataclasses import replace

from eigenlens.apps.analysis import matrices
from eigenlens.apps.analysis.observations import Observations, Parts, Screening, observe
from eigenlens.apps.analysis.settings import Settings
from eigenlens.apps.analysis.study import Study
from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError
from eigenlens.model.fitting import fit_pca
from eigenlens.tables import layout_checks
from eigenlens.tables.dataset import Dataset


def study(
    dataset: Dataset, parts: Parts, settings: Settings, source: Source | None = None
) -> Study:
    """Of a dataset whose `parts` are assigned. `source` stands in for its own, if given."""
    settings.require_applicable(**settings._asdict(), **parts._asdict())
    require_layout(dataset, settings)
    data = observe(dataset, parts, dataset.source if source is None else source)
    if settings.matrix == "distance":
        return matrices.of_distances(data, settings)
    is_data = settings.matrix in (None, "data")
    found = _of_rows(data, settings) if is_data else matrices.of_covariances(data, settings)
    if settings.bootstrap:
        found.require_resampling()
    return found


def require_layout(dataset: Dataset, settings: Settings) -> None:
    """Refuse a table that is no rows of measurements, unless the user has said what it is."""
    if settings.matrix is None:
        layout_checks.require_observations(dataset)
    elif settings.matrix == "data":
        layout_checks.require_enough_numbers(dataset)


def _of_rows(data: Observations, settings: Settings) -> Study:
    counts = data.weights and data.weights.counts
    fit = fit_pca(
        data.source,
        weights=counts,
        fewest=matrices.FEWEST_KEPT,
        further=matrices.FURTHER,
        **settings.of_fit,
    )
    if not fit.model.column_std.any():
        where = " apart from its outliers" * settings.robust
        where += " after preprocessing" * bool(fit.model.preprocess)
        raise InputError(
            f"every column of {data.title} is constant{where}; there is nothing to analyse"
        )
    screening = Screening.of(fit, counts)
    fitted = replace(data, source=fit.rows, weights=fit.weights, screening=screening)
    return Study(fitted, settings, fit.model, fit.spectrum, fit.observed, fit.scatter)

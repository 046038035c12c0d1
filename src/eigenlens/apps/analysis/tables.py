"""The tables of an analysis, defined once for attributes, pages, workbooks and CSV files."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from eigenlens.apps.analysis import outlier_findings as outliers
from eigenlens.apps.analysis.study import Study
from eigenlens.report.wording import numbered

_WIDEST_LISTED_COVARIANCE = 200
_SUITED = ("",)


class Table(NamedTuple):
    """Numbers with a label for each row. `heading` says what the labels are."""

    heading: str
    labels: Sequence[str]
    columns: Sequence[str]
    values: np.ndarray
    of: Literal["rows", "variables", "other"] = "other"


class Definition(NamedTuple):
    title: str
    meaning: str
    build: Callable[[Study], Table | None]  # None where the analysis has no such table.
    # How a page rounds each column, the last for all that follow. "" suits the column's size.
    formats: Sequence[str] = (".3f",)
    foremost: str = "contribute most"  # What the rows that a page picks from a long table do.


def _of_rows(study: Study, values: np.ndarray, prefix: str = "PC") -> Table:
    columns = numbered(prefix, values.shape[1])
    return Table(study.data.id_name, study.row_names, columns, values, "rows")


def _of_variables(study: Study, values: np.ndarray, prefix: str = "PC") -> Table:
    columns = numbered(prefix, values.shape[1])
    return Table("variable", study.variables, columns, values, "variables")


def _of_others(heading: str, labels: list[str], rows: Sequence[np.ndarray]) -> Table | None:
    if not labels:
        return None
    values = np.vstack(rows)
    return Table(heading, labels, numbered("PC", values.shape[1]), values)


def _of_categories(study: Study, field: str) -> Table | None:
    columns = study.data.categories
    labels = [f"{column.name}: {level}" for column in columns for level in column.levels]
    return _of_others("category", labels, [getattr(fit, field) for fit in study.category_fits])


def _eigenvalues(study: Study) -> Table:
    shares = 100 * study.spectrum.variance_ratios.astype(float)
    values = np.column_stack([study.spectrum.variances, shares, 100 * (1 - study.unexplained)])
    columns = ["eigenvalue", "percent", "cumulative percent"]
    return Table("component", numbered("PC", len(values)), columns, values)


def _reconstruction_error(study: Study) -> Table:
    unit, weight = study.cloud.unit, study.weights.sum()
    mean_square = np.mean((study.column_deviations / unit) ** 2) * study.model.divisor / weight
    relative = np.sqrt(study.unexplained)
    values = np.column_stack([relative, relative * np.sqrt(mean_square) * unit])
    return Table("k", numbered("", len(values)), ["relative error", "RMSE"], values)


def _rules(study: Study) -> Table:
    counts = {"recommended": study.recommendation.k} | study.rules
    values = np.array([[np.nan if count is None else count] for count in counts.values()], float)
    return Table("rule", list(counts), ["components"], values)


def _covariance(study: Study) -> Table:
    names = study.variables
    return Table("variable", names, names, study.cloud.covariance(study.weights), "variables")


def _outliers(study: Study) -> Table | None:
    if study.outliers is None:
        return None
    values, columns = outliers.as_columns(study.outliers), list(outliers.COLUMNS)
    if study.data.trusted is not None:
        values, columns = np.column_stack([values, study.data.trusted]), [*columns, "trusted"]
    return Table(study.data.id_name, study.row_names, columns, values, "rows")


def _supplementary_correlations(study: Study) -> Table | None:
    return _of_others("variable", list(study.data.numbers), [study.supplementary_correlations])


def _eta2(study: Study) -> Table | None:
    fits = study.category_fits
    return _of_others("column", [fit.column.name for fit in fits], [fit.eta2 for fit in fits])


def _rotated_loadings(study: Study) -> Table | None:
    return None if study.rotation is None else _of_variables(study, study.rotation.loadings, "RC")


def _rotated_scores(study: Study) -> Table | None:
    if study.rotation is None:
        return None
    standard = study.standard_scores[:, ~study.model.is_null]
    return _of_rows(study, standard @ study.rotation.score_matrix, "RC")


def _of_rotation(study: Study, field: str, prefix: str) -> Table | None:
    if study.rotation is None:
        return None
    values = getattr(study.rotation, field)
    return Table("component", numbered(prefix, len(values)), numbered("RC", len(values)), values)


TABLES = {
    "eigenvalues": Definition(
        "Eigenvalues",
        "Each component's variance, and its share of the total.",
        _eigenvalues,
        (",.5g", ".2f"),
    ),
    "rules": Definition(
        "Rules for the number of components",
        "How many components each rule keeps; blank where a rule does not apply.",
        _rules,
        (".0f",),
    ),
    "reconstruction_error": Definition(
        "Reconstruction error",
        "What the first k components miss of the data as analysed: as a share of its Frobenius "
        "norm, and as the root mean square for a cell.",
        _reconstruction_error,
        (".3g",),
    ),
    "loadings": Definition(
        "Loadings",
        "The unit eigenvectors: each variable's coefficient in each component.",
        lambda study: _of_variables(study, study.loadings),
        _SUITED,
    ),
    "correlations": Definition(
        "Correlations",
        "Each variable's correlation with each component.",
        lambda study: _of_variables(study, study.correlations),
    ),
    "contributions": Definition(
        "Contributions of variables",
        "The percentage of each component that comes from each variable.",
        lambda study: _of_variables(study, 100 * study.loadings**2),
        (".2f",),
    ),
    "cos2": Definition(
        "cos² of variables",
        "The share of each variable's variance that each component shows.",
        lambda study: _of_variables(study, study.correlations**2),
    ),
    "covariance": Definition(
        "Covariance",
        "Of the columns as analysed: with scaling, their correlation matrix.",
        _covariance,
        _SUITED,
    ),
    "scores": Definition(
        "Scores",
        "Each row's position along each component.",
        lambda study: _of_rows(study, study.scores),
        _SUITED,
    ),
    "row_contributions": Definition(
        "Contributions of rows",
        "The percentage of each component's variance that comes from each row.",
        lambda study: _of_rows(study, study.row_contributions),
        _SUITED,
    ),
    "row_cos2": Definition(
        "cos² of rows",
        "The share of each row's squared distance from the centre that each component shows.",
        lambda study: _of_rows(study, study.row_cos2),
    ),
    "outliers": Definition(
        "Outlier distances",
        "How far each row lies along the components, in standard deviations, and from them. "
        "Flagged is 1 beyond either limit. A robust fit adds trusted, 1 for the rows that it used.",
        _outliers,
        ("", "", ".0f"),
        "lie furthest out",
    ),
    "supplementary_correlations": Definition(
        "Supplementary variables",
        "The correlation with each component of numbers that took no part in the fit.",
        _supplementary_correlations,
    ),
    "category_scores": Definition(
        "Scores of categories",
        "The mean score of each category's rows.",
        lambda study: _of_categories(study, "scores"),
        _SUITED,
    ),
    "category_cos2": Definition(
        "cos² of categories",
        "The share of each category's squared distance from the centre that each component shows.",
        lambda study: _of_categories(study, "cos2"),
    ),
    "category_v_tests": Definition(
        "v-tests of categories",
        "Each category's mean score in standard errors; beyond ±2 is unusual for random rows.",
        lambda study: _of_categories(study, "v_tests"),
        (".2f",),
    ),
    "category_eta2": Definition(
        "η² of category columns",
        "The share of each component's variance that lies between a column's categories.",
        _eta2,
    ),
    "rotated_loadings": Definition(
        "Rotated loadings",
        "The eigenvectors times the components' standard deviations, then rotated.",
        _rotated_loadings,
        _SUITED,
    ),
    "rotated_scores": Definition(
        "Rotated scores", "Each row's rotated components, with unit variance.", _rotated_scores
    ),
    "rotation_matrix": Definition(
        "Rotation matrix",
        "Takes the eigenvectors times their standard deviations to the rotated loadings.",
        lambda study: _of_rotation(study, "matrix", "PC"),
    ),
    "rotated_correlations": Definition(
        "Correlations of rotated components",
        "Varimax leaves the components uncorrelated; promax need not.",
        lambda study: _of_rotation(study, "correlations", "RC"),
    ),
}


def all_tables(
    study: Study, widest_covariance: int = _WIDEST_LISTED_COVARIANCE
) -> Iterator[tuple[str, Table]]:
    """Every table that the analysis has, by name, less a covariance that is too wide to read."""
    for name, definition in TABLES.items():
        too_wide = name == "covariance" and len(study.variables) > widest_covariance
        if not too_wide and (table := definition.build(study)) is not None:
            yield name, table

"""The tables of an analysis, defined once for attributes, pages, workbooks and CSV files."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from eigenlens.apps.analysis import table_values as values
from eigenlens.apps.analysis.study import Study
from eigenlens.tables.labelled import Table

_WIDEST_LISTED_COVARIANCE = 200
_SUITED = ("",)
_ROWS, _VARIABLES = "has_rows", "has_variables"


class Definition(NamedTuple):
    """A table, and when an analysis has it.

    Attributes:
        formats: How a page rounds each column, the last for all that follow. "" suits its size.
        needs: The attribute of a study without which there is no such table.
        listed_with: The one without which pages and files leave it out.
    """

    title: str
    meaning: str
    compute: Callable[[Study], Table | None]
    formats: Sequence[str] = (".3f",)
    needs: str | None = None
    listed_with: str | None = None
    foremost: str = "contribute most"

    def build(self, study: Study) -> Table | None:
        return self.compute(study) if self.needs is None or getattr(study, self.needs) else None


TABLES = {
    "eigenvalues": Definition(
        "Eigenvalues",
        "Each component's eigenvalue, and its share of the total.",
        values.eigenvalues,
        (",.5g", ".2f"),
    ),
    "variance_intervals": Definition(
        "Intervals for eigenvalues",
        "Each kept component's variance, with its 95% bootstrap interval.",
        values.variance_intervals,
        (",.4g",),
        listed_with="resamples",
    ),
    "share_intervals": Definition(
        "Intervals for shares",
        "Each kept component's percentage of the variance, with its 95% bootstrap interval.",
        values.share_intervals,
        (".1f",),
        listed_with="resamples",
    ),
    "rules": Definition(
        "Rules for the number of components",
        "How many components each rule keeps; blank where a rule does not apply.",
        values.rules,
        (".0f",),
    ),
    "reconstruction_error": Definition(
        "Reconstruction error",
        "What the first k components miss of the data as analysed: as a share of its Frobenius "
        "norm, and as the root mean square for a cell.",
        values.reconstruction_error,
        (".3g",),
        _VARIABLES,
    ),
    "loadings": Definition(
        "Loadings",
        "The unit eigenvectors: each variable's coefficient in each component.",
        lambda study: values.of_variables(study, study.loadings),
        _SUITED,
        _VARIABLES,
    ),
    "loading_intervals": Definition(
        "Intervals for loadings",
        "Each loading with its 95% bootstrap interval, component by component.",
        values.loading_intervals,
        (".0f", ".3f"),
        listed_with="resamples",
    ),
    "correlations": Definition(
        "Correlations",
        "Each variable's correlation with each component.",
        lambda study: values.of_variables(study, study.correlations),
        needs=_VARIABLES,
    ),
    "contributions": Definition(
        "Contributions of variables",
        "The percentage of each component that comes from each variable.",
        lambda study: values.of_variables(study, 100 * study.loadings**2),
        (".2f",),
        _VARIABLES,
    ),
    "cos2": Definition(
        "cos² of variables",
        "The share of each variable's variance that each component shows.",
        lambda study: values.of_variables(study, study.correlations**2),
        needs=_VARIABLES,
    ),
    "covariance": Definition(
        "Covariance",
        "Of the columns as analysed: scaled to unit variance, their correlation matrix.",
        lambda study: values.of_variables(study, study.covariance, study.variables),
        _SUITED,
        _VARIABLES,
    ),
    "scores": Definition(
        "Scores",
        "Each row's position along each component.",
        lambda study: values.of_rows(study, study.scores),
        _SUITED,
        _ROWS,
    ),
    "row_contributions": Definition(
        "Contributions of rows",
        "The percentage of each component's variance that comes from each row.",
        lambda study: values.of_rows(study, study.row_contributions),
        _SUITED,
        _ROWS,
    ),
    "row_cos2": Definition(
        "cos² of rows",
        "The share of each row's squared distance from the centre that each component shows.",
        lambda study: values.of_rows(study, study.row_cos2),
        needs=_ROWS,
    ),
    "outliers": Definition(
        "Outlier distances",
        "How far each row lies along the components, in standard deviations, and from them. "
        "Flagged is 1 for an outlier. A robust fit adds trusted, 1 for the rows that it used.",
        values.outliers,
        ("", "", ".0f"),
        foremost="lie furthest out",
    ),
    "association_tests": Definition(
        "Tests of groups and supplementary columns",
        "The percentage of each leading component's variance that each column accounts for, and "
        "its p-value, adjusted for all of these tests.",
        values.association_tests,
        (".0f", ".1f", ".2g"),
    ),
    "supplementary_correlations": Definition(
        "Supplementary variables",
        "The correlation with each component of numbers that took no part in the fit.",
        values.supplementary_correlations,
    ),
    "category_scores": Definition(
        "Scores of categories",
        "The mean score of each category's rows.",
        lambda study: values.of_categories(study, "scores"),
        _SUITED,
    ),
    "category_cos2": Definition(
        "cos² of categories",
        "The share of each category's squared distance from the centre that each component shows.",
        lambda study: values.of_categories(study, "cos2"),
    ),
    "category_v_tests": Definition(
        "v-tests of categories",
        "Each category's mean score in standard errors; beyond ±2 is unusual for random rows.",
        lambda study: values.of_categories(study, "v_tests"),
        (".2f",),
    ),
    "category_eta2": Definition(
        "η² of category columns",
        "The share of each component's variance that lies between a column's categories.",
        values.eta2,
    ),
    "rotated_loadings": Definition(
        "Rotated loadings",
        "The eigenvectors times the components' standard deviations, then rotated.",
        values.rotated_loadings,
        _SUITED,
    ),
    "sorted_loadings": Definition(
        "Sorted loadings",
        "The rotated loadings, with each variable under the component that it loads on most.",
        values.sorted_loadings,
        _SUITED,
    ),
    "rotated_variances": Definition(
        "Variances of rotated components",
        "What each rotated component accounts for, and its share of the total.",
        values.rotated_variances,
        (",.5g", ".2f"),
    ),
    "communalities": Definition(
        "Communalities",
        "The share of each variable's variance that the kept components show, and the rest.",
        values.communalities,
        needs=_VARIABLES,
        listed_with="rotation_method",
    ),
    "adequacy": Definition(
        "KMO and Bartlett's test",
        "The Kaiser-Meyer-Olkin measure of sampling adequacy, and the test of sphericity.",
        values.adequacy,
        (".7g",),
        listed_with="rotation_method",
    ),
    "kmo_by_variable": Definition(
        "KMO of variables",
        "Each variable's measure of sampling adequacy. Under 0.5 is poor.",
        values.kmo_by_variable,
        listed_with="rotation_method",
    ),
    "rotated_scores": Definition(
        "Rotated scores",
        "Each row's rotated components, with unit variance.",
        lambda study: values.of_rows(study, study.rotated_scores, "RC"),
        needs=_ROWS,
    ),
    "rotation_matrix": Definition(
        "Rotation matrix",
        "Takes the eigenvectors times their standard deviations to the rotated loadings.",
        lambda study: values.of_rotation(study, "matrix", "PC"),
    ),
    "rotated_correlations": Definition(
        "Correlations of rotated components",
        "Varimax leaves the components uncorrelated; promax need not.",
        lambda study: values.of_rotation(study, "correlations", "RC"),
    ),
}


def all_tables(
    study: Study, widest_covariance: int = _WIDEST_LISTED_COVARIANCE, intervals: bool = True
) -> Iterator[tuple[str, Table]]:
    """Every table that the analysis lists, by name, less a covariance that is too wide to read."""
    for name, definition in TABLES.items():
        too_wide = name == "covariance" and len(study.variables) > widest_covariance
        if too_wide or (definition.listed_with == "resamples" and not intervals):
            continue
        is_listed = definition.listed_with is None or getattr(study, definition.listed_with)
        if is_listed and (table := definition.build(study)) is not None:
            yield name, table

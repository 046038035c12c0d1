"""The numbers in each table of an analysis."""

from collections.abc import Sequence

import numpy as np

from eigenlens.apps.analysis import outlier_findings
from eigenlens.apps.analysis.study import Study
from eigenlens.tables.labelled import Table
from eigenlens.wording import numbered

_SHARES = ("percent", "cumulative percent")
_ENDS = ("lower", "upper")


def of_rows(study: Study, values: np.ndarray | None, prefix: str = "PC") -> Table | None:
    if values is None:
        return None
    columns = numbered(prefix, values.shape[1])
    return Table(study.data.id_name, study.row_names, columns, values, "rows")


def of_variables(study: Study, values: np.ndarray, columns: Sequence[str] = ()) -> Table:
    columns = columns or numbered("PC", values.shape[1])
    return Table("variable", study.variables, columns, values, "variables")


def _of_components(columns: Sequence[str], *values: np.ndarray, prefix: str = "PC") -> Table:
    cells = np.column_stack(values)
    return Table("component", numbered(prefix, len(cells)), columns, cells)


def _of_others(heading: str, labels: list[str], rows: Sequence[np.ndarray]) -> Table | None:
    if not labels:
        return None
    values = np.vstack(rows)
    return Table(heading, labels, numbered("PC", values.shape[1]), values)


def of_categories(study: Study, field: str) -> Table | None:
    fits = study.category_fits
    labels = [f"{fit.column.name}: {level}" for fit in fits for level in fit.column.levels]
    return _of_others("category", labels, [getattr(fit, field) for fit in fits])


@np.errstate(over="ignore")
def eigenvalues(study: Study) -> Table:
    values, shares = study.spectrum.variances, study.spectrum.variance_ratios.astype(float)
    totals = 1 - study.unexplained
    if study.matrix == "distance":  # Sums of squares, as is the custom for principal coordinates.
        values = study.spectrum.singular_values**2
        values = np.append(values, study.negative * values.sum())
        shares = np.append(shares, study.negative)
        totals = np.append(totals, 1 + np.cumsum(study.negative))
    return _of_components(["eigenvalue", *_SHARES], values, 100 * shares, 100 * totals)


def reconstruction_error(study: Study) -> Table:
    spread, relative = study.column_deviations, np.sqrt(study.unexplained)
    rows = study.weights.sum() if study.has_rows else study.settings.n or study.model.divisor
    mean_square = np.mean((spread / spread.max()) ** 2) * study.model.divisor / rows
    values = np.column_stack([relative, relative * np.sqrt(mean_square) * spread.max()])
    return Table("k", numbered("", len(values)), ["relative error", "RMSE"], values)


def rules(study: Study) -> Table:
    counts = {"recommended": study.recommendation.k} | study.rules
    values = np.array([[np.nan if count is None else count] for count in counts.values()], float)
    return Table("rule", list(counts), ["components"], values)


def variance_intervals(study: Study) -> Table | None:
    if (found := study.intervals) is None:
        return None
    return _of_components(["eigenvalue", *_ENDS], study.model.variances, found.variances)


def share_intervals(study: Study) -> Table | None:
    if (found := study.intervals) is None:
        return None
    shares = study.model.variance_ratios.astype(float)
    return _of_components(["percent", *_ENDS], 100 * shares, 100 * found.shares)


def loading_intervals(study: Study) -> Table | None:
    if (found := study.intervals) is None:
        return None
    numbers = np.repeat(np.arange(1, study.k + 1), len(study.variables))
    ends = found.loadings.transpose(1, 0, 2).reshape(-1, 2)
    values = np.column_stack([numbers, study.loadings.T.ravel(), ends])
    return Table("variable", study.variables * study.k, ["component", "loading", *_ENDS], values)


def outliers(study: Study) -> Table | None:
    if study.outliers is None:
        return None
    values, columns = outlier_findings.as_columns(study.outliers), list(outlier_findings.COLUMNS)
    if study.data.trusted is not None:
        values, columns = np.column_stack([values, study.data.trusted]), [*columns, "trusted"]
    return Table(study.data.id_name, study.row_names, columns, values, "rows")


def supplementary_correlations(study: Study) -> Table | None:
    return _of_others("variable", list(study.data.numbers), [study.supplementary_correlations])


def eta2(study: Study) -> Table | None:
    fits = study.category_fits
    return _of_others("column", [fit.column.name for fit in fits], [fit.eta2 for fit in fits])


def association_tests(study: Study) -> Table | None:
    if not (found := study.associations):
        return None
    numbers = np.arange(1, len(found[0].shares) + 1)
    values = np.vstack([np.column_stack([numbers, 100 * a.shares, a.p_values]) for a in found])
    labels = [each.name for each in found for _ in numbers]
    return Table("column", labels, ["component", "percent", "adjusted p"], values)


def communalities(study: Study) -> Table:
    shown = np.minimum(np.sum(study.correlations**2, axis=1), 1)
    rest = (1 - shown) * (study.column_deviations > 0)
    return of_variables(study, np.column_stack([shown, rest]), ["communality", "uniqueness"])


def adequacy(study: Study) -> Table | None:
    if (found := study.adequacy) is None:
        return None
    labels = ["KMO", "Bartlett's chi-squared", "degrees of freedom", "p"]
    return Table("statistic", labels, ["value"], np.c_[[found.kmo, *found.bartlett]])


def kmo_by_variable(study: Study) -> Table | None:
    found = study.adequacy
    return found and of_variables(study, found.kmo_by_variable[:, None], ["KMO"])


def rotated_loadings(study: Study) -> Table | None:
    found = study.rotation
    return found and of_variables(study, found.loadings, numbered("RC", len(found.matrix)))


def sorted_loadings(study: Study) -> Table | None:
    if (table := rotated_loadings(study)) is None:
        return None
    sizes = np.abs(table.values)
    order = np.lexsort([-sizes.max(axis=1), sizes.argmax(axis=1)])
    return Table("variable", [table.labels[i] for i in order], table.columns, table.values[order])


@np.errstate(over="ignore")
def rotated_variances(study: Study) -> Table | None:
    if study.rotation is None:
        return None
    parts, shares = study.rotation.shares, 100 * study.kept_share * study.rotation.shares
    variances = parts * np.sum(study.deviations**2)
    return _of_components(["variance", *_SHARES], variances, shares, shares.cumsum(), prefix="RC")


def of_rotation(study: Study, field: str, prefix: str) -> Table | None:
    if study.rotation is None:
        return None
    values = getattr(study.rotation, field)
    return _of_components(numbered("RC", len(values)), values, prefix=prefix)

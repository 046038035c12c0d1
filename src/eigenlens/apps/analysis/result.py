"""`analyze`, and what it returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from eigenlens.apps.analysis import export, findings, fitting
from eigenlens.apps.analysis.methods import methods
from eigenlens.apps.analysis.observations import Parts
from eigenlens.apps.analysis.phrases import SCALINGS, subject
from eigenlens.apps.analysis.settings import Settings
from eigenlens.apps.analysis.study import Study
from eigenlens.apps.analysis.tables import TABLES
from eigenlens.decomposition.principal import Recommendation
from eigenlens.model.result import PCAModel
from eigenlens.report.destinations import Destination
from eigenlens.statistics.diagnostics.outliers import ALPHA
from eigenlens.statistics.sphericity import Bartlett
from eigenlens.tables.cell_errors import naming_cells
from eigenlens.tables.labelled import Framing
from eigenlens.tables.reading import read
from eigenlens.wording import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _table(name: str) -> Any:
    def build(self: Analysis) -> Any:
        table = TABLES[name].build(self._study)
        return None if table is None else self._framing.dress(table)

    build.__doc__ = TABLES[name].meaning
    return cached_property(build)


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A principal component analysis with its tables, figures and report.

    Tables are worked out on first use. They come in the data's own library, or as arrays that
    print their names. One that does not apply, such as rotated loadings without a rotation, is
    None. Contributions, cos², v-tests and η² are those of FactoMineR (Lê, Josse and Husson 2008).
    """

    _study: Study
    _framing: Framing
    _notes: tuple[str, ...]

    eigenvalues = _table("eigenvalues")
    variance_intervals = _table("variance_intervals")
    share_intervals = _table("share_intervals")
    loading_intervals = _table("loading_intervals")
    reconstruction_error = _table("reconstruction_error")
    covariance = _table("covariance")
    loadings = _table("loadings")
    correlations = _table("correlations")
    contributions = _table("contributions")
    cos2 = _table("cos2")
    scores = _table("scores")
    row_contributions = _table("row_contributions")
    row_cos2 = _table("row_cos2")
    outliers = _table("outliers")
    association_tests = _table("association_tests")
    supplementary_correlations = _table("supplementary_correlations")
    category_scores = _table("category_scores")
    category_cos2 = _table("category_cos2")
    category_v_tests = _table("category_v_tests")
    category_eta2 = _table("category_eta2")
    rotated_loadings = _table("rotated_loadings")
    sorted_loadings = _table("sorted_loadings")
    rotated_variances = _table("rotated_variances")
    communalities = _table("communalities")
    kmo_by_variable = _table("kmo_by_variable")
    rotated_scores = _table("rotated_scores")
    rotated_correlations = _table("rotated_correlations")
    rotation_matrix = _table("rotation_matrix")

    @property
    def model(self) -> PCAModel:
        """The components that were kept, to score new rows with or to save."""
        return self._study.model

    @property
    def k(self) -> int:
        """How many components were kept."""
        return self._study.k

    @property
    def recommendation(self) -> Recommendation:
        """How many components stand out from noise, and why, whatever `k` was."""
        return self._study.recommendation

    @property
    def rules(self) -> dict[str, int | None]:
        """How many components the well-known rules keep; None where one does not apply."""
        return dict(self._study.rules)

    @property
    def kmo(self) -> float | None:
        """The Kaiser-Meyer-Olkin measure; None if the correlation matrix has no inverse."""
        found = self._study.adequacy
        return None if found is None else found.kmo

    @property
    def bartlett(self) -> Bartlett | None:
        """Bartlett's test of sphericity: `chi_squared`, `freedom` and `p_value`; None as `kmo`."""
        found = self._study.adequacy
        return None if found is None else found.bartlett

    @property
    def set_aside(self) -> dict[str, str]:
        """What each column that was not analysed was taken for."""
        return dict(self._study.data.set_aside)

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed in reading the data, and which columns were set aside."""
        return list(self._notes)

    @property
    def findings(self) -> list[str]:
        """The results in plain sentences, followed by any cautions."""
        return findings.findings(self._study) + findings.cautions(self._study)

    @property
    def methods(self) -> str:
        """A paragraph for the methods section of a paper."""
        return methods(self._study)

    def plot(self, name: str = "scores", components: tuple[int, int] = (1, 2)) -> Figure:
        """Draw one figure, without pyplot or your matplotlib settings.

        Args:
            name: "scree", "scores", "biplot", "correlations", "loadings", "outliers" or "rotated".
            components: The two axes, counted from 1. They may include ones that were not kept.

        Returns:
            A matplotlib figure.

        Raises:
            InputError: This analysis has no such figure or components.

        >>> analyze([[0, 0], [2, 1], [4, 3], [5, 2]]).plot("scree").axes[0].get_xlabel()
        'Component'
        """
        from eigenlens.apps.analysis import figures

        return figures.draw(self._study, name, components)

    def report(self, path: Destination) -> Path:
        """Write the findings, figures, tables and methods as one page that works offline.

        Args:
            path: An .html file.

        Returns:
            Its path.

        Raises:
            InputError: The file cannot be written, or is one that was read.

        >>> analyze([[0, 0], [2, 1], [4, 3], [5, 2]]).report("out.html")  # doctest: +SKIP
        """
        return export.write_report(self._study, path)

    def tables(self, path: Destination) -> list[Path]:
        """Write all tables. Intervals are among them if `bootstrap` was given.

        Args:
            path: An .xlsx workbook; or a .csv or .tsv file for the eigenvalues, with the other
                tables beside it: "out.csv" gives out-scores.csv and so on.

        Returns:
            The files that were written.

        Raises:
            InputError: A file cannot be written or was read, or a sheet cannot hold a table.

        >>> analyze([[0, 0], [2, 1], [4, 3], [5, 2]]).tables("out.xlsx")  # doctest: +SKIP
        """
        return export.write_tables(self._study, path)

    def figures(self, path: Destination) -> list[Path]:
        """Write all figures.

        Args:
            path: A .png, .svg or .pdf name: "fig.pdf" gives fig-scree.pdf and so on.

        Returns:
            The files that were written.

        Raises:
            InputError: A file cannot be written, or is one that was read.

        >>> analyze([[0, 0], [2, 1], [4, 3], [5, 2]]).figures("fig.pdf")  # doctest: +SKIP
        """
        return export.write_figures(self._study, path)

    def __repr__(self) -> str:
        study, model = self._study, self.model
        steps = ", ".join([*model.preprocess, SCALINGS[model.scaling]])
        shape = f"{model.n_rows} x {len(model.mean)}, {steps}"
        return (
            f"Analysis({shape if study.matrix == 'data' else subject(study)}, k={self.k}, "
            f"{'robust, ' if model.limits else ''}{percent(study.kept_share)} of the variance)"
        )

    def _repr_html_(self) -> str:
        from eigenlens.apps.analysis.figures import page as pca_page
        from eigenlens.report import page

        return page.render_for_notebook(pca_page.short_page(self._study))


def analyze(
    table_or_path: Any,
    k: int | float | Literal["auto"] | None = "auto",
    *,
    scale: bool | str | Sequence[float] = False,
    id: Any = None,
    group: Any = None,
    supplementary: str | Iterable[str] | Mapping[str, Any] = (),
    weights: Any = None,
    rotate: str | None = None,
    robust: bool = False,
    preprocess: str | Sequence[str] | None = None,
    matrix: Literal["data", "covariance", "correlation", "distance"] | None = None,
    n: int | None = None,
    bootstrap: int | bool | None = None,
    alpha: float = ALPHA,
    columns: Iterable[str] | None = None,
    exclude: str | Iterable[str] = (),
    sheet: str | int | None = None,
    transpose: bool = False,
    header: bool | None = None,
    decimal: str | None = None,
) -> Analysis:
    """Principal component analysis of a table, with all that is needed to interpret it.

    Args:
        table_or_path: A file, a pandas, polars or Arrow table, what `read` gives, or a real matrix
            that `pca` can read more than once. In files and tables, ids, dates and groups are
            recognised and not analysed.
        k: A count, a share of the variance, None for all, or "auto" for the recommended number
            and at least two.
        scale: True divides each column by its standard deviation. Or "pareto", "binomial" or a
            divisor for each column, as for `pca`.
        id: The column that names the rows, or the names.
        group: The column that colours the rows, or the labels, or False for none. Other columns of
            groups are tested against the components too, unless this is False.
        supplementary: Columns of numbers or categories to relate to the components without
            letting them shape them: their names, or a mapping from names to values.
        weights: The column of relative row weights, or the weights.
        rotate: "varimax" or "promax".
        robust: Leave outliers out of the fit. They still get scores.
        preprocess: A step such as "log" or "snv", or a list of them, as for `pca`.
        matrix: What the table holds: "data", which is rows of measurements; "covariance" or
            "correlation"; or "distance", for principal coordinates. One triangle is enough.
        n: The number of rows behind a covariance matrix, for the rules, tests and intervals.
        bootstrap: The number of resamples for intervals, True for 500, or 0 for none. By default
            they are found when asked for, and shown in a report if that is cheap.
        alpha: The share of normal rows that `outliers` and the outlier map may flag.
        columns: Analyse exactly these columns.
        exclude: Leave these columns out.
        sheet: A workbook's sheet, by name or by number from 1.
        transpose: The samples are in columns.
        header: Whether a file's first row holds names, where that is ambiguous.
        decimal: A text file's decimal mark, where that is ambiguous.

    Returns:
        The analysis, with its findings, tables, figures and report.

    Raises:
        InputError: The data cannot be read or analysed, or an option does not fit it.
        TooLargeError: The job needs more memory than there is.

    >>> analyze([[0, 0], [2, 1], [4, 3], [5, 2]])
    Analysis(4 x 2, not scaled, k=2, 100.0% of the variance)
    """
    settings = Settings(k, scale, preprocess, rotate, robust, alpha, matrix, n, bootstrap).checked()
    parts = Parts(id, group, supplementary, weights)
    dataset = read(
        table_or_path,
        columns=columns,
        exclude=exclude,
        sheet=sheet,
        transpose=transpose,
        header=header,
        decimal=decimal,
    )
    dataset = parts.hold(parts.assign(dataset))
    with naming_cells(dataset):
        study = fitting.study(dataset, parts, settings)
    return Analysis(study, Framing.of(dataset, parts.has_own_ids), tuple(dataset.notes))

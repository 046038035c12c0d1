"""`analyze`, and what it returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from eigenlens.apps.analysis import export, findings, fitting
from eigenlens.apps.analysis.inputs import gather
from eigenlens.apps.analysis.methods import methods
from eigenlens.apps.analysis.study import Study
from eigenlens.apps.analysis.tables import TABLES
from eigenlens.decomposition.options import checked_alpha, checked_flag
from eigenlens.io.shard import Hints
from eigenlens.model.result import PCAModel, Recommendation
from eigenlens.report.destinations import Destination
from eigenlens.report.wording import percent, scaling
from eigenlens.statistics.diagnostics.outliers import ALPHA
from eigenlens.statistics.rotation import checked_method
from eigenlens.tables.cell_errors import naming_cells
from eigenlens.tables.labelled import Framing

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

    Tables are worked out on first use. Those of supplementary columns, categories and rotation
    are None in an analysis without them.
    """

    _study: Study
    _framing: Framing

    eigenvalues = _table("eigenvalues")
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
    supplementary_correlations = _table("supplementary_correlations")
    category_scores = _table("category_scores")
    category_cos2 = _table("category_cos2")
    category_v_tests = _table("category_v_tests")
    category_eta2 = _table("category_eta2")
    rotated_loadings = _table("rotated_loadings")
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
    def set_aside(self) -> dict[str, str]:
        """What each column that was not analysed was taken for."""
        return dict(self._study.data.set_aside)

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed in reading the file."""
        return list(self._study.data.notes)

    @property
    def findings(self) -> list[str]:
        """The results in plain sentences, followed by any cautions."""
        return findings.findings(self._study) + findings.cautions(self._study)

    @property
    def methods(self) -> str:
        """A paragraph for the methods section of a paper."""
        return methods(self._study)

    def plot(self, name: str = "scores", components: tuple[int, int] = (1, 2)) -> Figure:
        """Draw "scree", "scores", "biplot", "correlations", "loadings", "outliers" or "rotated".

        `components` are the two axes, counted from 1. They may include ones that were not kept.
        """
        from eigenlens.apps.analysis import figures

        return figures.draw(self._study, name, components)

    def report(self, path: Destination) -> Path:
        """Write one HTML page that works offline."""
        return export.write_report(self._study, path)

    def tables(self, path: Destination) -> list[Path]:
        """Write all tables as one .xlsx workbook, or as .csv or .tsv files, and list the files."""
        return export.write_tables(self._study, path)

    def figures(self, path: Destination) -> list[Path]:
        """Write all figures as .png, .svg or .pdf: "fig.pdf" gives fig-scree.pdf and so on."""
        return export.write_figures(self._study, path)

    def __repr__(self) -> str:
        model = self.model
        return (
            f"Analysis({model.n_rows} x {len(model.mean)}, {scaling(model.scaled)}, k={self.k}, "
            f"{'robust, ' if model.limits else ''}"
            f"{percent(self._study.kept_share)} of the variance)"
        )

    def _repr_html_(self) -> str:
        from eigenlens.apps.analysis.figures import page as pca_page
        from eigenlens.report import page

        return page.render_for_notebook(pca_page.short_page(self._study))


def analyze(
    table_or_path: Any,
    k: int | float | Literal["auto"] | None = "auto",
    *,
    scale: bool = False,
    id: Any = None,
    group: Any = None,
    supplementary: str | Iterable[str] | Mapping[str, Any] = (),
    weights: Any = None,
    rotate: str | None = None,
    robust: bool = False,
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
        table_or_path: A file, a pandas, polars or Arrow table, or a matrix that `pca` takes.
            In files and tables, ids, dates and groups are recognised and not analysed.
        k: A count, a share of the variance, None for all, or "auto" for the recommended number
            and at least two.
        scale: Divide each column by its standard deviation.
        id: The column that names the rows, or the names.
        group: The column that colours the rows, or the labels, or False for none.
        supplementary: Columns of numbers or categories to relate to the components without
            letting them shape them: their names, or a mapping from names to values.
        weights: The column of relative row weights, or the weights.
        rotate: "varimax" or "promax".
        robust: Leave outliers out of the fit. They still get scores.
        alpha: The share of normal rows that `outliers` and the outlier map may flag.
        columns: Analyse exactly these columns.
        exclude: Leave these columns out.
        sheet: A workbook's sheet, by name or by number from 1.
        transpose: The samples are in columns.
        header: Whether a file's first row holds names, where that is ambiguous.
        decimal: A text file's decimal mark, where that is ambiguous.

    >>> analyze([[0, 0], [2, 1], [4, 3], [5, 2]])
    Analysis(4 x 2, not scaled, k=2, 100.0% of the variance)
    """
    scale, rotation = checked_flag("scale", scale), checked_method(rotate)
    robust, alpha = checked_flag("robust", robust), checked_alpha(alpha)
    if type(table_or_path).__name__ == "LazyFrame":
        table_or_path = table_or_path.collect()
    data, dataset = gather(
        table_or_path,
        Hints(header, decimal, sheet, checked_flag("transpose", transpose)),
        id=id,
        group=group,
        supplementary=supplementary,
        weights=weights,
        columns=columns,
        exclude=exclude,
    )
    framing = Framing.like(table_or_path, data.ids is not None, keep_index=id is None)
    with naming_cells(dataset, transpose):
        return Analysis(fitting.study(data, k, scale, rotation, None, robust, alpha), framing)

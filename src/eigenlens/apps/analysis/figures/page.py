"""What the page of a principal component analysis holds."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from eigenlens.apps.analysis import figures
from eigenlens.apps.analysis.figures.groups import CROWD
from eigenlens.apps.analysis.findings import cautions, findings
from eigenlens.apps.analysis.methods import methods
from eigenlens.apps.analysis.study import Study
from eigenlens.apps.analysis.tables import TABLES, Table, all_tables
from eigenlens.report.page import Page, Section, file_title, set_aside_terms
from eigenlens.report.page_figures import PageFigure, page_figure
from eigenlens.report.page_tables import PageTable, page_table
from eigenlens.wording import counted, joined, scaling

_MOST_CROSSED, _MOST_PAIRED = 4, 10
_WIDEST_COVARIANCE = 12


def full_page(study: Study) -> Page:
    tables = _tables(study)
    sections = [
        _maps(study),
        Section(
            "How many components", figures=[_figure(study, "scree")], tables=[tables.pop("rules")]
        ),
    ]
    if study.outliers is not None:
        shown, beside = [_figure(study, "outliers")], [tables.pop("outliers")]
        sections.append(Section("Outliers", figures=shown, tables=beside))
    if study.rotation_method is not None:
        rotated = [tables.pop("rotated_loadings")]
        sections.append(Section("Rotation", figures=[_figure(study, "rotated")], tables=rotated))
    sections.append(Section("Tables", folded_tables=list(tables.values())))
    sections.append(Section("Methods", [methods(study)], terms=_column_roles(study)))
    return _page(study, sections)


def short_page(study: Study) -> Page:
    """For a notebook."""
    shown = [_figure(study, name) for name in ("scores", "loadings", "scree")]
    eigenvalues = TABLES["eigenvalues"].build(study)
    assert eigenvalues is not None
    leading = eigenvalues._replace(values=eigenvalues.values[: min(study.k + 3, 12)])
    return _page(study, [Section("", figures=shown, tables=[page_table("eigenvalues", leading)])])


def _page(study: Study, sections: list[Section]) -> Page:
    gaps = study.model.gaps
    facts = [
        counted(study.model.n_rows, "row"),
        counted(len(study.variables), "measurement"),
        f"centred, {scaling(study.model.scaled)}",
        *([f"{counted(gaps.n_filled, 'gap')} filled"] if gaps and gaps.n_filled else []),
        *(["weighted"] if study.data.is_weighted else []),
        *(["robust"] if study.model.limits else []),
        f"{counted(study.k, 'component')} kept",
    ]
    kind = "Principal component analysis"
    return Page(
        kind, file_title(study.data.title), facts, findings(study), cautions(study), sections
    )


def _figure(study: Study, name: str, pairs: Sequence[tuple[int, int]] = ((1, 2),)) -> PageFigure:
    return page_figure(*(partial(figures.draw, study, name, pair) for pair in pairs))


def _pairs(study: Study) -> list[tuple[int, int]]:
    """All pairs of the first components, one left out among them if need be, then neighbours."""
    # Each pair of a crowd adds two bitmaps to the page.
    most = _MOST_PAIRED if study.model.n_rows <= CROWD else _MOST_CROSSED
    count = min(max(study.k, 3), max(study.rank, 2), most)
    crossed = sorted(combinations(range(1, min(count, _MOST_CROSSED) + 1), 2), key=max)
    seconds = [min(second, count) for second in range(_MOST_CROSSED + 2, count + 2, 2)]
    return crossed + [(second - 1, second) for second in seconds]


def _maps(study: Study) -> Section:
    pairs = _pairs(study)
    wide = study.widened(max(map(max, pairs)))
    names = [name for name in figures.available(study) if name in figures.OF_PAIRS]
    shown = [_figure(wide, name, pairs) for name in names]
    return Section(
        "Rows and variables",
        figures=[*shown, _figure(study, "loadings")],
        choices=[f"PC{first} × PC{second}" for first, second in pairs],
        choice_label="Components",
    )


def _tables(study: Study) -> dict[str, PageTable]:
    importance = {
        "rows": study.row_contributions.sum(axis=1),
        "variables": np.sum(study.loadings**2, axis=1),
    }
    return {
        name: _worst_first(table, study.outliers.severity)
        if name == "outliers" and study.outliers
        else page_table(name, table, importance.get(table.of))
        for name, table in all_tables(study, _WIDEST_COVARIANCE)
    }


def _worst_first(table: Table, severity: np.ndarray) -> PageTable:
    order = np.argsort(-severity, kind="stable")
    labels = [table.labels[row] for row in order.tolist()]
    ordered = table._replace(labels=labels, values=table.values[order])
    return page_table("outliers", ordered, severity[order])


def _column_roles(study: Study) -> list[tuple[str, str]]:
    return [
        ("Analysed", joined(study.variables, 30)),
        *set_aside_terms(study.data.set_aside),
        *(("Note on reading", note) for note in study.data.notes),
    ]

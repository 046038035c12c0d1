"""What the page of a principal component analysis holds."""

from itertools import chain, combinations, repeat

import numpy as np

from eigenlens.apps.analysis import figures
from eigenlens.apps.analysis.figures.subject import Pair, Subject
from eigenlens.apps.analysis.findings import cautions, facts, findings
from eigenlens.apps.analysis.methods import methods
from eigenlens.apps.analysis.study import Study
from eigenlens.apps.analysis.tables import TABLES, all_tables
from eigenlens.report import column_charts
from eigenlens.report.charts import CROWD, Chart
from eigenlens.report.items import Names
from eigenlens.report.page import Page, Section, file_title, set_aside_terms
from eigenlens.report.page_tables import Column, PageTable
from eigenlens.tables.labelled import Table
from eigenlens.wording import joined

_MOST_CROSSED, _MOST_PAIRED, _MOST_PAIRED_IN_A_CROWD = 6, 20, 6
_WIDEST_COVARIANCE = 50
_HEADINGS = {(True, False): "Rows", (False, True): "Variables"}
_OF_ROTATION = "sorted_loadings", "rotated_variances", "adequacy"
# A table that follows from the scores or the loadings may take 2 MB of a page, and no more.
_ESSENTIAL, _MOST_DERIVED_CELLS = ("scores", "loadings", "outliers", "rotated_loadings"), 200_000


def full_page(study: Study) -> Page:
    pairs, names = _pairs(study), figures.available(study)
    severity = None if study.outliers is None else study.outliers.severity
    subject = Subject(study, max(map(max, pairs)) + 1, severity)
    tables, left_out = _tables(subject)

    def figure(name: str) -> list[Chart]:
        if name in figures.OF_PAIRS:
            return [figures.OF_PAIRS[name](subject, pair) for pair in pairs]
        return [figures.OF_ALL_COMPONENTS[name](subject)]

    def section(heading: str, drawn: list[list[Chart]], *beside: str) -> Section:
        return Section(heading, (), drawn, [tables.pop(name) for name in beside if name in tables])

    maps = [figure(name) for name in figures.OF_PAIRS if name in names]
    sections = [
        section(_HEADINGS.get((study.has_rows, study.has_variables), "Rows and variables"), maps),
        section("How many components", [figure("scree")], "rules"),
    ]
    if severity is not None:
        blame = column_charts.contributions_of_selected(
            subject.rows, severity, study.variables, study.blame
        )
        sections.append(section("Outliers", [figure("outliers"), [blame]], "outliers"))
    if "rotated" in names:
        sections.append(section("Rotation", [figure("rotated")], *_OF_ROTATION))
    if study.model.n_missing:
        sections.append(_missing(subject))
    sections.append(Section("Tables", left_out, folded_tables=list(tables.values())))
    sections.append(Section("Methods", [methods(study)], terms=_column_roles(study)))
    choices = [f"PC{first + 1} × PC{second + 1}" for first, second in pairs]
    return _page(study, sections)._replace(choices=choices, choice_label="Components")


def short_page(study: Study) -> Page:
    """For a notebook."""
    names = [name for name in ("scores", "loadings", "scree") if name in figures.available(study)]
    eigenvalues = TABLES["eigenvalues"].build(study)
    assert eigenvalues is not None
    table = _table(Subject(study), "eigenvalues", eigenvalues)
    return _page(
        study, [Section("", (), [[figures.chart(study, name)] for name in names], [table])]
    )


def _page(study: Study, sections: list[Section]) -> Page:
    said = facts(study), findings(study), cautions(study)
    return Page("Principal component analysis", file_title(study.data.title), *said, sections)


def _pairs(study: Study) -> list[Pair]:
    """All pairs of the first components, one left out among them if need be, then neighbours."""
    if len(study.spectrum.singular_values) < 2:
        return [(0, 0)]
    most = _MOST_PAIRED if study.model.n_rows <= CROWD else _MOST_PAIRED_IN_A_CROWD
    related = [place + 1 for each in study.associations for place in each.significant]
    count = min(max(study.k, 3, *related), max(study.rank, 2), most)
    crossed = sorted(combinations(range(min(count, _MOST_CROSSED)), 2), key=max)
    seconds = [min(second, count - 1) for second in range(_MOST_CROSSED + 1, count + 1, 2)]
    return [*crossed, *((second - 1, second) for second in seconds)]


def _table(subject: Subject, name: str, table: Table) -> PageTable:
    definition = TABLES[name]
    items = subject.rows if table.of == "rows" else None
    items = subject.variables if table.of == "variables" else items
    formats = chain(definition.formats, repeat(definition.formats[-1]))
    columns = [
        Column(table.heading, items.names if items else Names.of(table.labels)),
        *(Column(each.name, each) for each in (items.groupings if items else ())),
        *map(Column, table.columns, np.asarray(table.values, float).T, formats, strict=False),
    ]
    whole = PageTable(definition.title, definition.meaning, columns, items)
    if name in ("sorted_loadings", "loading_intervals"):  # Variables, in another order or repeated.
        places = {variable: place for place, variable in enumerate(subject.study.variables)}
        own = np.array([places[label] for label in table.labels])
        return whole._replace(of=subject.variables, spans=(own, own))
    return whole._replace(rank=subject.priority) if name == "outliers" else whole


def _tables(subject: Subject) -> tuple[dict[str, PageTable], list[str]]:
    """By name, and a sentence on any that are too large."""
    tables, large = {}, []
    for name, table in all_tables(subject.study, _WIDEST_COVARIANCE):
        if name in _ESSENTIAL or table.values.size <= _MOST_DERIVED_CELLS:
            tables[name] = _table(subject, name, table)
        else:
            large.append(TABLES[name].title)
    note = f"Too large for a page, but among the tables that eigenlens writes: {'; '.join(large)}."
    return tables, [note] * bool(large)


def _missing(subject: Subject) -> Section:
    counts, rows = subject.study.missing_by_column, subject.study.model.n_rows
    columns = [
        Column("variable", subject.variables.names),
        Column("missing", counts.astype(float), ".0f"),
        Column("percent", 100 * counts / rows, ".1f"),
    ]
    meaning = "They were imputed. Rows that have any are drawn as outlines."
    table = PageTable("Missing values", meaning, columns, subject.variables, rank=counts)
    chart = column_charts.missing_values(counts, rows, subject.variables)
    return Section("Missing values", figures=[[chart]], tables=[table])


def _column_roles(study: Study) -> list[tuple[str, str]]:
    return [
        ("Analysed", joined(study.variables if study.has_variables else study.row_names, 30)),
        *set_aside_terms(study.data.set_aside),
        *(("Note on reading", note) for note in study.data.notes),
    ]

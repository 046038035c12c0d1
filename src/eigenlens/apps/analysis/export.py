"""Writing an analysis to files, each whole or not at all."""

from functools import partial
from pathlib import Path

import numpy as np

from eigenlens import progress
from eigenlens.apps.analysis.findings import advice
from eigenlens.apps.analysis.methods import methods
from eigenlens.apps.analysis.study import Study
from eigenlens.apps.analysis.tables import TABLES, all_tables
from eigenlens.core.sources.base import Source
from eigenlens.io.atomic import check_writable
from eigenlens.io.batches import Batch
from eigenlens.io.workbook import Sheet, require_fit, write_workbook
from eigenlens.io.writers import write_table
from eigenlens.report import destinations
from eigenlens.report.destinations import Destination
from eigenlens.report.figure_file import write_drawings
from eigenlens.tables.labelled import Table


def write_report(study: Study, path: Destination) -> Path:
    target = destinations.of_report(path)
    from eigenlens.apps.analysis.figures import page as pca_page
    from eigenlens.report import page

    progress.report("drawing the report", None)
    return page.write_page(pca_page.full_page(study), target, spare=study.data.paths)


def write_figures(study: Study, path: Destination) -> list[Path]:
    targets = destinations.of_figures(path)
    from eigenlens.apps.analysis import figures

    progress.report("drawing the figures", None)
    names = figures.available(study)
    drawings = {targets[name]: partial(figures.draw, study, name) for name in names}
    write_drawings(drawings, dpi=300, spare=study.data.paths)
    return [targets[name] for name in names]


def require_room_for_tables(source: Source, path: Destination) -> None:
    if Path(path).suffix.lower() == destinations.WORKBOOK:
        require_fit(max(source.rows, source.width))


def write_tables(study: Study, path: Destination) -> list[Path]:
    targets, inputs = destinations.of_tables(path, TABLES), study.data.paths
    for target in targets.values():
        check_writable(target, spare=inputs)
    require_room_for_tables(study.data.source, path)
    tables = all_tables(study, intervals=bool(study.settings.bootstrap))
    sheets = [_sheet(study, name, table) for name, table in tables]
    if Path(path).suffix.lower() == destinations.WORKBOOK:
        write_workbook(path, [*sheets, _about(study, sheets)], spare=inputs)
        return [Path(path)]
    import polars as pl

    for name, headings, texts, numbers in sheets:
        labels = pl.DataFrame(dict(zip(headings, map(list, texts), strict=False)))
        write_table(targets[name], headings[len(texts) :], [Batch(numbers, labels)], spare=inputs)
    return [targets[sheet.name] for sheet in sheets]


def _sheet(study: Study, name: str, table: Table) -> Sheet:
    texts, group = {table.heading: list(table.labels)}, study.data.group
    if table.of == "rows" and group is not None:
        texts.setdefault(group.name, group.labels)
    return Sheet(name, [*texts, *table.columns], list(texts.values()), table.values)


def _about(study: Study, sheets: list[Sheet]) -> Sheet:
    about = {sheet.name: TABLES[sheet.name].meaning for sheet in sheets}
    about |= {
        "recommendation": advice(study.recommendation, study.rules),
        "methods": methods(study),
    }
    texts = [list(about), list(about.values())]
    return Sheet("about", ["topic", "explanation"], texts, np.empty((len(about), 0)))

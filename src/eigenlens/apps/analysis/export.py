"""Writing an analysis to files, each whole or not at all."""

from functools import partial
from pathlib import Path

import numpy as np

from eigenlens import progress
from eigenlens.apps.analysis.methods import methods
from eigenlens.apps.analysis.study import Observations, Study
from eigenlens.apps.analysis.tables import TABLES, Table, all_tables
from eigenlens.io.paths import spare_inputs
from eigenlens.io.shard import Batch
from eigenlens.io.workbook import Sheet, require_fit, write_workbook
from eigenlens.io.writers import write_table
from eigenlens.report import destinations
from eigenlens.report.destinations import Destination
from eigenlens.report.figure_file import write_drawings


def write_report(study: Study, path: Destination) -> Path:
    target = destinations.of_report(path)
    from eigenlens.apps.analysis.figures import page as pca_page
    from eigenlens.report import page

    progress.report("drawing the report", None)
    return page.write_page(pca_page.full_page(study), target)


def write_figures(study: Study, path: Destination) -> list[Path]:
    targets = destinations.of_figures(path)
    from eigenlens.apps.analysis import figures

    progress.report("drawing the figures", None)
    names = figures.available(study)
    write_drawings({targets[name]: partial(figures.draw, study, name) for name in names}, dpi=300)
    return [targets[name] for name in names]


def require_room_for_tables(data: Observations, path: Destination) -> None:
    if Path(path).suffix.lower() == destinations.WORKBOOK:
        require_fit(max(data.source.rows, data.source.width))


def write_tables(study: Study, path: Destination) -> list[Path]:
    targets = destinations.of_tables(path)
    for target in targets.values():
        spare_inputs(target, study.data.paths)
    if Path(path).suffix.lower() == destinations.WORKBOOK:
        require_room_for_tables(study.data, path)
        sheets = [_sheet(study, name, table) for name, table in all_tables(study)]
        write_workbook(path, [*sheets, _about(study, sheets)])
        return [Path(path)]
    import polars as pl

    sheets = [_sheet(study, name, table) for name, table in all_tables(study)]
    for name, headings, texts, numbers in sheets:
        labels = pl.DataFrame(dict(zip(headings, map(list, texts), strict=False)))
        write_table(targets[name], headings[len(texts) :], [Batch(numbers, labels)])
    return [targets[sheet.name] for sheet in sheets]


def _sheet(study: Study, name: str, table: Table) -> Sheet:
    texts, group = {table.heading: list(table.labels)}, study.data.group
    if table.of == "rows" and group is not None:
        texts.setdefault(group.name, group.labels)
    return Sheet(name, [*texts, *table.columns], list(texts.values()), table.values)


def _about(study: Study, sheets: list[Sheet]) -> Sheet:
    about = {sheet.name: TABLES[sheet.name].meaning for sheet in sheets}
    about |= {"recommendation": study.recommendation.reason, "methods": methods(study)}
    texts = [list(about), list(about.values())]
    return Sheet("about", ["topic", "explanation"], texts, np.empty((len(about), 0)))

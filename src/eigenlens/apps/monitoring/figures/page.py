"""What the page of a check holds."""

from contextlib import suppress

import numpy as np

from eigenlens.apps.monitoring import findings
from eigenlens.apps.monitoring.assessment import Assessment
from eigenlens.apps.monitoring.figures import charts
from eigenlens.errors import InputError
from eigenlens.report import column_charts
from eigenlens.report.items import Grouping, Items, Names
from eigenlens.report.page import Page, Section, file_title, set_aside_terms
from eigenlens.report.page_tables import Column, PageTable
from eigenlens.wording import joined, numbered


def full_page(check: Assessment) -> Page:
    rows, columns = charts.rows_of(check), charts.columns_of(check)
    episodes = [_episodes(check, rows)] if check.episodes else []
    sections = [Section("Row by row", (), [[charts.control(check, rows)]], episodes)]
    blame = [[charts.contributions(check, columns)]] if check.flagged.any() else []
    with suppress(InputError):  # A stream cannot be read again, and a file may have changed.
        own = column_charts.contributions_of_selected(
            rows, check.severity, check.columns, check.contributions_of
        )
        blame.insert(0, [own])
    sections.append(Section("What is to blame", (), blame, [_rows(check, rows)]))
    if check.missing_by_column.any():
        missing = column_charts.missing_values(check.missing_by_column, rows.names.count, columns)
        sections.append(Section("Missing values", figures=[[missing]]))
    terms = [("Monitored", joined(check.columns, 30)), *set_aside_terms(check.set_aside)]
    sections.append(Section("Methods", [findings.methods(check)], terms=terms))
    title = file_title(check.title)
    title += f" against {file_title(check.reference)}" if check.reference else ""
    said = findings.facts(check), findings.findings(check), findings.cautions(check)
    return Page("Monitoring", title, *said, sections)


def _episodes(check: Assessment, rows: Items) -> PageTable:
    episodes = check.episodes
    first, last = np.array([(each.start, each.end) for each in episodes]).T
    columns = [
        Column("episode", Names.of(numbered("", len(episodes)))),
        Column("start", Names.of(rows.names.at(first.tolist())), order=first),
        Column("end", Names.of(rows.names.at(last.tolist())), order=last),
        Column("rows", last - first + 1.0, ".0f"),
        Column("flagged", np.array([each.n_flagged for each in episodes], float), ".0f"),
        Column("worst / limit", np.array([each.severity for each in episodes]), ".3g"),
        Column("to blame", Names.of([", ".join(each.suspects) for each in episodes])),
    ]
    meaning = "Stretches of rows that chance does not explain. Select one to mark its rows."
    return PageTable("Episodes", meaning, columns, rows, (first, last))


def _rows(check: Assessment, rows: Items) -> PageTable:
    suspects = np.full(len(check.flagged), -1)
    suspects[check.flagged] = check.suspect_indices
    with np.errstate(over="ignore"):
        ratios = {f"{each.label} / limit": each.values / each.limit for each in check.statistics}
    columns = [
        Column(check.label or "row", rows.names),
        *(Column(heading, values, ".3g") for heading, values in ratios.items()),
        Column("most to blame", Grouping("", check.suspect_names, suspects)),
    ]
    meaning = (
        "The flagged rows come first, in their order. A ratio above 1 is past the limit. Within an "
        "episode, a row between two close flags is flagged too."
    )
    return PageTable("Rows", meaning, columns, rows, rank=check.flagged.astype(int))

"""What the page of the modes holds."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from eigenlens.apps.modes import figures, findings
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.report.page import Page, Section, file_title
from eigenlens.report.page_figures import PageFigure, page_figure
from eigenlens.report.page_tables import Cell, PageTable, number_cells
from eigenlens.wording import shortened

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHOICES = 200, 8, 2


def full_page(fit: ModeFit) -> Page:
    names = figures.available(fit)
    numbers = range(1, min(fit.k, _MOST_CHOICES * figures.SHOWN) + 1)
    groups = [numbers[at : at + figures.SHOWN] for at in range(0, len(numbers), figures.SHOWN)]
    choices = [
        f"{group[0]} to {group[-1]}" if len(group) > 1 else str(group[0]) for group in groups
    ]

    def drawn(*wanted: str, views: Sequence[range] = (numbers,)) -> list[PageFigure]:
        return [_figure(fit, name, views) for name in wanted if name in names]

    profiles = drawn("rhythm", "times", "map", "places", views=groups)
    sections = [
        Section("The modes", figures=profiles, choices=choices, choice_label="Modes"),
        Section("Layers", figures=drawn("layers")),
        Section("Strengths", figures=drawn("energy"), tables=[_modes(fit)]),
    ]
    if "gaps" in names:
        sections.append(Section("Gaps", figures=drawn("gaps")))
    if "anomalies" in names:
        shown = drawn("anomalies", "incidents")
        sections.append(Section("Anomalies", figures=shown, tables=[_incidents(fit)]))
    sections.append(Section("Places", tables=[_places(fit)]))
    first, last = fit.when([0, -1])
    terms = [
        ("Values", fit.grid.value_name),
        ("Times", f"{shortened(first)} to {shortened(last)}"),
        *(("Note on reading", note) for note in fit.grid.notes),
    ]
    return _page(fit, [*sections, Section("Methods", findings.methods(fit), terms=terms)])


def short_page(fit: ModeFit) -> Page:
    """For a notebook."""
    name = "rhythm" if "rhythm" in figures.available(fit) else "times"
    return _page(fit, [Section("", figures=[_figure(fit, name, [range(1, min(fit.k, 3) + 1)])])])


def _page(fit: ModeFit, sections: list[Section]) -> Page:
    said = findings.facts(fit), findings.findings(fit), findings.cautions(fit)
    return Page("Space-time modes", file_title(fit.grid.title), *said, sections)


def _figure(fit: ModeFit, name: str, views: Sequence[range]) -> PageFigure:
    return page_figure(*(partial(figures.draw, fit, name, modes) for modes in views))


def _table(title: str, meaning: str, total: int, columns: dict[str, list[Cell]]) -> PageTable:
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    cut = f" Shown are the top {len(rows)} of {total:,}." if len(rows) < total else ""
    return PageTable(title, meaning + cut, list(columns), rows)


def _modes(fit: ModeFit) -> PageTable:
    shown = slice(_MOST_ROWS)
    columns = {
        "mode": [Cell(str(mode + 1)) for mode in range(fit.k)[shown]],
        "strength": number_cells(fit.strengths[shown]),
        "energy (%)": number_cells(100 * fit.energy[shown], ".2f"),
        "cumulative": number_cells(100 * np.cumsum(fit.energy[shown]), ".2f"),
        "distinct": [Cell("no", "0") if close else Cell("yes", "1") for close in fit.close[shown]],
    }
    return _table("Modes", "A strength is a singular value, in the data's units.", fit.k, columns)


def _places(fit: ModeFit) -> PageTable:
    labels, weights = fit.grid.places.labels, fit.place_profiles[:, :_MOST_COLUMNS]
    shown = np.sort(np.argsort(-np.sum(weights**2, axis=1), kind="stable")[:_MOST_ROWS])
    columns = {
        "place": [Cell(shortened(labels[place], 60)) for place in shown],
        "mean": number_cells(np.nanmean(fit.grid.values[:, shown], axis=0)),
        "gaps (%)": number_cells(100 * fit.grid.missing_shares()[shown], ".1f"),
    }
    for mode, profile in enumerate(weights[shown].T, 1):
        columns[f"mode {mode}"] = number_cells(profile, ".3f")
    meaning = "The mean of each place's readings, and its weight in each mode."
    return _table("Place profiles", meaning, len(labels), columns)


def _incidents(fit: ModeFit) -> PageTable:
    found, records = fit.incidents, findings.incident_records(fit, _MOST_ROWS)
    assert found is not None
    columns = {"place": [Cell(shortened(each["place"], 60)) for each in records]}
    for name, rows in (("start", found.start), ("end", found.end), ("time", found.peak)):
        cells = zip(records, rows, strict=False)
        columns[name] = [Cell(shortened(each[name]), str(row)) for each, row in cells]
    for name, form in zip(found.numbers, (",.0f", "", "", ".1f"), strict=True):
        columns[name] = number_cells(found.numbers[name][:_MOST_ROWS].astype(float), form)
    meaning = (
        "The value is that at the time of the greatest departure. The score is the departure in "
        "standard deviations of the place's noise."
    )
    return _table("Incidents", meaning, len(found.place), columns)

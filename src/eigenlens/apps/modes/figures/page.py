"""What the page of the modes holds."""

import numpy as np

from eigenlens.apps.modes import figures, findings
from eigenlens.apps.modes.figures import curve
from eigenlens.apps.modes.figures.subject import ModesSubject
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.report.charts import Chart
from eigenlens.report.items import Names
from eigenlens.report.page import Page, Section, file_title
from eigenlens.report.page_tables import Column, PageTable
from eigenlens.wording import numbered, shortened

_MOST_CHOICES = 3
_MOST_CELLS = 1_000_000  # Of place profiles, which take 10 MB of a page.


def full_page(fit: ModeFit) -> Page:
    subject, names = ModesSubject(fit), figures.available(fit)
    modes = list(range(min(fit.k, _MOST_CHOICES * figures.SHOWN)))
    groups = [modes[at : at + figures.SHOWN] for at in range(0, len(modes), figures.SHOWN)]

    def of_modes(*wanted: str) -> list[list[Chart]]:
        drawn = [figures.OF_MODES[name] for name in wanted if name in names]
        return [[chart(subject, group) for group in groups] for chart in drawn]

    def of_grid(*wanted: str) -> list[list[Chart]]:
        return [[figures.OF_THE_GRID[name](subject)] for name in wanted]

    is_field = fit.grid.field is not None and "map" in names  # Its places have no order to list.
    places = [*of_modes("map", *["places"] * (not is_field)), [curve.chart(subject)]]
    sections = [
        Section("Times", figures=of_modes("rhythm", "times")),
        Section("Places", figures=places, tables=[_places(subject)]),
        Section("Layers", figures=[[figures.OF_MODES["layers"](subject, groups[0])]]),
        Section("Strengths", figures=of_grid("energy"), tables=[_modes(fit)]),
    ]
    if is_field:  # Its maps are the result.
        sections[:2] = sections[1::-1]
    if "gaps" in names:
        sections.append(Section("Missing values", figures=of_grid("gaps")))
    if "anomalies" in names:
        drawn = of_grid("anomalies", "incidents")
        sections.append(Section("Anomalies", figures=drawn, tables=[_incidents(subject)]))
    first, last = fit.when([0, -1])
    terms = [
        ("Values", fit.grid.value_name),
        ("Times", f"{shortened(first)} to {shortened(last)}"),
        *(("Note on reading", note) for note in fit.grid.notes),
    ]
    page = _page(fit, [*sections, Section("Methods", findings.methods(fit), terms=terms)])
    choices = [" to ".join(dict.fromkeys([f"{each[0] + 1}", f"{each[-1] + 1}"])) for each in groups]
    return page._replace(choices=choices, choice_label="Modes")


def short_page(fit: ModeFit) -> Page:
    """For a notebook."""
    name = "rhythm" if "rhythm" in figures.available(fit) else "times"
    chart = figures.OF_MODES[name](ModesSubject(fit), list(range(min(fit.k, 3))))
    return _page(fit, [Section("", figures=[[chart]])])


def _page(fit: ModeFit, sections: list[Section]) -> Page:
    said = findings.facts(fit), findings.findings(fit), findings.cautions(fit)
    return Page("Space-time modes", file_title(fit.grid.title), *said, sections)


def _modes(fit: ModeFit) -> PageTable:
    columns = [
        Column("mode", Names.of(numbered("", fit.k))),
        Column("strength", fit.strengths),
        Column("energy (%)", 100 * fit.energy, ".2f"),
        Column("cumulative", 100 * np.cumsum(fit.energy), ".2f"),
        Column("distinct", Names.of(["no" if close else "yes" for close in fit.close])),
    ]
    return PageTable("Modes", "A strength is a singular value.", columns)


def _places(subject: ModesSubject) -> PageTable:
    fit, average = subject.fit, np.mean if subject.fit.grid.is_complete else np.nanmean
    means = np.asarray(average(fit.grid.values, axis=0, dtype=float))
    weights = fit.place_profiles[:, : max(_MOST_CELLS // len(means), 2)]
    columns = [
        Column("place", subject.places.names),
        Column("mean", means, ".5g"),
        Column("missing (%)", 100 * fit.grid.missing_shares(), ".1f"),
        *map(Column, numbered("mode ", weights.shape[1]), weights.T, strict=True),
    ]
    meaning = "The mean of each place's readings, and its weight in each mode."
    meaning += f" The page has {weights.shape[1]} of {fit.k:,} modes." * (weights.shape[1] < fit.k)
    return PageTable("Place profiles", meaning, columns, subject.places)


def _incidents(subject: ModesSubject) -> PageTable:
    fit, found = subject.fit, subject.fit.incidents
    assert found is not None
    times = {"start": found.start, "end": found.end, "time": found.peak}
    formats = zip(found.numbers.items(), (".0f", "", "", ".1f"), strict=True)
    columns = [
        Column("place", Names.of(subject.places.names.at(found.place.tolist()))),
        *(Column(name, Names.of(fit.when(rows)), order=rows) for name, rows in times.items()),
        *(Column(name, values.astype(float), form) for (name, values), form in formats),
    ]
    meaning = (
        "The value is that at the time of the greatest departure. The score is the departure in "
        "standard deviations of the place's noise."
    )
    return PageTable("Incidents", meaning, columns, subject.places, (found.place, found.place))

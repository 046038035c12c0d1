"""`eigenlens modes`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from eigenlens.apps.modes import findings, outputs
from eigenlens.apps.modes.intake.pivot import AGGREGATES
from eigenlens.apps.modes.reading import read_grid
from eigenlens.apps.modes.result import Modes
from eigenlens.cli import options, summary
from eigenlens.cli.strict_json import describe_accuracy, show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.io.writers import check_frame_path
from eigenlens.report import destinations
from eigenlens.tables.dataset import open_files
from eigenlens.wording import numbered

_LISTED_ANOMALIES = 5
_grid_option = options.in_panel("Times and places")
_output = options.in_panel("Writing (tables as .csv, .tsv, .xlsx or .parquet)")

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A long or wide table (CSV, xlsx, Parquet) or a matrix; a folder of them; or -.",
    ),
]
K = Annotated[
    str, typer.Option("-k", metavar="K", help="How many modes: a count, a share, auto or all.")
]
Center = Annotated[bool, typer.Option("--center", help="Subtract each place's mean first.")]
Robust = Annotated[bool, typer.Option("--robust", help="Set incidents apart, and list them.")]
Time = Annotated[
    list[str] | None, _grid_option("--time", "COL", "The column of times, or DATE,HOUR.")
]
Place = Annotated[
    list[str] | None, _grid_option("--place", "COL", "The column of places, or several: FROM,TO.")
]
Value = Annotated[
    list[str] | None, _grid_option("--value", "COL", "The column of readings; A,B,C if wide.")
]
Coordinates = Annotated[
    list[str] | None, _grid_option("--coordinates", "X,Y", "The columns that locate each place.")
]
Every = Annotated[
    str | None, _grid_option("--every", "STEP", "Round the times to a step: 30min, 1h, 1d, 1mo.")
]
Aggregate = Annotated[
    str, _grid_option("--aggregate", "HOW", f"Merge duplicates by {', '.join(AGGREGATES)}.")
]
Absent = Annotated[
    str | None, _grid_option("--absent", "WHAT", "A cell without a reading is a gap, or zero.")
]
DateOrder = Annotated[
    str | None, _grid_option("--date-order", "ORDER", "dmy, mdy or ymd, for dates like 01/02/24.")
]
TimeZone = Annotated[
    str | None, _grid_option("--time-zone", "ZONE", "The local clock, such as Europe/London.")
]
Report = Annotated[
    Path | None, _output("--report", "OUT", "Findings, figures and tables, as .html.")
]
Filled = Annotated[
    Path | None, _output("--filled", "OUT", "The long table, with filled gaps marked.")
]
TimeProfiles = Annotated[Path | None, _output("--time-profiles", "OUT", "Each mode over time.")]
PlaceProfiles = Annotated[
    Path | None, _output("--place-profiles", "OUT", "Each mode over the places.")
]
Anomalies = Annotated[
    Path | None, _output("--anomalies", "OUT", "The incidents that --robust finds.")
]


def run(
    file: File,
    k: K = "auto",
    center: Center = False,
    robust: Robust = False,
    as_json: options.Json = False,
    time: Time = None,
    place: Place = None,
    value: Value = None,
    coordinates: Coordinates = None,
    every: Every = None,
    aggregate: Aggregate = "mean",
    absent: Absent = None,
    date_order: DateOrder = None,
    time_zone: TimeZone = None,
    report: Report = None,
    filled: Filled = None,
    time_profiles: TimeProfiles = None,
    place_profiles: PlaceProfiles = None,
    anomalies: Anomalies = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
) -> None:
    """Find the patterns in time and place that add up to a table of readings, and fill its gaps."""
    count = k if k == "auto" else options.parse_k(k)
    if anomalies is not None and not robust:
        raise InputError("--anomalies lists what --robust finds; add --robust")
    # The table that is likeliest to be refused comes first, so that a refusal leaves nothing.
    outputs = [
        ("filled table", filled, Modes.write_filled),
        ("time profiles", time_profiles, Modes.write_time_profiles),
        ("place profiles", place_profiles, Modes.write_place_profiles),
        ("anomalies", anomalies, Modes.write_anomalies),
        ("report", report, Modes.report),
    ]
    wanted = [(what, path, write) for what, path, write in outputs if path is not None]
    for what, path, _ in wanted:
        (destinations.of_report if what == "report" else check_frame_path)(path)
    with progress_bar():
        dataset = open_files(file, ReadOptions(header, decimal, sheet))
        options.check_outputs(dataset.paths, others=[path for _, path, _ in wanted])
        columns = {"time": time, "place": place, "value": value, "coordinates": coordinates}
        named: dict[str, Any] = {
            part: options.split_names(typed or (), dataset.found) for part, typed in columns.items()
        }
        grid = read_grid(
            dataset,
            **named,
            every=every,
            aggregate=aggregate,
            absent=absent,
            date_order=date_order,
            time_zone=time_zone,
        )
        found = Modes.of(grid, count, center, robust)
        for _, path, write in wanted:
            write(found, path)

    for note in grid.notes:
        tell(note)
    if as_json:
        show_json(_fields(found))
    else:
        show(_summary(found))
        show(summary.written_lines({what: path for what, path, _ in wanted}))


def _fields(found: Modes) -> dict[str, Any]:
    grid, fit = found.grid, found.fit
    return {
        "n_times": len(grid.timeline.times),
        "n_places": len(grid.places.labels),
        "n_missing": found.n_missing,
        "n_merged": grid.n_merged,
        "step": grid.timeline.step,
        "time_zone": grid.timeline.zone,
        "k": found.k,
        "strengths": found.strengths,
        "energy": found.energy,
        "close": found.close,
        "mean": found.mean,
        "times": outputs.plain_times(grid.timeline),
        "places": grid.places.labels,
        "time_profiles": fit.time_profiles,
        "place_profiles": fit.place_profiles,
        "anomalies": None if fit.incidents is None else findings.incident_records(fit),
        "notes": grid.notes,
        "accuracy": describe_accuracy(found.accuracy),
    }


def _summary(found: Modes) -> list[str]:
    grid, fit, timeline = found.grid, found.fit, found.grid.timeline
    first, last = fit.when([0, len(timeline.times) - 1])
    labels = numbered("mode ", found.k)
    return [
        f"Modes of {grid.title}: {', '.join(findings.facts(fit))}",
        f"Read {grid.value_name} by {grid.places.name}, from {first} to {last}",
        "",
        *summary.spectrum_lines(labels, ("strength", "energy"), found.strengths, found.energy),
        "",
        *findings.findings(fit),
        *(
            f"  {each['time']}  {each['place']}: {findings.amount(each['value'])}, "
            f"expected {findings.amount(each['expected'])}"
            for each in findings.incident_records(fit, _LISTED_ANOMALIES)
        ),
        *findings.cautions(fit),
    ]

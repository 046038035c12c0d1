"""`eigenlens modes`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from eigenlens.apps.modes import Modes, findings, modes, outputs
from eigenlens.apps.modes.intake.pivot import AGGREGATES
from eigenlens.cli import options, summary
from eigenlens.cli.runner import Job, Printout
from eigenlens.cli.strict_json import describe_accuracy
from eigenlens.errors import InputError
from eigenlens.io.writers import check_frame_path
from eigenlens.report import destinations
from eigenlens.tables.field_opening import is_netcdf
from eigenlens.wording import numbered

_LISTED_ANOMALIES = 5
_grid_option = options.in_panel("Times and places")
_output = options.in_panel("Writing (tables as .csv, .tsv, .xlsx or .parquet; a field's as .nc)")

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A long or wide table (CSV, xlsx, Parquet), a matrix or a NetCDF field; or -.",
    ),
]
K = Annotated[
    str, typer.Option("-k", metavar="K", help="How many modes: a count, a share, auto or all.")
]
Center = Annotated[bool, typer.Option("--center", help="Subtract each place's mean first.")]
Scale = Annotated[bool, typer.Option("--scale", help="Give each place unit variance.")]
Coslat = Annotated[bool, typer.Option("--coslat", help="Weight each place by its area.")]
Varimax = Annotated[bool, typer.Option("--varimax", help="Rotate the modes onto few places each.")]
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
    str | None,
    _grid_option("--absent", "WHAT", "A cell without a reading is a gap (missing), or zero."),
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
    Path | None, _output("--filled", "OUT", "The long table, with imputed values marked.")
]
TimeProfiles = Annotated[Path | None, _output("--time-profiles", "OUT", "Each mode over time.")]
PlaceProfiles = Annotated[
    Path | None, _output("--place-profiles", "OUT", "Each mode over the places.")
]
Anomalies = Annotated[
    Path | None, _output("--anomalies", "OUT", "The incidents that --robust finds.")
]


def run(
    job: Job,
    file: File,
    k: K = "auto",
    center: Center = False,
    scale: Scale = False,
    coslat: Coslat = False,
    varimax: Varimax = False,
    robust: Robust = False,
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
) -> Printout:
    """Find the patterns in time and place (EOFs) that add up to the readings, and impute them."""
    count: Any = k if k == "auto" else options.parse_k(k)
    if anomalies is not None and not robust:
        raise InputError("--anomalies lists what --robust finds; add --robust")
    dataset = job.read(file)
    check = outputs.check_path if is_netcdf(file) else check_frame_path
    # The table that is likeliest to be refused comes first, so that a refusal leaves nothing.
    wanted = [
        ("filled table", filled, check, Modes.write_filled),
        ("time profiles", time_profiles, check, Modes.write_time_profiles),
        ("place profiles", place_profiles, check, Modes.write_place_profiles),
        ("anomalies", anomalies, check_frame_path, Modes.write_anomalies),
        ("report", report, destinations.of_report, Modes.report),
    ]
    for what, path, check_path, _ in wanted:
        job.will_write(what, path, check_path)

    def named(typed: list[str] | None) -> list[str] | None:
        return options.split_names(typed, dataset.found) or None

    found = modes(
        dataset,
        count,
        time=named(time),
        place=named(place),
        value=named(value),
        center=center,
        scale=scale,
        robust=robust,
        coslat=coslat,
        every=every,
        aggregate=aggregate,
        absent=absent,
        date_order=date_order,
        time_zone=time_zone,
        coordinates=named(coordinates),
    )
    found = found.varimax() if varimax else found
    for _, path, _, write in wanted:
        if path is not None:
            write(found, path)
    return Printout(lambda: _summary(found), lambda: _fields(found), found.notes)


def _fields(found: Modes) -> dict[str, Any]:
    grid, fit = found.grid, found.fit
    return {
        "n_times": len(grid.timeline.times),
        "n_places": len(grid.all_places.labels),
        "n_missing": found.n_missing,
        "n_merged": grid.n_merged,
        "step": grid.timeline.step,
        "time_zone": grid.timeline.zone,
        "k": found.k,
        "strengths": found.strengths,
        "energy": found.energy,
        "close": found.close,
        "sampling_errors": found.sampling_errors,
        "mean": None if fit.mean is None else grid.widened(fit.mean),
        "scale": None if fit.scale is None else grid.widened(fit.scale),
        "times": outputs.plain_times(grid.timeline),
        "places": grid.all_places.labels,
        "time_profiles": fit.time_profiles,
        "place_profiles": grid.widened(fit.place_profiles.T).T,
        "anomalies": None if fit.incidents is None else findings.incident_records(fit),
        "notes": grid.notes,
        "cautions": findings.cautions(fit),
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

"""`eigenlens monitor`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import eigenlens
from eigenlens.apps.monitoring import Check, Monitor, findings
from eigenlens.apps.monitoring.inputs import new_rows, normal_rows
from eigenlens.apps.monitoring.result import ALPHA
from eigenlens.cli import options, summary
from eigenlens.cli.strict_json import describe_input, show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.errors import InputError
from eigenlens.io.archive import is_archive
from eigenlens.io.shard import Hints
from eigenlens.report.wording import counted
from eigenlens.tables.cell_errors import naming_cells
from eigenlens.tables.dataset import open_files
from eigenlens.tables.matching import needing_every_column
from eigenlens.tables.parts import Parts

ALARM_STATUS = 3

Normal = Annotated[
    str,
    typer.Argument(
        metavar="NORMAL", help="A file of normal rows, or a monitor from 'monitor --save'."
    ),
]
New = Annotated[
    str | None,
    typer.Argument(metavar="NEW", help="The rows to check. Default: the normal ones."),
]
K = Annotated[
    str | None,
    typer.Option("-k", metavar="K", help="A count of components, or a share. Default: auto."),
]
Robust = Annotated[bool, typer.Option("--robust", help="Leave outliers out of the normal rows.")]
Alpha = Annotated[
    float | None,
    typer.Option(
        "--alpha", metavar="RATE", help=f"The share of normal rows to flag. Default: {ALPHA}."
    ),
]
Strict = Annotated[
    bool, typer.Option("--strict", help="Exit with 3 for any flagged row, even one by chance.")
]
Output = Annotated[
    Path | None,
    typer.Option(
        "-o", "--output", metavar="OUT", help=f"Write each row's result as {options.TABLE_FORMATS}."
    ),
]
Report = Annotated[
    Path | None, typer.Option("--report", metavar="OUT", help="Write control charts as .html.")
]
Save = Annotated[
    Path | None, typer.Option("--save", metavar="MONITOR", help="Save the monitor (.npz).")
]


def run(
    normal: Normal,
    new: New = None,
    k: K = None,
    scale: options.Scale = False,
    robust: Robust = False,
    alpha: Alpha = None,
    strict: Strict = False,
    as_json: options.Json = False,
    output: Output = None,
    report: Report = None,
    save: Save = None,
    id: options.Id = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    transpose: options.Transpose = False,
) -> None:
    """Flag new rows that are unlike the normal ones. Exits with 3 on an alarm."""
    hints, monitor = Hints(header, decimal, sheet, transpose), _saved(normal)
    fitting: dict[str, Any] = {"-k": k, "--scale": scale, "--robust": robust, "--alpha": alpha}
    fitting |= {"--columns": columns, "--exclude": exclude}
    if monitor is not None and (given := [name for name, value in fitting.items() if value]):
        raise InputError(f"the limits in {normal} are frozen; give {given[0]} with the normal rows")
    if monitor is not None and new is None:
        raise InputError(f"{normal} is a saved monitor; name a file of new rows after it")
    if report is not None:
        from eigenlens.report.destinations import of_report

        of_report(report)

    with progress_bar():
        fresh = None if new is None else open_files(new, hints)
        inputs = [*(fresh.paths if fresh else []), *([] if monitor is None else [Path(normal)])]
        if monitor is None:
            dataset, parts = options.open_input(normal, hints, Parts(id, columns, exclude or ()))
            inputs += dataset.paths
        options.check_outputs(inputs, table=output, model=save, others=[report] if report else [])
        if monitor is None:
            rows = normal_rows(dataset, parts.columns, ())
            count = "auto" if k in (None, "auto") else options.parse_k(k)
            with naming_cells(rows.origin, transpose):
                monitor = Monitor.of(rows, count, scale, robust, ALPHA if alpha is None else alpha)
        if fresh is None:
            check = monitor.training
        else:
            with needing_every_column():
                checked = new_rows(fresh, monitor.model.columns, len(monitor.model.mean), id)
                with naming_cells(checked.origin, transpose):
                    check = monitor.check(checked)
        assert check is not None
        for path, write in ((output, check.write), (report, check.report), (save, monitor.save)):
            if path is not None:
                write(path)

    for note in dict.fromkeys([*_notes(monitor), *check.rows.origin.notes]):
        tell(note)
    if as_json:
        show_json(describe_input(check.rows.origin, len(check.q)) | _fields(monitor, check))
    else:
        show(_summary(monitor, check))
        written = {"results": output, "report": report, "monitor": save}
        show(summary.written_lines(written))
    if new is not None and (check.flagged.any() if strict else check.alarm):
        raise typer.Exit(ALARM_STATUS)


def _saved(file: str) -> Monitor | None:
    """The monitor in a file, or None where the file may hold rows, as a sparse .npz does."""
    if not is_archive(file):
        return None
    if not isinstance(loaded := eigenlens.load(file), Monitor):
        raise InputError(
            f"{file} holds components but no limits, which come from the normal rows; give those "
            "rows, or a file from 'eigenlens monitor NORMAL --save'"
        )
    return loaded


def _notes(monitor: Monitor) -> list[str]:
    return [] if monitor.normal is None else monitor.normal.rows.origin.notes


def _fields(monitor: Monitor, check: Check) -> dict[str, Any]:
    flagged = np.flatnonzero(check.flagged)
    return {
        "n_missing": check.n_missing,
        "n_normal_rows": monitor.limits.n,
        "n_left_out": monitor.n_left_out,
        "k": monitor.k,
        "scaled": monitor.model.scaled,
        "alpha": monitor.alpha,
        "t2_limit": check.t2_limit,
        "q_limit": check.q_limit,
        "alarm": check.alarm,
        "n_flagged": len(flagged),
        "flagged": {
            "row": flagged + 1,
            "t2": check.t2[flagged],
            "q": check.q[flagged],
            "suspect": check.suspects[flagged].tolist(),
        },
        "cautions": findings.cautions(check),
    }


def _summary(monitor: Monitor, check: Check) -> list[str]:
    left_out = f"Left out of the normal rows: {counted(monitor.n_left_out, 'outlier')}"
    cautions, dataset = findings.cautions(check), check.rows.origin
    fitted = dataset if monitor.normal is None else monitor.normal.rows.origin
    return [
        f"Check of {dataset.title} against {', '.join(findings.facts(check))}",
        *summary.analysed_line(dataset.columns),
        *summary.set_aside_lines(fitted, hints=monitor.normal is not None),
        *([left_out] if monitor.n_left_out else []),
        "",
        *findings.findings(check),
        *(["", *cautions] if cautions else []),
    ]

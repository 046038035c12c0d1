"""`eigenlens monitor`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import eigenlens
from eigenlens.apps.monitoring import Check, Monitor, findings, monitor
from eigenlens.apps.monitoring.result import ALPHA
from eigenlens.cli import options, summary
from eigenlens.cli.runner import Job, Printout
from eigenlens.cli.strict_json import describe_input
from eigenlens.errors import InputError, Parameter
from eigenlens.io.archive import is_archive
from eigenlens.io.writers import check_table_path
from eigenlens.report import destinations
from eigenlens.wording import counted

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
Preprocess = Annotated[
    list[str] | None,
    typer.Option("--preprocess", metavar="A,B", help="First apply these steps, as 'pca' does."),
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
    job: Job,
    normal: Normal,
    new: New = None,
    k: K = None,
    scale: options.Scale = False,
    preprocess: Preprocess = None,
    robust: Robust = False,
    alpha: Alpha = None,
    strict: Strict = False,
    output: Output = None,
    report: Report = None,
    save: Save = None,
) -> Printout:
    """Flag new rows that are unlike the normal ones. Exits with 3 on an alarm."""
    job.will_write("results", output, check_table_path)
    job.will_write("report", report, destinations.of_report)
    job.will_write("monitor", save)
    given: dict[str, Any] = {"scale": scale, "robust": robust, "alpha": alpha}
    given["k"] = k if k in (None, "auto") else options.parse_k(k)
    given["preprocess"] = options.split_names(preprocess, ()) or None
    given = {
        name: value for name, value in given.items() if value is not None and value is not False
    }
    fresh = None if new is None else job.read(new, columns=None, exclude=())
    if is_archive(normal):  # A sparse .npz of rows is none.
        job.spare(normal)
        named = [*given, *(name for name in ("columns", "exclude") if job.reading.get(name))]
        fitted = _saved(normal, named, new)
    else:
        fitted = monitor(job.read(normal), **given)
    job.dataset = fresh or job.dataset
    check = fitted.training if fresh is None else fitted.check(fresh)
    assert check is not None
    for path, write in ((output, check.write), (report, check.report), (save, fitted.save)):
        if path is not None:
            write(path)
    fails = new is not None and (check.flagged.any() if strict else check.alarm)
    return Printout(
        lambda: _summary(fitted, check),
        lambda: _fields(fitted, check),
        status=ALARM_STATUS if fails else 0,
    )


def _saved(file: str, fitting_options: list[str], new: str | None) -> Monitor:
    if not isinstance(loaded := eigenlens.load(file), Monitor):
        raise InputError(
            f"{file} holds components but no limits, which come from the normal rows; give those "
            "rows, or a file from 'eigenlens monitor NORMAL --save'"
        )
    if fitting_options:
        option = Parameter(fitting_options[0])
        raise InputError(f"the limits in {file} are frozen; give ", option, " with the normal rows")
    if new is None:
        raise InputError(f"{file} is a saved monitor; name a file of new rows after it")
    return loaded


def _fields(fitted: Monitor, check: Check) -> dict[str, Any]:
    flagged = np.flatnonzero(check.flagged)
    return describe_input(check.dataset, len(check.q)) | {
        "n_missing": check.n_missing,
        "reference": check.reference,
        "n_normal_rows": check.n_normal,
        "n_left_out": fitted.n_left_out,
        "k": check.k,
        "scaled": check.model.scaled,
        "alpha": check.alpha,
        **{f"{each.name}_limit": each.limit for each in check.statistics},
        "alarm": check.alarm,
        "episodes": [
            each._asdict() | {"start": each.start + 1, "end": each.end + 1}
            for each in check.episodes
        ],
        "n_flagged": len(flagged),
        "flagged": {
            "row": flagged + 1,
            **{each.name: each.values[flagged] for each in check.statistics},
            "suspect": check.suspects[flagged].tolist(),
        },
        "cautions": findings.cautions(check),
    }


def _summary(fitted: Monitor, check: Check) -> list[str]:
    left_out = f"Left out of the normal rows: {counted(fitted.n_left_out, 'outlier')}"
    cautions = findings.cautions(check)
    return [
        f"Check of {check.title} against {', '.join(findings.facts(check))}",
        *summary.analysed_line(check.dataset.columns),
        *summary.set_aside_lines(fitted.dataset or check.dataset, hints=bool(fitted.dataset)),
        *([left_out] if fitted.n_left_out else []),
        "",
        *findings.findings(check),
        *(["", *cautions] if cautions else []),
    ]

"""`eigenlens pca`."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from eigenlens.apps.analysis.observations import Parts
from eigenlens.apps.analysis.settings import Settings
from eigenlens.apps.analysis.tables import TABLES
from eigenlens.cli import mapping, options, outliers, pca_jobs
from eigenlens.cli.runner import Job, Printout
from eigenlens.decomposition.preprocessing import STEPS
from eigenlens.decomposition.scaling import NAMED
from eigenlens.errors import InputError
from eigenlens.io.writers import check_table_path
from eigenlens.report import destinations
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.opening import open_source

_STANDARD = "standard"
_KINDS = (_STANDARD, *NAMED)
_analysis_option = options.in_panel("The full analysis")

K = Annotated[
    str | None,
    typer.Option(
        "-k",
        metavar="K",
        help="How many components: a count such as 3, a share such as 0.95, auto or all. "
        "Default: all, or auto in a full analysis.",
    ),
]
Scale = Annotated[
    str | None,
    typer.Option(
        "--scale",
        metavar="[KIND]",
        help="Give each column unit variance; use it for mixed units. KIND may be pareto or "
        "binomial instead.",
    ),
]
Preprocess = Annotated[
    list[str] | None,
    typer.Option("--preprocess", metavar="A,B", help=f"First apply these: {', '.join(STEPS)}."),
]
Whiten = Annotated[bool, typer.Option("--whiten", help="Give the scores unit variance.")]
Zca = Annotated[bool, typer.Option("--zca", help="Whiten, then turn back to the original columns.")]
Weights = Annotated[
    str | None, typer.Option("--weights", metavar="COL", help="The column of relative row weights.")
]
Save = Annotated[
    Path | None, typer.Option("--save", metavar="MODEL", help="Save the model (.npz) for 'apply'.")
]
Filled = Annotated[
    Path | None,
    typer.Option("--filled", metavar="OUT", help="Write the table with missing values imputed."),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster.")
]
Report = Annotated[
    Path | None, _analysis_option("--report", "OUT", "Write findings, figures and tables as .html.")
]
Tables = Annotated[
    Path | None, _analysis_option("--tables", "OUT", "Write all tables as .xlsx, .csv or .tsv.")
]
Figures = Annotated[
    Path | None,
    _analysis_option("--figures", "OUT", "Write .png, .svg or .pdf: f.pdf gives f-scree.pdf, ..."),
]
Group = Annotated[
    str | None, _analysis_option("--group", "COL", "The column of groups. Default: find out.")
]
Supplementary = Annotated[
    list[str] | None,
    _analysis_option("--supplementary", "A,B", "Relate these columns to the components."),
]
Rotate = Annotated[str | None, _analysis_option("--rotate", "METHOD", "varimax or promax.")]
Matrix = Annotated[
    str | None,
    _analysis_option("--matrix", "KIND", "FILE holds data, covariance, correlation or distance."),
]
N = Annotated[int | None, _analysis_option("--n", "N", "The rows behind a covariance matrix.")]
Bootstrap = Annotated[
    int | None,
    _analysis_option(
        "--bootstrap", "N", "Resamples for intervals, or 0. Default: 500 in a report, if cheap."
    ),
]


class Command(TyperCommand):
    """Lets --scale stand alone, since Typer has no option whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled = [
            f"{word}={_STANDARD}" if word == "--scale" and after.lower() not in _KINDS else word
            for word, after in pairwise([*args, ""])
        ]
        return super().parse_args(ctx, spelled)


def run(
    job: Job,
    file: options.File,
    k: K = None,
    scale: Scale = None,
    preprocess: Preprocess = None,
    whiten: Whiten = False,
    zca: Zca = False,
    weights: Weights = None,
    tol: options.Tol = None,
    scores: options.Scores = None,
    filled: Filled = None,
    save: Save = None,
    scheduler: Scheduler = None,
    robust: outliers.Robust = False,
    alpha: outliers.Alpha = None,
    distances: outliers.Distances = None,
    report: Report = None,
    tables: Tables = None,
    figures: Figures = None,
    group: Group = None,
    supplementary: Supplementary = None,
    rotate: Rotate = None,
    matrix: Matrix = None,
    n: N = None,
    bootstrap: Bootstrap = None,
) -> Printout:
    """Find the principal components of a table whose rows are observations."""
    outputs = pca_jobs.Outputs(report, tables, figures)
    is_full = any([*outputs, group, rotate, supplementary, bootstrap, matrix not in (None, "data")])
    wanted: Any = "auto" if k == "auto" or (k is None and is_full) else options.parse_k(k)
    alpha = outliers.checked_options(alpha, distances, robust)
    steps = options.split_names(preprocess, ())
    settings = Settings(
        wanted, _scaling(scale), steps, rotate, robust, alpha, matrix, n, bootstrap, tol
    )
    settings = settings.checked()
    settings.require_applicable(scores=scores, save=save, filled=filled, whiten=whiten, zca=zca)
    job.will_write("report", report, destinations.of_report)
    job.will_write("tables", tables, partial(destinations.of_tables, names=TABLES))
    job.will_write("figures", figures, destinations.of_figures)
    for what, path in (("scores", scores), ("filled table", filled), ("distances", distances)):
        job.will_write(what, path, check_table_path)
    job.will_write("model", save)

    dataset = job.read(file)
    parts = Parts(None, group, options.split_names(supplementary or (), dataset.found), weights)
    dataset = parts.assign(dataset)
    if not scheduler and any([is_full, scores, filled, distances]):  # They need the rows again.
        dataset = job.dataset = parts.hold(dataset)
    with _placed(dataset, scheduler) as data:
        if is_full:
            outcome = pca_jobs.analyse(dataset, open_source(data), parts, settings, outputs)
        else:
            outcome = pca_jobs.decompose(dataset, open_source(data), parts, settings)
    job.written |= outcome.written
    model = replace(outcome.model, whiten="zca" if zca else whiten)
    outcome = outcome._replace(model=model)
    if outcome.flags and distances:
        outcome.flags.write(distances, dataset)
    if scores is not None:
        outcome.write_scores(scores, dataset)
    if filled is not None:
        mapping.write_filled(filled, model, dataset)
    if save is not None:
        model.save(save)
    return Printout(lambda: outcome.summary(dataset), lambda: outcome.fields(dataset))


def _scaling(kind: str | None) -> bool | str:
    if kind is not None and kind.lower() not in _KINDS:
        raise InputError(f"--scale stands alone, or takes {' or '.join(NAMED)}; got {kind!r}")
    return kind is not None and (kind.lower() == _STANDARD or kind)


def _placed(dataset: Dataset, scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext(dataset)
    from eigenlens.cli.cluster import on_cluster

    return on_cluster(scheduler, dataset)

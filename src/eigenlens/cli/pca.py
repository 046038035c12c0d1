"""`eigenlens pca`."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import eigenlens
from eigenlens.apps.analysis.missing_findings import filling, gap_cautions
from eigenlens.apps.analysis.outlier_findings import trust_sentence
from eigenlens.cli import mapping, options, outliers, pca_jobs, summary
from eigenlens.cli.pca_jobs import Outcome, Outputs, Settings
from eigenlens.cli.strict_json import describe_accuracy, describe_input, show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.io.shard import Hints
from eigenlens.io.writers import check_table_path
from eigenlens.report.wording import scaling
from eigenlens.statistics.rotation import checked_method
from eigenlens.tables.cell_errors import naming_cells
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.parts import Parts

_GAP_FIELDS = ("rank", "cross_validated", "by_column", "empty_columns", "n_empty_rows")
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
    typer.Option("--filled", metavar="OUT", help="Write the table with its gaps filled and named."),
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


def run(
    file: options.File,
    k: K = None,
    scale: options.Scale = False,
    whiten: Whiten = False,
    zca: Zca = False,
    weights: Weights = None,
    tol: options.Tol = None,
    as_json: options.Json = False,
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
    id: options.Id = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    transpose: options.Transpose = False,
) -> None:
    """Find the principal components of a table whose rows are observations."""
    outputs = Outputs(report, tables, figures)
    is_full = any(each is not None for each in (*outputs, group, rotate)) or bool(supplementary)
    k = k if k is not None else "auto" if is_full else "all"
    wanted = k if k == "auto" else options.parse_k(k)
    alpha = outliers.checked_options(alpha, distances, robust)
    settings = Settings(wanted, scale, checked_method(rotate), tol, robust, alpha)
    typed = Parts(id, columns, exclude or (), group, supplementary or (), weights)
    planned = outputs.files()
    for table in filter(None, (filled, distances)):
        check_table_path(table)
        planned.append(table)
    with progress_bar():
        dataset, parts = options.open_input(file, Hints(header, decimal, sheet, transpose), typed)
        options.check_outputs(dataset.paths, table=scores, model=save, others=planned)
        with naming_cells(dataset, transpose), _placed(dataset, scheduler) as data:
            if is_full:
                outcome = pca_jobs.analyse(dataset, data, parts, settings, outputs)
            else:
                outcome = pca_jobs.decompose(dataset, data, parts, settings)
        model = replace(outcome.model, whiten="zca" if zca else whiten)
        flags = outliers.Flags.of(outcome.outliers, dataset) if outcome.outliers else None
        if flags and distances:
            flags.write(distances, dataset)
        if scores is not None:
            mapping.write_mapped(scores, model, dataset)
        if filled is not None:
            mapping.write_filled(filled, model, dataset)
        if save is not None:
            model.save(save)

    for note in dataset.notes:
        tell(note)
    if as_json:
        fields = _fields(model) | outcome.fields | (flags.fields() if flags else {})
        show_json(describe_input(dataset, model.n_rows) | fields)
    else:
        written = outcome.written | {"scores": scores, "filled table": filled}
        written |= {"distances": distances, "model": save}
        show(_summary(model, dataset, outcome, flags))
        show(summary.written_lines(written))


def _placed(dataset: Dataset, scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext(dataset)
    from eigenlens.cli.cluster import on_cluster

    return on_cluster(scheduler, dataset)


def _fields(model: eigenlens.PCAModel) -> dict[str, Any]:
    return {
        "n_missing": model.n_missing,
        "gaps": model.gaps and {name: getattr(model.gaps, name) for name in _GAP_FIELDS},
        "scaled": model.scaled,
        "whiten": model.whiten,
        "robust": model.limits is not None,
        **({"n_trusted": model.limits.n_trusted} if model.limits else {}),
        "variances": model.variances,
        "variance_ratios": model.variance_ratios,
        "singular_values": model.singular_values,
        "components": model.components,
        "mean": model.mean,
        "scale": model.scale,
        "accuracy": describe_accuracy(model.accuracy),
    }


def _summary(
    model: eigenlens.PCAModel, dataset: Dataset, outcome: Outcome, flags: outliers.Flags | None
) -> list[str]:
    labels = mapping.component_names(model)
    shape = summary.shape(model.n_rows, dataset.n_columns)
    title = f"{'Robust PCA' if flags else 'PCA'} of {dataset.title}"
    whitening = {False: "", True: ", whitened", "zca": ", whitened (ZCA)"}[model.whiten]
    return [
        f"{title}: {shape}, centred, {scaling(model.scaled)}{whitening}",
        *summary.analysed_line(dataset.columns),
        *summary.set_aside_lines(dataset),
        *filling(model),
        *gap_cautions(model, mapping.variable_names(model)),
        *([] if model.scaled else summary.swamping_lines(model.column_std, dataset.columns)),
        "",
        *summary.spectrum_lines(
            labels, ("variance", "share"), model.variances, model.variance_ratios
        ),
        "",
        *summary.leading_lines(labels, model.components, dataset.columns),
        "",
        *([trust_sentence(model), flags.sentence(), ""] if flags else []),
        *([*outcome.remarks, ""] if outcome.remarks else []),
        summary.accuracy_line(model.accuracy),
    ]

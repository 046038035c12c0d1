"""`eigenlens pca`."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import eigenlens
from eigenlens.cli import mapping, options, summary
from eigenlens.cli.strict_json import describe_accuracy, describe_input, show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.files.dataset import Dataset
from eigenlens.files.shard import Hints

Scale = Annotated[
    bool, typer.Option("--scale", help="Give each column unit variance; use it for mixed units.")
]
Whiten = Annotated[bool, typer.Option("--whiten", help="Give the scores unit variance.")]
Zca = Annotated[bool, typer.Option("--zca", help="Whiten, then turn back to the original columns.")]
Weights = Annotated[
    str | None, typer.Option("--weights", metavar="COL", help="The column of relative row weights.")
]
Save = Annotated[
    Path | None, typer.Option("--save", metavar="MODEL", help="Save the model (.npz) for 'apply'.")
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster.")
]


def run(
    file: options.File,
    k: options.K = None,
    scale: Scale = False,
    whiten: Whiten = False,
    zca: Zca = False,
    weights: Weights = None,
    tol: options.Tol = None,
    as_json: options.Json = False,
    scores: options.Scores = None,
    save: Save = None,
    scheduler: Scheduler = None,
    id: options.Id = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
) -> None:
    """Find the principal components of a table whose rows are observations."""
    wanted = options.parse_k(k)
    with progress_bar():
        dataset = options.open_input(file, Hints(header, decimal), id, columns, exclude, weights)
        options.check_outputs(dataset.paths, table=scores, model=save)
        row_weights = None
        if weights is not None:
            row_weights = np.asarray(dataset.choose(columns=[weights]).load()).ravel()
        with _placed(dataset, scheduler) as data:
            model = eigenlens.pca(
                data,
                wanted,
                scale=scale,
                whiten="zca" if zca else whiten,
                weights=row_weights,
                tol=tol,
            )
        if scores is not None:
            mapping.write_mapped(scores, model, dataset)
        if save is not None:
            model.save(save)

    set_aside = dataset.set_aside | ({} if weights is None else {weights: "weights"})
    for note in dataset.notes:
        tell(note)
    if as_json:
        show_json(describe_input(dataset, model.n_rows, set_aside) | _fields(model))
    else:
        written = {"scores": scores, "model": save}
        show(_summary(model, dataset, set_aside))
        show(f"Wrote the {what} to {path}" for what, path in written.items() if path is not None)


def _placed(dataset: Dataset, scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext(dataset)
    from eigenlens.cli.cluster import on_cluster

    return on_cluster(scheduler, dataset)


def _fields(model: Any) -> dict[str, Any]:
    return {
        "n_missing": model.n_missing,
        "scaled": model.scale is not None,
        "whiten": model.whiten,
        "variances": model.variances,
        "variance_ratios": model.variance_ratios,
        "singular_values": model.singular_values,
        "components": model.components,
        "mean": model.mean,
        "scale": model.scale,
        "accuracy": describe_accuracy(model.accuracy),
    }


def _summary(model: Any, dataset: Dataset, set_aside: dict[str, str]) -> list[str]:
    labels = mapping.component_names(model)
    shape = summary.shape(model.n_rows, dataset.n_columns)
    scaling = "not scaled" if model.scale is None else "scaled to unit variance"
    whitening = {False: "", True: ", whitened", "zca": ", whitened (ZCA)"}[model.whiten]
    return [
        f"PCA of {dataset.title}: {shape}, centred, {scaling}{whitening}",
        *summary.set_aside_lines(set_aside),
        *(summary.swamping_lines(model.column_std, dataset.columns) if model.scale is None else []),
        "",
        *summary.spectrum_lines(
            labels, ("variance", "share"), model.variances, model.variance_ratios
        ),
        "",
        *summary.leading_lines(labels, model.components, dataset.columns),
        "",
        summary.accuracy_line(model.accuracy),
    ]

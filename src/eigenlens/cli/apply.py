"""`eigenlens apply`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import eigenlens
from eigenlens.cli import mapping, options, outliers, summary
from eigenlens.cli.runner import Job, Printout
from eigenlens.cli.strict_json import describe_input
from eigenlens.errors import InputError
from eigenlens.io.writers import check_table_path
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.matching import has_columns, match
from eigenlens.wording import counted

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model from 'pca --save'.")]
Output = Annotated[
    Path, typer.Option("-o", "--output", metavar="OUT", help=f"Write {options.TABLE_FORMATS}.")
]
Inverse = Annotated[bool, typer.Option("--inverse", help="Turn scores back into measurements.")]
Fill = Annotated[
    bool,
    typer.Option("--fill", help="Write the table with its missing values imputed, not scores."),
]


def run(
    job: Job,
    model_file: Model,
    file: options.File,
    output: Output,
    inverse: Inverse = False,
    fill: Fill = False,
    alpha: outliers.Alpha = None,
    distances: outliers.Distances = None,
) -> Printout:
    """Score new rows with a saved model, impute their missing values, or turn scores back."""
    if fill and inverse:
        raise InputError("--fill takes measurements and --inverse takes scores; choose one")
    if inverse and (alpha is not None or distances is not None):
        raise InputError("outliers are found in measurements, not scores; leave out --inverse")
    model = _pca_model(model_file)
    flags, alpha = None, outliers.checked_options(alpha, distances, model.limits is not None)
    job.spare(model_file)
    job.will_write("output", output, check_table_path)
    job.will_write("distances", distances, check_table_path)
    dataset = job.dataset = _matched(job.read(file), model, inverse)
    if model.limits is not None and not inverse:
        flags = outliers.Flags.of(model.outliers(dataset.source, alpha), dataset)
        if distances:
            flags.write(distances, dataset)
    if fill:
        tally = mapping.write_filled(output, model, dataset)
    else:
        tally = mapping.write_mapped(output, model, dataset, inverse=inverse)
    names = mapping.variable_names(model) if inverse or fill else mapping.score_names(model)
    del job.written["output"]

    def lines() -> Iterator[str]:
        what = "measurements" if inverse or fill else "scores"
        yield f"Wrote {summary.shape(tally.n_rows, len(names))} of {what} to {output}"
        if tally.n_missing:
            yield f"Imputed {counted(tally.n_missing, 'missing value')} from the model"
        if flags:
            yield flags.sentence()
        yield from summary.set_aside_lines(dataset, hints=False)

    def fields() -> dict[str, Any]:
        written = {"n_missing": tally.n_missing, "output": str(output), "output_columns": names}
        return describe_input(dataset, tally.n_rows) | written | (flags.fields() if flags else {})

    return Printout(lines, fields)


def _matched(dataset: Dataset, model: eigenlens.PCAModel, inverse: bool) -> Dataset:
    variables, scores = mapping.variable_names(model), mapping.score_names(model)
    lists = getattr(dataset.shards[0], "vectors", None)
    if inverse and lists and len(lists.places) == len(scores):  # As `apply` wrote them.
        scores = list(lists.places)
    needed, given = (scores, variables) if inverse else (variables, scores)
    if not has_columns(dataset, needed) and has_columns(dataset, given) and dataset.has_header:
        holds, change = ("measurements", "leave out") if inverse else ("scores", "add")
        raise InputError(f"{dataset.title} holds the model's {holds}; {change} --inverse")
    return match(dataset, tuple(scores) if inverse else model.columns, len(needed), mean=model.mean)


def _pca_model(path: Path) -> eigenlens.PCAModel:
    saved = eigenlens.load(path)
    model = getattr(saved, "model", saved)  # A monitor holds one.
    if not isinstance(model, eigenlens.PCAModel):
        raise InputError(
            f"{path} holds compressed factors, not a model; "
            "make one with 'pca --save', or get the matrix back with 'svd FILE --reconstruct OUT'"
        )
    return model

"""`eigenlens apply`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import eigenlens
from eigenlens.cli import mapping, options, outliers, summary
from eigenlens.cli.strict_json import describe_input, show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.io.writers import check_table_path
from eigenlens.tables.cell_errors import naming_cells
from eigenlens.tables.dataset import open_files
from eigenlens.tables.matching import has_columns, matched_columns, needing_every_column
from eigenlens.wording import counted

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model from 'pca --save'.")]
Output = Annotated[
    Path, typer.Option("-o", "--output", metavar="OUT", help=f"Write {options.TABLE_FORMATS}.")
]
Inverse = Annotated[bool, typer.Option("--inverse", help="Turn scores back into measurements.")]
Fill = Annotated[
    bool, typer.Option("--fill", help="Write the table with its gaps filled and named, not scores.")
]


def run(
    model_file: Model,
    file: options.File,
    output: Output,
    inverse: Inverse = False,
    fill: Fill = False,
    as_json: options.Json = False,
    alpha: outliers.Alpha = None,
    distances: outliers.Distances = None,
    id: options.Id = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    transpose: options.Transpose = False,
) -> None:
    """Score new rows with a saved model, fill their gaps, or turn scores back into measurements."""
    if fill and inverse:
        raise InputError("--fill takes measurements and --inverse takes scores; choose one")
    model = _pca_model(model_file)
    variables, scores = mapping.variable_names(model), mapping.score_names(model)
    needed, given = (scores, variables) if inverse else (variables, scores)
    if inverse and (alpha is not None or distances is not None):
        raise InputError("outliers are found in measurements, not scores; leave out --inverse")
    flags, alpha = None, outliers.checked_options(alpha, distances, model.limits is not None)
    if distances is not None:
        check_table_path(distances)
    with progress_bar(), needing_every_column():
        dataset = open_files(file, ReadOptions(header, decimal, sheet, transpose))
        options.check_outputs(
            [model_file, *dataset.paths], table=output, others=filter(None, [distances])
        )
        if not has_columns(dataset, needed) and has_columns(dataset, given) and dataset.has_header:
            holds, change = ("measurements", "leave out") if inverse else ("scores", "add")
            raise InputError(f"{dataset.title} holds the model's {holds}; {change} --inverse")
        by_name = model.columns is not None or (inverse and dataset.has_header)
        dataset = matched_columns(dataset, needed, id, by_name=by_name)
        with naming_cells(dataset, transpose):
            if model.limits is not None and not inverse:
                # The columns are already in the model's order, under names that may differ.
                found = replace(model, columns=None).outliers(dataset, alpha)
                flags = outliers.Flags.of(found, dataset)
            if flags and distances:
                flags.write(distances, dataset)
            if fill:
                tally, given = mapping.write_filled(output, model, dataset), variables
            else:
                tally = mapping.write_mapped(output, model, dataset, inverse=inverse)

    for note in dataset.notes:
        tell(note)
    if as_json:
        written = {"n_missing": tally.n_missing, "output": str(output), "output_columns": given}
        show_json(
            describe_input(dataset, tally.n_rows) | written | (flags.fields() if flags else {})
        )
    else:
        what = "measurements" if inverse or fill else "scores"
        show([f"Wrote {summary.shape(tally.n_rows, len(given))} of {what} to {output}"])
        if tally.n_missing:
            show([f"Filled {counted(tally.n_missing, 'missing cell')} from the model"])
        show(summary.written_lines({"distances": distances}))
        show([flags.sentence()] if flags else [])
        show(summary.set_aside_lines(dataset, hints=False))


def _pca_model(path: Path) -> eigenlens.PCAModel:
    saved = eigenlens.load(path)
    model = getattr(saved, "model", saved)  # A monitor holds one.
    if not isinstance(model, eigenlens.PCAModel):
        raise InputError(
            f"{path} holds compressed factors, not a model; "
            "make one with 'pca --save', or get the matrix back with 'svd FILE --reconstruct OUT'"
        )
    return model

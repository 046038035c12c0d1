"""`eigenlens apply`."""

from pathlib import Path
from typing import Annotated

import typer

import eigenlens
from eigenlens.analysis.gaps import naming_cells
from eigenlens.analysis.matching import has_columns, matched_columns, needing_every_column
from eigenlens.cli import mapping, options, summary
from eigenlens.cli.strict_json import describe_input, show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.errors import InputError
from eigenlens.files.dataset import open_files
from eigenlens.files.shard import Hints

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model from 'pca --save'.")]
Output = Annotated[
    Path, typer.Option("-o", "--output", metavar="OUT", help=f"Write {options.TABLE_FORMATS}.")
]
Inverse = Annotated[bool, typer.Option("--inverse", help="Turn scores back into measurements.")]


def run(
    model_file: Model,
    file: options.File,
    output: Output,
    inverse: Inverse = False,
    as_json: options.Json = False,
    id: options.Id = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    transpose: options.Transpose = False,
) -> None:
    """Score new rows with a saved model, or turn scores back into measurements."""
    model = eigenlens.load(model_file)
    variables, scores = mapping.variable_names(model), mapping.score_names(model)
    needed, given = (scores, variables) if inverse else (variables, scores)
    with progress_bar(), needing_every_column():
        dataset = open_files(file, Hints(header, decimal, sheet, transpose))
        options.check_outputs([model_file, *dataset.paths], table=output)
        if not has_columns(dataset, needed) and has_columns(dataset, given) and dataset.has_header:
            holds, change = ("measurements", "leave out") if inverse else ("scores", "add")
            raise InputError(f"{dataset.title} holds the model's {holds}; {change} --inverse")
        by_name = model.columns is not None or (inverse and dataset.has_header)
        dataset = matched_columns(dataset, needed, id, by_name=by_name)
        with naming_cells(dataset, transpose):
            n_rows = mapping.write_mapped(output, model, dataset, inverse=inverse)

    for note in dataset.notes:
        tell(note)
    if as_json:
        written = {"output": str(output), "output_columns": given}
        show_json(describe_input(dataset, n_rows) | written)
    else:
        what = "measurements" if inverse else "scores"
        show([f"Wrote {summary.shape(n_rows, len(given))} of {what} to {output}"])
        show(summary.set_aside_lines(dataset, hints=False))

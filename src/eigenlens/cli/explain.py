"""`eigenlens explain`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from eigenlens.apps.explanation import Explanation, explain
from eigenlens.apps.explanation.typed import names_a_file
from eigenlens.cli import options, summary
from eigenlens.cli.strict_json import show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.errors import InputError
from eigenlens.io.shard import Hints
from eigenlens.report import destinations
from eigenlens.report.figure_file import write_figure
from eigenlens.tables.cell_errors import naming_cells
from eigenlens.tables.parts import Parts

SETTINGS = {"ignore_unknown_options": True}  # A matrix may start with a minus sign.

Matrix = Annotated[
    str,
    typer.Argument(
        metavar="MATRIX", help="Rows in quotes, such as \"2 1; 0 1\"; or a file, as for 'pca'."
    ),
]
Figure = Annotated[
    Path | None, typer.Option("--plot", metavar="OUT", help="Draw each step: .png, .svg or .pdf.")
]
Animation = Annotated[
    Path | None, typer.Option("--animate", metavar="OUT", help="Film the steps as a .gif.")
]
Data = Annotated[
    bool | None,
    typer.Option(
        "--data/--matrix",
        help="Whether the rows are observations. Default: if two columns have six or more rows.",
        show_default=False,
    ),
]


def run(
    matrix: Matrix,
    plot: Figure = None,
    animate: Animation = None,
    as_json: options.Json = False,
    data: Data = None,
    id: options.Id = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    transpose: options.Transpose = False,
) -> None:
    """Say what a matrix does, in words and pictures; or show PCA on two columns of data."""
    hints, parts = Hints(header, decimal, sheet, transpose), Parts(id, columns, exclude or ())
    dataset = options.open_input(matrix, hints, parts)[0] if names_a_file(matrix) else None
    if dataset is None and (hints, parts) != (Hints(), Parts()):
        raise InputError("the options from --id to --transpose are for files; leave them out")
    options.check_outputs(dataset.paths if dataset else (), others=filter(None, (plot, animate)))
    if plot is not None:
        destinations.of_figure(plot)
    if animate is not None:
        destinations.of_animation(animate)
    with progress_bar(), naming_cells(dataset, transpose):
        result = explain(dataset or matrix, data=data)
        if animate is not None:
            result.animate(animate)
        if plot is not None:
            write_figure(result.plot, plot)

    for note in dataset.notes if dataset else ():
        tell(note)
    if as_json:
        show_json(_fields(result) | {"set_aside": dataset.set_aside if dataset else {}})
        return
    show(repr(result).splitlines())
    written = {"figure": plot, "animation": animate}
    closing = summary.analysed_line(dataset.columns if dataset and dataset.has_header else None)
    closing += summary.set_aside_lines(dataset) if dataset else []
    closing += summary.written_lines(written)
    show(["", *closing] if closing else [])


def _fields(result: Explanation) -> dict[str, Any]:
    names = ["kind", "description", "matrix", "determinant", "log_determinant", "orientation"]
    names += ["rank", "invertible", "condition", "singular_values", "null_space", "inverse"]
    fields = {name: getattr(result, name) for name in (*names, "eigenvalues", "eigenvectors")}
    if isinstance(result.determinant, complex):
        fields["determinant"] = np.complex128(result.determinant)
    fields["defective"] = None if result.eigenpairs is None else result.eigenpairs.defective
    fields["steps"] = [
        {
            "kind": kind,
            "text": text,
            "angle": angle,
            "axis": None if axis is None else axis.tolist(),
        }
        for kind, _, text, angle, axis in result.steps
    ]
    if result.sample is not None:
        names = ["n_rows", "columns", "mean", "variances", "variance_ratios", "components"]
        fields |= {name: getattr(result.sample.model, name) for name in names}
    return fields

"""`eigenlens explain`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from eigenlens.apps.explanation import Explanation, explain
from eigenlens.apps.explanation.matrix_text import names_a_file
from eigenlens.cli import summary
from eigenlens.cli.runner import Job, Printout
from eigenlens.report import destinations
from eigenlens.report.figure_file import write_figure
from eigenlens.tables.dataset import Dataset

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
    job: Job, matrix: Matrix, plot: Figure = None, animate: Animation = None, data: Data = None
) -> Printout:
    """Say what a matrix does, in words and pictures; or show PCA on two columns of data."""
    job.will_write("figure", plot, destinations.of_figure)
    job.will_write("animation", animate, destinations.of_animation)
    dataset = job.read(matrix) if names_a_file(matrix) else None
    if dataset is None:
        job.refuse_reading_options("the reading options are for files")
    result = explain(dataset or matrix, data=data)
    if animate is not None:
        result.animate(animate)
    if plot is not None:
        write_figure(result.plot, plot, spare=job.inputs)
    return Printout(
        lambda: _summary(result, dataset),
        lambda: _fields(result) | {"set_aside": dataset.set_aside if dataset else {}},
    )


def _summary(result: Explanation, dataset: Dataset | None) -> list[str]:
    closing = summary.analysed_line(dataset.columns if dataset and dataset.has_header else None)
    closing += summary.set_aside_lines(dataset) if dataset else []
    return repr(result).splitlines() + (["", *closing] if closing else [])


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

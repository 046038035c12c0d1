"""The rows that a robust model flags, for `pca` and `apply`."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from eigenlens.apps.analysis.outlier_findings import COLUMNS, as_columns, flagged_sentence
from eigenlens.cli.options import TABLE_FORMATS
from eigenlens.decomposition.options import checked_alpha
from eigenlens.errors import InputError
from eigenlens.io.batches import Batch
from eigenlens.io.writers import write_table
from eigenlens.statistics.diagnostics.outliers import ALPHA, Outliers
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labels import labelled_spans, read_ids

_PANEL = "Outliers"
Robust = Annotated[
    bool,
    typer.Option(
        "--robust", help="Leave outliers out of the fit, and name them.", rich_help_panel=_PANEL
    ),
]
Alpha = Annotated[
    float | None,
    typer.Option(
        "--alpha",
        metavar="RATE",
        help=f"The share of normal rows to flag. Default: {ALPHA}.",
        rich_help_panel=_PANEL,
    ),
]
Distances = Annotated[
    Path | None,
    typer.Option(
        "--outliers",
        metavar="OUT",
        help=f"Write each row's distances and flag as {TABLE_FORMATS}.",
        rich_help_panel=_PANEL,
    ),
]


def checked_options(alpha: float | None, path: Path | None, has_limits: bool) -> float:
    if not has_limits and (alpha is not None or path is not None):
        option = "--alpha" if path is None else "--outliers"
        raise InputError(
            f"{option} needs a robust model; fit it with 'pca --robust', or check rows against a "
            "monitor with 'eigenlens monitor'"
        )
    return checked_alpha(ALPHA if alpha is None else alpha)


class Flags(NamedTuple):
    found: Outliers
    ids: dict[int, str]  # Of the flagged rows, where the file has any.

    @classmethod
    def of(cls, found: Outliers, dataset: Dataset) -> Flags:
        return cls(found, read_ids(dataset, found.rows))

    def sentence(self) -> str:
        return flagged_sentence(self.found, self.ids)

    def fields(self) -> dict[str, Any]:
        found = self.found
        flagged = [
            {
                "row": row + 1,
                "id": self.ids.get(row),
                "score_distance": found.score_distance[row],
                "orthogonal_distance": found.orthogonal_distance[row],
            }
            for row in found.rows.tolist()
        ]
        limits = {"score_limit": found.score_limit, "orthogonal_limit": found.orthogonal_limit}
        return {"outliers": {"alpha": found.alpha, **limits, "flagged": flagged}}

    def write(self, path: Path, dataset: Dataset) -> None:
        values = as_columns(self.found)
        batches = (Batch(values[span], labels) for span, labels in labelled_spans(dataset))
        write_table(path, COLUMNS, batches, spare=dataset.paths)

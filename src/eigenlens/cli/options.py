"""The options that several verbs share."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from eigenlens.errors import InputError
from eigenlens.tables.names import NameList, split_lists

TABLE_FORMATS = ".csv, .tsv, .xlsx, .parquet or .npy"

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, xlsx, Parquet, .npy, sparse .npz or .mtx; a folder or quoted pattern of "
        "them; or -.",
    ),
]
K = Annotated[
    str | None,
    typer.Option(
        "-k",
        metavar="K",
        help="How many components: a count such as 3, or a share such as 0.95. Default: all.",
    ),
]
Scale = Annotated[
    bool, typer.Option("--scale", help="Give each column unit variance; use it for mixed units.")
]
Tol = Annotated[
    float | None, typer.Option("--tol", metavar="TOL", help="Tighten or loosen the residuals.")
]
Scores = Annotated[
    Path | None,
    typer.Option("--scores", metavar="OUT", help=f"Write each row's scores as {TABLE_FORMATS}."),
]


def in_panel(title: str) -> Callable[[str, str, str], Any]:
    """Makes options, from a name, a metavar and a text, that the help shows under this title."""
    return lambda name, metavar, help: typer.Option(
        name, metavar=metavar, help=help, rich_help_panel=title
    )


def parse_k(text: str | None) -> int | float | None:
    """Read -k as a count or a share. The decomposition checks its range."""
    if text is None or text == "all":
        return None
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    except ValueError:
        raise InputError(
            f"-k must be a count such as 3 or a share such as 0.95, not {text!r}"
        ) from None


def split_names(values: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """Split each use of an option at its commas, unless it is the whole name of a column."""
    return list(split_lists(map(NameList, values or ()), known))

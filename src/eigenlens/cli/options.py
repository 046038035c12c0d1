"""The options that several verbs share, and their checks."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from eigenlens.errors import InputError
from eigenlens.io.atomic import check_writable
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import spare_inputs
from eigenlens.io.writers import check_table_path
from eigenlens.tables.dataset import Dataset, open_files
from eigenlens.tables.names import NameList, split_lists
from eigenlens.tables.parts import Parts

_READING = "Reading the file"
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
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, not the summary.")]
Scores = Annotated[
    Path | None,
    typer.Option("--scores", metavar="OUT", help=f"Write each row's scores as {TABLE_FORMATS}."),
]
Id = Annotated[
    str | None,
    typer.Option(
        "--id", metavar="COL", help="The column that names rows.", rich_help_panel=_READING
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--columns", metavar="A,B", help="Analyse exactly these columns.", rich_help_panel=_READING
    ),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude", metavar="A,B", help="Leave these columns out.", rich_help_panel=_READING
    ),
]
Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header",
        help="Whether the first row holds names. Default: find out.",
        show_default=False,
        rich_help_panel=_READING,
    ),
]
Decimal = Annotated[
    str | None,
    typer.Option(
        "--decimal",
        metavar="MARK",
        help="The decimal mark, '.' or ','. Default: find out.",
        rich_help_panel=_READING,
    ),
]
Sheet = Annotated[
    str | None,
    typer.Option(
        "--sheet",
        metavar="SHEET",
        help="A workbook's sheet, by name or by number from 1.",
        rich_help_panel=_READING,
    ),
]
Transpose = Annotated[
    bool, typer.Option("--transpose", help="The samples are in columns.", rich_help_panel=_READING)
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


def open_input(file: str, hints: ReadOptions, typed: Parts) -> tuple[Dataset, Parts]:
    """Open FILE, and give its columns the parts that the options name."""
    dataset = open_files(file, hints)
    parts = typed._replace(
        columns=split_names(typed.columns, dataset.found) if typed.columns else None,
        exclude=split_names(typed.exclude, dataset.found),
        supplementary=split_names(typed.supplementary, dataset.found),
    )
    return parts.assign(dataset), parts


def check_outputs(
    inputs: Sequence[Path],
    *,
    table: Path | None = None,
    model: Path | None = None,
    others: Iterable[Path] = (),
) -> None:
    """Refuse, before the work, outputs that cannot be written or would replace something needed."""
    if table is not None:
        check_table_path(table)
    if model is not None:
        check_writable(model)
    seen = set()
    for output in filter(None, (table, model, *others)):
        if os.path.realpath(output) in seen:
            raise InputError(f"{output} is named for two outputs; give each its own file")
        spare_inputs(output, inputs)
        seen.add(os.path.realpath(output))


def split_names(values: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """Split each use of an option at its commas, unless it is the whole name of a column."""
    return list(split_lists(map(NameList, values or ()), known))

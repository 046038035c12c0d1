"""The options of `read`, which every verb takes."""

import re
from typing import Annotated, Any

import typer

from eigenlens.errors import InputError
from eigenlens.tables.names import NameList

_PANEL = "Reading the file"
_MOST_SKIPPED = 1_000_000  # A range is spelled out, line by line.


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(
        name, metavar=metavar, help=help, show_default=False, rich_help_panel=_PANEL
    )


def reading_options(
    id: Annotated[str | None, _option("--id", "COL", "The column that names rows.")] = None,
    columns: Annotated[
        list[str] | None, _option("--columns", "A,B", "Analyse exactly these columns.")
    ] = None,
    exclude: Annotated[
        list[str] | None, _option("--exclude", "A,B", "Leave these columns out.")
    ] = None,
    na: Annotated[
        list[str] | None,
        _option("--na", "MARKER", "Marks a missing value, as -999 or ND. none: no number does."),
    ] = None,
    header: Annotated[
        bool | None,
        _option("--header/--no-header", None, "Whether a row holds names. Default: find out."),
    ] = None,
    sep: Annotated[
        str | None,
        _option("--sep", "CHAR", "What parts the cells, or tab or space. Default: find out."),
    ] = None,
    decimal: Annotated[
        str | None, _option("--decimal", "MARK", "The decimal mark, '.' or ','. Default: find out.")
    ] = None,
    skip_rows: Annotated[
        list[str] | None,
        _option("--skip-rows", "LINES", "Leave out these lines, counted from 1: 2 or 1-3,7."),
    ] = None,
    sheet: Annotated[
        str | None, _option("--sheet", "SHEET", "A workbook's sheet, by name or by number from 1.")
    ] = None,
    key: Annotated[
        str | None, _option("--key", "NAME", "The array, in a file that holds several.")
    ] = None,
    transpose: Annotated[bool, _option("--transpose", None, "The samples are in columns.")] = False,
) -> dict[str, Any]:
    """The arguments of `read` that were given."""
    given: dict[str, Any] = {
        "id": id,
        "columns": [NameList(value) for value in columns] if columns else None,
        "exclude": [NameList(value) for value in exclude] if exclude else None,
        "na": [marker for value in na for marker in _markers(value)] if na else None,
        "header": header,
        "sep": sep,
        "decimal": decimal,
        "skip_rows": _lines(",".join(skip_rows)) if skip_rows else None,
        "sheet": sheet,
        "key": key,
        "transpose": transpose or None,
    }
    return {name: value for name, value in given.items() if value is not None}


def _markers(value: str) -> list[str]:
    """-99,99 is one number with a decimal comma."""
    return [value] if re.fullmatch(r"[+-]?\d+,\d+", value) else value.split(",")


def _lines(text: str) -> list[int]:
    lines: list[int] = []
    for piece in text.split(","):
        ends = re.fullmatch(r"\s*(\d{1,18})(?:-(\d{1,18}))?\s*", piece)
        span = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else range(0)
        if not span or len(lines) + len(span) > _MOST_SKIPPED:
            raise InputError(
                f"--skip-rows takes up to {_MOST_SKIPPED:,} lines' numbers, such as 2 or 1-3,7, "
                f"not {piece!r}"
            )
        lines += span
    return lines

"""The quick way from a block to values: polars' parser, trusted only where it must be right."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from eigenlens.io.batches import Batch
from eigenlens.io.grid.cells import Spelling
from eigenlens.io.grid.table import WIDEST_FRAME
from eigenlens.io.numbers import USUAL_MARKERS

if TYPE_CHECKING:
    import polars as pl

_BLANK_LINES = re.compile(rb"\n[\n\r ]*\n")
_ROW_END, _NO_SEPARATOR = "\x1e", "\x1f"  # Control characters that no table holds.


class Wanted(NamedTuple):
    """A table's columns, and the positions of those to read as numbers and as labels."""

    names: Sequence[str]
    numbers: list[int]
    labels: list[int]
    spelling: Spelling


class Parsed(NamedTuple):
    """A block's rows, and how many lines they took."""

    batch: Batch
    rows: int
    lines: int


def parse_block(data: bytes, wanted: Wanted) -> Parsed | None:
    """Parse one row from each line that is not blank.

    None leaves the block to the careful reader, which copes or says what is wrong.
    """
    if b'"' in data and data.count(b'"') % 2:
        return None  # A lone quote can make polars panic.
    parse = _as_one_column if len(wanted.names) > WIDEST_FRAME else _as_table
    # polars makes a whole row of each blank line. A sample shows where they would swamp it.
    is_gappy = data[:1].isspace() or data[::997].count(b"\n") * len(wanted.names) > len(data) / 50
    if not is_gappy and (found := parse(data, wanted)) is not None:
        return Parsed(*found, found[1])
    tidy = _BLANK_LINES.sub(b"\n", data).lstrip(b"\r\n")
    if wanted.spelling.separator == " " and b'"' not in data:
        tidy = b"\n".join(b" ".join(line.split()) for line in tidy.splitlines())
    is_new = tidy != data or is_gappy
    found = parse(tidy, wanted) if is_new and tidy.strip() else None
    return found and Parsed(*found, data.count(b"\n"))


def _as_one_column(data: bytes, wanted: Wanted) -> tuple[Batch, int] | None:
    """For wide rows: each cell is read as a line, and a marker follows each row's last."""
    import polars as pl

    names, numbers, labels, spelling = wanted
    separator, step = spelling.separator, len(names) + 1
    if spelling.percentages or spelling.long_integers or not data.endswith(b"\n"):
        return None
    marked = data.replace(b"\n", f"{separator}{_ROW_END}{separator}".encode())
    count = (len(marked) - len(data)) // 2
    try:
        cells = pl.read_csv(
            marked.replace(b"\r", b""),
            has_header=False,
            separator=_NO_SEPARATOR,
            eol_char=separator,
            schema={"cell": pl.String},
        ).to_series()
    except pl.exceptions.PolarsError:
        return None
    if len(cells) != count * step or not cells[step - 1 :: step].eq_missing(_ROW_END).all():
        return None
    if cells.is_null().to_numpy().reshape(count, step)[:, :-1].all(axis=1).any():
        return None  # An empty row.
    at = np.array(numbers, int)
    values = cells.cast(pl.Float64, strict=False).to_numpy().reshape(count, step)[:, at]
    rows, columns = np.nonzero(np.isnan(values) | (spelling.mark == ","))
    if len(rows):
        rest = _numbers(cells.gather(rows * step + at[columns]), spelling, False)
        if rest is None:
            return None
        values[rows, columns] = rest.to_numpy()
    text = [cells[j::step].str.strip_chars().alias(names[j]) for j in labels]
    frame = None
    if len(numbers) <= WIDEST_FRAME:
        named = zip(numbers, np.asfortranarray(values).T, strict=True)
        frame = pl.DataFrame([pl.Series(names[j], each, nan_to_null=True) for j, each in named])
    return Batch(values if frame is None else frame, pl.DataFrame(text) if labels else None), count


def _as_table(data: bytes, wanted: Wanted) -> tuple[Batch, int] | None:
    import polars as pl

    names, numbers, labels, spelling = wanted
    plain = [position for position in numbers if position not in spelling.percentages]
    exact = [position for position in plain if position in spelling.long_integers]
    # A thousands separator or another marker can turn up in any column, at any depth.
    for typed in (plain, exact) if plain != exact else (plain,):
        if (frame := _read(data, names, typed, spelling)) is not None:
            break
    if frame is None or not _is_faithful(frame, data, spelling):
        return None
    columns = frame.get_columns()
    for in_percent in (False, True):
        written = [
            position
            for position in numbers
            if columns[position].dtype == pl.String
            and (position in spelling.percentages) == in_percent
        ]
        if written:
            values = _numbers(pl.concat([columns[j] for j in written]), spelling, in_percent)
            if values is None:
                return None
            for at, position in enumerate(written):
                part = values.slice(at * frame.height, frame.height)
                columns[position] = part.alias(names[position])
    text = pl.DataFrame([frame.to_series(j).str.strip_chars() for j in labels]) if labels else None
    return Batch(pl.DataFrame([columns[j] for j in numbers]), text), frame.height


def _read(
    data: bytes, names: Sequence[str], typed: list[int], spelling: Spelling
) -> pl.DataFrame | None:
    import polars as pl

    schema: dict[str, type[pl.DataType]] = dict.fromkeys(names, pl.String)
    for position in typed:
        schema[names[position]] = pl.Int64 if position in spelling.long_integers else pl.Float64
    marker = spelling.usual_marker
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=spelling.separator,
            schema=schema,
            decimal_comma=spelling.mark == ",",
            # Not in labels, where NA is Namibia.
            null_values={names[position]: marker for position in typed} if marker else None,
        )
    except pl.exceptions.PolarsError:
        return None


def _numbers(text: pl.Series, spelling: Spelling, in_percent: bool) -> pl.Series | None:
    """The cells' values, if every one is spelled in a usual way."""
    import polars as pl

    mark, cells = spelling.mark or ".", pl.first().str.strip_chars()
    # Until a cell has shown the decimal mark, "1,234" is for the careful reader to question.
    groupers = [*" '\u00a0\u202f", *{".": ",", ",": "."}.get(spelling.mark or "", "")]
    wholes = "|".join(["[0-9]+", *(f"[1-9][0-9]{{0,2}}(?:[{g}][0-9]{{3}})+" for g in groupers)])
    ending = " ?%" if in_percent else "(?:[eE][+-]?[0-9]+)?"
    usual = cells.str.contains(f"^-?(?:(?:{wholes})(?:[{mark}][0-9]+)?|[{mark}][0-9]+){ending}$")
    # Moving the point in the text gives the very float that "0.123" would; dividing does not.
    plain = cells.str.replace_many([*groupers, mark, "%"], [*[""] * len(groupers), ".", "e-2"])
    markers = [*spelling.markers, *USUAL_MARKERS]
    value = pl.when(~cells.is_in(markers)).then(plain.cast(pl.Float64, strict=False))
    parsed = (
        pl.LazyFrame([text])
        .select(value=value, known=usual | cells.is_in(markers))
        .collect(engine="streaming")
    )
    return parsed["value"] if parsed["known"].all() else None


def _is_faithful(frame: pl.DataFrame, data: bytes, spelling: Spelling) -> bool:
    """Rule out what polars reads without complaint, but not as the careful reader would."""
    import polars as pl

    def in_text(character: str) -> int:
        text = frame.select(pl.col(pl.String))
        return sum(int(column.str.count_matches(character, literal=True).sum()) for column in text)

    separator = spelling.separator
    if b'"' in data:
        lines = data.count(b"\n") + (not data.endswith(b"\n"))
        if lines != frame.height or f'{separator} "'.encode() in data:
            return False
    # It takes "1.234" for a fraction even where commas are the decimal mark.
    if spelling.mark == "," and b"." in data and data.count(b".") != in_text("."):
        return False
    nulls = frame.null_count().row(0)
    if separator == " " and any(nulls) and re.search(rb"  |\n | \r?\n|\n\r?\n", data):
        return False  # Runs of spaces are one separator.
    # It fills short rows and empty lines with nulls.
    if nulls[-1]:
        separators = data.count(separator.encode()) - in_text(separator)
        if separators != frame.height * (frame.width - 1):
            return False
    return not (all(nulls) and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item())

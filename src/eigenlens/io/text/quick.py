"""The quick way from a block to values: polars' own parser, trusted only where it must be right."""

from collections.abc import Sequence

import polars as pl

from eigenlens.io.batches import Batch
from eigenlens.io.text.cells import Spelling


def parse_block(
    data: bytes, separator: str, names: Sequence[str], columns: Sequence[str], spelling: Spelling
) -> pl.DataFrame | None:
    """Parse one row from each line, `columns` as numbers and the rest as text, or give None.

    None leaves the block to the careful reader, which copes or says what is wrong.
    """
    if b'"' in data and data.count(b'"') % 2:
        return None  # A lone quote can make polars panic.
    plain = [name for name in columns if name not in spelling.percentages]
    exact = [name for name in plain if name in spelling.long_integers]
    # A thousands separator can turn up in any column, at any depth.
    for typed in (plain, exact) if plain != exact else (plain,):
        if (frame := _read(data, separator, names, typed, spelling)) is not None:
            if not _is_faithful(frame, data, separator, spelling):
                return None
            return _with_numbers(frame, columns, spelling)
    return None


def _read(
    data: bytes, separator: str, names: Sequence[str], columns: Sequence[str], spelling: Spelling
) -> pl.DataFrame | None:
    schema: dict[str, type[pl.DataType]] = dict.fromkeys(names, pl.String)
    for name in columns:
        schema[name] = pl.Int64 if name in spelling.long_integers else pl.Float64
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            schema=schema,
            decimal_comma=spelling.mark == ",",
            # Not in labels, where NA is Namibia.
            null_values=dict.fromkeys(columns, spelling.gap) if spelling.gap else None,
        )
    except pl.exceptions.PolarsError:
        return None


def _with_numbers(
    frame: pl.DataFrame, columns: Sequence[str], spelling: Spelling
) -> pl.DataFrame | None:
    """Convert those `columns` that are still text, if every cell is spelled in a usual way."""
    wanted = set(columns)
    cells = frame.get_columns()
    for in_percent in (False, True):
        places = [
            place
            for place, column in enumerate(cells)
            if column.dtype == pl.String
            and column.name in wanted
            and (column.name in spelling.percentages) == in_percent
        ]
        if not places:
            continue
        values = _numbers(pl.concat([cells[place] for place in places]), spelling, in_percent)
        if values is None:
            return None
        for number, place in enumerate(places):
            cells[place] = values.slice(number * frame.height, frame.height).alias(
                cells[place].name
            )
    return pl.DataFrame(cells)


def _numbers(text: pl.Series, spelling: Spelling, in_percent: bool) -> pl.Series | None:
    mark = spelling.mark or "."
    # Until a cell has shown the decimal mark, "1,234" is for the careful reader to question.
    groupers = [*" '\u00a0\u202f", *{".": ",", ",": "."}.get(spelling.mark or "", "")]
    wholes = "|".join(["[0-9]+", *(f"[1-9][0-9]{{0,2}}(?:[{g}][0-9]{{3}})+" for g in groupers)])
    ending = " ?%" if in_percent else "(?:[eE][+-]?[0-9]+)?"
    usual = pl.first().str.contains(f"^-?(?:{wholes})(?:[{mark}][0-9]+)?{ending}$")
    # Moving the point in the text gives the very float that "0.123" would; dividing does not.
    plain = pl.first().str.replace_many([*groupers, mark, "%"], [*[""] * len(groupers), ".", "e-2"])
    is_gap = pl.first().is_in(["", spelling.gap or ""])
    parsed = (
        pl.LazyFrame([text])
        .select(value=plain.cast(pl.Float64, strict=False), known=usual | is_gap)
        .collect(engine="streaming")
    )
    return parsed["value"] if parsed["known"].all() else None


def as_batch(frame: pl.DataFrame, columns: Sequence[str], labels: Sequence[str]) -> Batch:
    """Take the measurements and the trimmed labels out of a parsed block."""
    values = frame if frame.columns == list(columns) else pl.DataFrame([frame[n] for n in columns])
    text = [frame[name].str.strip_chars() for name in labels]
    return Batch(values, pl.DataFrame(text) if labels else None)


def _is_faithful(frame: pl.DataFrame, data: bytes, separator: str, spelling: Spelling) -> bool:
    """Rule out what polars reads without complaint, but not as the careful reader would."""
    if b'"' in data:
        lines = data.count(b"\n") + (not data.endswith(b"\n"))
        if lines != frame.height or f'{separator} "'.encode() in data:
            return False
    # It takes "1.234" for a fraction even where commas are the decimal mark.
    if spelling.mark == "," and b"." in data and data.count(b".") != _in_text(frame, "."):
        return False
    nulls = frame.null_count().row(0)
    if separator == " " and any(nulls):
        return False  # Runs of spaces are one separator.
    # It fills short rows and empty lines with nulls.
    if nulls[-1]:
        separators = data.count(separator.encode()) - _in_text(frame, separator)
        if separators != frame.height * (frame.width - 1):
            return False
    return not (all(nulls) and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item())


def _in_text(frame: pl.DataFrame, character: str) -> int:
    text = frame.select(pl.col(pl.String))
    return sum(int(column.str.count_matches(character, literal=True).sum()) for column in text)

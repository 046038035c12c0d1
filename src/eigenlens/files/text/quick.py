"""The quick way from a block to values: polars' own parser, trusted only where it must be right."""

from collections.abc import Sequence

import polars as pl

from eigenlens.files.shard import Batch
from eigenlens.files.text.cells import Spelling


def parse_block(
    data: bytes, separator: str, names: Sequence[str], columns: Sequence[str], spelling: Spelling
) -> pl.DataFrame | None:
    """Parse one row from each line, `columns` as numbers and the rest as text, or give None.

    None leaves the block to the careful reader, which copes or says what is wrong.
    """
    if spelling.percentages.intersection(columns):
        return None
    if b'"' in data and data.count(b'"') % 2:
        return None  # A lone quote can make polars panic.
    schema: dict[str, type[pl.DataType]] = dict.fromkeys(names, pl.String)
    for name in columns:
        schema[name] = pl.Int64 if name in spelling.long_integers else pl.Float64
    try:
        frame = pl.read_csv(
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
    return frame if _is_faithful(frame, data, separator, spelling) else None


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

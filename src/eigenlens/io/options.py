"""What the user may tell a reader about a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Answers to what a file can leave ambiguous. None means find out.

    Attributes:
        header: Whether a row names the columns.
        decimal: The decimal mark, "." or ",".
        sheet: A workbook's sheet, by name or by number from 1.
        transpose: Whether the samples are in columns.
        sep: The character between cells. A space stands for any run of spaces and tabs.
        skip_rows: Lines of a text file, or rows of a sheet, to leave out, counting from 1.
        na: Further cells that mark a missing value, as text.
        key: The array in a file that holds several.
        columns: Under `transpose`, the samples to keep, if it names any.
        exclude: Under `transpose`, the file's columns to leave out.
    """

    header: bool | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    transpose: bool = False
    sep: str | None = None
    skip_rows: tuple[int, ...] = ()
    na: tuple[str, ...] = ()
    key: str | None = None
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

"""A table that has its samples in columns, as one that has them in rows."""

import re
from collections.abc import Sequence
from pathlib import Path

from eigenlens.errors import InputError, Parameter, listed
from eigenlens.io import numbers, roles
from eigenlens.io.grid import header
from eigenlens.io.grid.body import Body
from eigenlens.io.grid.cells import Spelling
from eigenlens.io.grid.layout import Layout, find_layout, no_header_note, numbers_note
from eigenlens.io.grid.places import Places
from eigenlens.io.grid.rows import Cell, Pattern, Record, spelled
from eigenlens.io.grid.table import CellTable, first_records, given_spelling
from eigenlens.io.options import ReadOptions
from eigenlens.io.roles import Role

# Every cell is held as a Python object, which takes up to 70 bytes.
MAX_TRANSPOSED_CELLS = 20_000_000
# Numbers that describe a gene, a probe or a peak. No sample is called so.
_ANNOTATION = re.compile(
    r"(\D+ )?(length|len|size|width|bp|chr|chrom|chromosome|strand|position|gc( content)?|gene|id"
    r"|entrez(id)?|m ?z|rt|retention time|total|sum|mean|p ?value|padj|fdr|log ?fc)( bp| kb| min)?"
)


def check_size(title: str, cells: int) -> None:
    """Refuse a table that is too large to transpose."""
    if cells > MAX_TRANSPOSED_CELLS:
        raise InputError(
            f"{title} is past the limit of {MAX_TRANSPOSED_CELLS:,} cells for ",
            Parameter("transpose", True, of_read=True),
            "; save it with the samples in rows, or as .npy",
        )


def find_transposed(
    records: Sequence[Record], path: Path, places: Places, options: ReadOptions, separator: str
) -> CellTable:
    """The table among all the rows of a file, whose first column may name the variables."""
    head = first_records(records)
    layout = find_layout(head, places, options)
    has_header = layout.heading is not None
    # Rows of words under the header are the samples' labels, and whole numbers may be their ids.
    notes = [note for note in layout.notes if note.startswith("skipped what")]
    top = [record for record in records[: len(head)] if record.line == layout.heading_line]
    if top and not has_header and options.header is None:
        start, *others = top[0].text()[layout.pattern.first :]
        has_header = not numbers.is_number(start) and _are_names(others)
    if top and options.header is None:
        row = places.row(layout.heading_line)
        if not has_header:
            notes.append(no_header_note(row))
        elif any(map(numbers.is_number, top[0].text())):
            notes.append(numbers_note(row))
    spelling = given_spelling(head, options, separator)
    under = layout._replace(first_line=layout.heading_line + (layout.heading is not None))
    rows = Body(under, places, spelling, notes, keeps_words=True).all_rows(records)
    if layout.heading is not None:
        rows.insert(0, top[0]._replace(cells=list(layout.heading)))
    return turned(rows, has_header, path, places, options, spelling, notes)


def turned(
    rows: Sequence[Record],
    has_header: bool,
    path: Path,
    places: Places,
    options: ReadOptions,
    spelling: Spelling,
    notes: list[str],
) -> CellTable:
    """Make a row of each column that is a sample. With a header, it is the first of `rows`."""
    columns = [
        Record(position + 1, position + 1, list(cells))
        for position, cells in enumerate(zip(*(row.cells for row in rows), strict=True))
        if cells.count("") < len(cells)
    ]
    heading = None
    if columns and _names_variables(columns[0].text()):
        heading = columns.pop(0)
    names = [spelled(c.cells[0]) if has_header else f"column_{c.line}" for c in columns]
    described = _annotations(names, [c.cells[has_header:] for c in columns], options.na)
    chosen = set(options.columns).intersection(names)
    left_out = set(options.exclude) | (set(names) - chosen if chosen else set(described))
    if skipped := [name for name in described if not chosen and name not in options.exclude]:
        notes.append(f"skipped {listed(skipped, 10)}, taken for annotations and not for samples")
    kept = [column for column, name in zip(columns, names, strict=True) if name not in left_out]
    layout = Layout(
        Pattern(len(rows), [], [], 0, False),
        heading.text() if heading else None,
        heading.line if heading else 1,
        1,
        [],
    )
    places = places._replace(turned_from=[row.line for row in rows])
    table = CellTable(kept, layout, path, places, spelling, notes, options)
    table.samples = tuple(names)
    if has_header and kept:
        first, ids = next(iter(table.positions)), [spelled(column.cells[0]) for column in kept]
        if roles.of_cells(first, ids).taken_for != roles.GROUP:
            table.known_roles[first] = Role(roles.ID, True)
    return table


def _are_names(cells: Sequence[str]) -> bool:
    """Whether the cells are words, or whole numbers that all differ, and so no measurements."""
    filled = [cell for cell in cells if not numbers.is_missing(cell)]
    if 2 * sum(map(numbers.is_meant_as_number, filled)) < len(filled):
        return True
    return all(map(str.isdigit, filled)) and len(set(filled)) == len(filled) > 0


def _names_variables(column: list[str]) -> bool:
    """Whether the first column has a name or a blank in its corner, over names or wavelengths."""
    if numbers.is_number(column[0]):
        return False
    return _are_names(column[1:]) or header.is_ordered(column, range(1, len(column)))


def _annotations(names: list[str], columns: list[list[Cell]], markers: Sequence[str]) -> list[str]:
    """The columns that describe the variables, by their words or by their names."""
    plain = [" ".join(roles.words_of(name)) for name in names]
    found = {at for at, name in enumerate(plain) if _ANNOTATION.fullmatch(name)}
    for at in range(len(plain) - 1):
        if plain[at].endswith("start") and plain[at + 1].endswith(("end", "stop")):
            found |= {at, at + 1}
    shares = []
    for cells in columns:
        sample = cells[:: 1 + len(cells) // roles.sample_size(len(columns))]
        words = [
            c for c in sample if isinstance(c, str) and c not in markers and numbers.is_word(c)
        ]
        shares.append(len(words) / max(1, len(sample) - sample.count("")))
    # Every sample has the words of the rows that label them.
    least = min(shares, default=0)
    found |= {at for at, share in enumerate(shares) if share > (1 + least) / 2}
    return [names[at] for at in sorted(found)] if len(found) < len(names) else []

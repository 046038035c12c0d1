"""The lines of the summary for people. They stay few, however large the result."""

import textwrap
from collections.abc import Sequence

import numpy as np

from eigenlens.cli.terminal import can_show
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.io import roles
from eigenlens.io.column_names import placeholder
from eigenlens.tables.dataset import Dataset
from eigenlens.wording import by_role, counted

_TABLE_ROWS = 10
_LEADING_COMPONENTS = 5
_LEADING_VARIABLES = 4
# A stray column must be seen, so a list is whole, or else shows its ends, where one would be.
_MOST_ANALYSED, _MOST_SET_ASIDE, _ENDS = 60, 15, 3
_BAR_WIDTH, _LINE_WIDTH = 24, 100
# Guesses that could have cost the user a measurement.
_DOUBTFUL = (roles.ROW_NUMBER, roles.GROUP, roles.CODE)


def shape(n_rows: int, n_columns: int) -> str:
    """Such as "150 rows x 4 columns"."""
    return f"{counted(n_rows, 'row')} x {counted(n_columns, 'column')}"


def set_aside_lines(dataset: Dataset, *, hints: bool = True) -> list[str]:
    """One line for each thing that columns were taken for."""
    lines = []
    for taken_for, names in by_role(dataset.set_aside).items():
        guessed = [name for name in names if dataset.found[name].is_doubtful]
        hint = ""
        if hints and guessed and taken_for in _DOUBTFUL:
            subject = "it" if len(names) == 1 else _short(guessed[0])
            hint = f" (to analyse {subject}, list it in --columns)"
        lines.append(f"Set aside ({taken_for}): {_some(names)}{hint}")
    return lines


def analysed_line(columns: Sequence[str] | None) -> list[str]:
    """The columns that were taken for measurements."""
    if columns is None:
        return []
    return textwrap.wrap(
        f"Analysed: {_some(columns, _MOST_ANALYSED)}",
        _LINE_WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
        replace_whitespace=False,
    )


def spectrum_lines(
    labels: Sequence[str], headings: tuple[str, str], values: np.ndarray, shares: np.ndarray
) -> list[str]:
    """A table of each component's value, its share as a number and a bar, and the running total."""
    totals = np.cumsum(shares, dtype=float)
    width = len(labels[-1])

    def row(index: int) -> str:
        return (
            f"{labels[index]:<{width}}  {values[index]:>14.6g}  {shares[index]:>7.1%}  "
            f"{totals[index]:>10.1%}  {_bar(shares[index])}"
        ).rstrip()

    lines = [f"{'':<{width}}  {headings[0]:>14}  {headings[1]:>7}  {'cumulative':>10}"]
    if len(labels) <= _TABLE_ROWS + 2:
        return lines + [row(index) for index in range(len(labels))]
    lines += [row(index) for index in range(_TABLE_ROWS)]
    return [*lines, f"... {len(labels) - _TABLE_ROWS - 1:,} more; --json has all", row(-1)]


def leading_lines(
    labels: Sequence[str], vectors: np.ndarray, columns: Sequence[str] | None
) -> list[str]:
    """The variables that weigh most in each of the first components."""
    is_complex = np.iscomplexobj(vectors)
    lines = ["Leading variables" + (", by magnitude" if is_complex else "")]
    for label, vector in zip(labels[:_LEADING_COMPONENTS], vectors, strict=False):
        # Rounded, so that the order of ties does not hang on the last bit.
        sizes = np.round(np.abs(vector), 6)
        order = np.argsort(-sizes, kind="stable")[:_LEADING_VARIABLES]
        entries = [
            f"{f'{sizes[j]:.2f}' if is_complex else f'{vector[j]:+.2f}'} {_name(columns, j)}"
            for j in order
            if sizes[j] >= sizes[order[0]] / 10
        ]
        lines.append(f"{label}  {'  '.join(entries)}")
    return lines


def accuracy_line(accuracy: Accuracy) -> str:
    """Who solved it, at what cost and how well."""
    passes = f"{accuracy.passes:,} pass{'' if accuracy.passes == 1 else 'es'}"
    return f"Solver: {accuracy.solver}, {passes} over the data, relative error {accuracy.error:.1e}"


def _bar(share: float) -> str:
    eighths = round(8 * _BAR_WIDTH * float(np.nan_to_num(share)))
    blocks = " ▏▎▍▌▋▊▉█"
    if not can_show(blocks):
        return "#" * round(eighths / 8)
    return blocks[8] * (eighths // 8) + blocks[eighths % 8]


def _name(columns: Sequence[str] | None, index: int) -> str:
    return placeholder(index) if columns is None else _short(columns[index])


def _short(name: str) -> str:
    return name if len(name) <= 40 else name[:37] + "..."


def _some(names: Sequence[str], most: int = _MOST_SET_ASIDE) -> str:
    if len(names) <= most:
        return ", ".join(map(_short, names))
    shown = [*map(_short, names[:_ENDS]), "...", *map(_short, names[-_ENDS:])]
    return f"{', '.join(shown)} ({len(names):,} in all)"

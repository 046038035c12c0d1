"""Keeping text from running as a formula when a spreadsheet opens a CSV file that we wrote."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^[+-](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?%?$"


def defuse(text: pl.Series) -> pl.Series:
    """Put an apostrophe, the spreadsheets' mark for text, before all that would be a formula."""
    name, text = text.name, text.alias("")  # polars takes a name such as "^a$" for a pattern.
    if not text.unique().str.contains(_FORMULA).any():  # Labels repeat, and are seldom risky.
        return text.alias(name)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(name)


def restore(name: str) -> str:
    """Undo `defuse` on a column name, so that our own files still match their model."""
    return name[1:] if name.startswith("'") and re.match(_FORMULA, name[1:]) else name

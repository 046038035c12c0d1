"""Keeping text from running as a formula when a spreadsheet opens a CSV file that we wrote."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Pages use these two in JavaScript as well.
FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
SIGNED_NUMBER = r"^[+-](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?%?$"


def defuse(text: pl.Series) -> pl.Series:
    """Put an apostrophe, the spreadsheets' mark for text, before all that would be a formula."""
    name, text = text.name, text.alias("")  # polars takes a name such as "^a$" for a pattern.
    if not text.unique().str.contains(FORMULA).any():  # Labels repeat, and are seldom risky.
        return text.alias(name)
    risky = text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(name)


def restore(name: str) -> str:
    """Undo `defuse` on a column name, so that our own files still match their model."""
    return name[1:] if name.startswith("'") and re.match(FORMULA, name[1:]) else name

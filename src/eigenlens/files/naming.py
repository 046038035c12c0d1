"""Mentioning users' names and cells in messages without flooding them."""

from collections.abc import Sequence


def quoted(text: str) -> str:
    """Quote a name or a cell on one short line, with control characters spelled out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], limit: int = 5) -> str:
    """Quote the first few names and count the rest."""
    shown = ", ".join(map(quoted, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def placeholder(position: int) -> str:
    """Name a column that has no name by its place, which is given from 0 and shown from 1."""
    return f"column_{position + 1}"

"""The exceptions that eigenlens raises. Each message names the cause and any remedy."""

from collections.abc import Sequence


class EigenlensError(Exception):
    """Base of every error that eigenlens raises on purpose."""


class InputError(EigenlensError, ValueError):
    """The data, a file or an option cannot be used as given."""


class TooLargeError(EigenlensError, MemoryError):
    """The job needs more memory than this machine has."""


class AccuracyError(EigenlensError, ArithmeticError):
    """No solver could keep the accuracy promise on this input."""


def quoted(text: str) -> str:
    """Quote a name or a cell on one short line, with control characters spelled out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], limit: int = 5) -> str:
    """Quote the first few names and count the rest."""
    shown = ", ".join(map(quoted, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"

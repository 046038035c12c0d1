"""The exceptions that eigenlens raises. Each message names the cause and any remedy."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Parameter(NamedTuple):
    """A parameter that a message names, so that each interface can spell it in its own way.

    Attributes:
        name: As Python spells it.
        value: What to pass, if the message says.
        of_read: Whether it belongs to `read`, and not to the function that was called.
        of_analyze: Whether it belongs to `analyze`, whichever function was called.
    """

    name: str
    value: object = ...
    of_read: bool = False
    of_analyze: bool = False

    def __str__(self) -> str:
        if self.of_analyze:
            return f"el.analyze(data, {self.name}={self.value!r})"
        if self.of_read:
            return f"el.read(path, {self.name}={'...' if self.value is ... else repr(self.value)})"
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


class Message(str):
    """Text for Python users that keeps its `parts`, so that the command can word it with flags."""

    parts: tuple[str | Parameter, ...]

    def __new__(cls, *parts: str | Parameter) -> Message:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(each for part in parts for each in getattr(part, "parts", [part]))
        return message

    def worded(self, spell: Callable[[Parameter], str]) -> str:
        """The text with each parameter as `spell` gives it."""
        return "".join(part if isinstance(part, str) else spell(part) for part in self.parts)


class EigenlensError(Exception):
    """Base of every error that eigenlens raises on purpose.

    Its arguments are the parts of its `message`: text, and the parameters that would remedy it.
    """

    @property
    def message(self) -> Message:
        return Message(*self.args)

    def __str__(self) -> str:
        return str(self.message)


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

"""The steps from an analyst's table to a grid. `spacetime.reading` runs them."""

from collections.abc import Sequence

from eigenlens.errors import InputError, listed


def option(name: str, value: str | None = None) -> str:
    """An option as messages name it, for users of both the command and the library."""
    flag = "--" + name.replace("_", "-")
    return f"{flag} ({name}=)" if value is None else f"{flag} {value} ({name}={value!r})"


def question(title: str, doubt: str, name: str, choices: Sequence[str]) -> InputError:
    """A doubt about the columns, and the option that settles it."""
    among = f" among {listed(list(dict.fromkeys(choices)), 8)}" if choices else ""
    return InputError(f"{title}: cannot tell {doubt}{among}; say it with {option(name)}")

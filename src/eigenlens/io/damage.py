"""Turning a library's complaints about a file into one message."""

from collections.abc import Iterator
from contextlib import contextmanager

from eigenlens.errors import EigenlensError, InputError


@contextmanager
def reading(title: str, kind: str, *damage: type[BaseException]) -> Iterator[None]:
    """Report the exceptions in `damage` as a file that is not of this `kind`."""
    expected: tuple[type[BaseException], ...] = (OSError, *damage)
    try:
        yield
    except EigenlensError:
        raise
    except expected as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(
                f"cannot read {title}: {error.strerror}; check the path and its permissions"
            ) from error
        cause = str(error).strip().partition("\n")[0][:120].rstrip(".")
        raise InputError(f"{title} is damaged or is not {kind} ({cause}); save it again") from error

"""How long work tells a listener, such as the command's progress bar, where it is."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("eigenlens_progress", default=None)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Call `listener(step, share)` as work inside the block advances.

    `step` names the work, such as "pass 2". `share` runs from 0 to 1 within a step, and is None
    where the length is unknown. Calls come from the thread that started the work.
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(step: str, share: float | None) -> None:
    """Tell any current listener how far `step` has come. A nameless step is silent."""
    listener = _listener.get()
    if listener is not None and step:
        listener(step, share)


def notice(message: str) -> None:
    """Explain an unexpected wait on standard error."""
    print(f"eigenlens: {message}", file=sys.stderr)

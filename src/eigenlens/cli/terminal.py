"""Everything that reaches the screen. Users' text is shown, never obeyed."""

import re
import shlex
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

from eigenlens import progress
from eigenlens.errors import Message, Parameter

# Control characters, line separators, and the marks that reorder what follows them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PATIENCE_SECONDS = 1.0


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def worded(text: str) -> str:
    """The text with flags for any parameters that it names."""
    return text.worded(_flag) if isinstance(text, Message) else text


def _flag(parameter: Parameter) -> str:
    name, value = parameter.name.replace("_", "-"), parameter.value
    flag = f"-{name}" if len(name) == 1 and name != "n" else f"--{name}"
    if parameter.of_analyze:
        return f"'eigenlens pca {flag} {value}'"
    if value is ... or value is True:
        return flag
    if value is False:
        return f"--no-{name}"
    if isinstance(value, range):
        return f"{flag} {value[0]}-{value[-1]}"
    values = [str(each) for each in (value if isinstance(value, list | tuple) else [value])]
    if name != "na" and not any("," in each for each in values):
        values = [",".join(values)]
    shown = ("tab" if each == "\t" else shlex.quote(each) for each in values or ["none"])
    return " ".join(f"{flag} {each}" for each in shown)


def show(lines: Iterable[str]) -> None:
    """Print lines of the result on standard output."""
    _write(sys.stdout, lines)


def tell(message: str) -> None:
    """Print one line on standard error."""
    _write(sys.stderr, [Message("eigenlens: ", message)])


def can_show(text: str) -> bool:
    """Whether the encoding of standard output has every character of `text`."""
    return _encodable(text, sys.stdout) == text


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show a bar on standard error, if it is a terminal, once the work has proved long."""
    started = time.monotonic()
    bar: Any = None
    current = None

    def update(step: str, share: float | None) -> None:
        nonlocal bar, current
        if bar is None:
            if time.monotonic() - started < _PATIENCE_SECONDS:
                return
            bar = stack.enter_context(_make_bar())
        if current != (step, share is None):
            current = (step, share is None)
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(step, total=None if share is None else 1, completed=share or 0)
        bar.update(bar.task_ids[0], completed=share)

    with ExitStack() as stack:
        if sys.stderr.isatty():
            stack.enter_context(progress.listen(update))
        yield


def _make_bar() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)


def _encodable(text: str, stream: TextIO) -> str:
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _write(stream: TextIO, lines: Iterable[str]) -> None:
    stream.write(_encodable("".join(printable(worded(line)) + "\n" for line in lines), stream))

"""The `eigenlens` command. However it ends, it ends in one line and a status."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

from eigenlens.cli.terminal import tell
from eigenlens.errors import EigenlensError

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_CLOSED_PIPE_STATUS = 141  # What a shell reports for a program that SIGPIPE ended.


class _Stopped(BaseException):
    """A signal, as an exception, so that unfinished files are removed on the way out."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command on `arguments`, by default the process's own, and return its exit status."""
    if arguments is None:
        # The process is ours and short. Searching the libraries' objects for cycles, as they are
        # imported and again at exit, would be a tenth of a small job.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller, as with 2>&-.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    try:
        with _signals_as_exceptions():
            from eigenlens.cli.app import run

            status = run(sys.argv[1:] if arguments is None else arguments)
            sys.stdout.flush()
            return status
    except EigenlensError as error:
        tell(error.message)
    except MemoryError:
        tell("out of memory; ask for fewer components with -k, or use fewer columns")
    except BrokenPipeError:
        _discard_output()
        return _CLOSED_PIPE_STATUS
    except OSError as error:
        _discard_output()
        tell(f"{error}; check the disk's space and the files' permissions")
    except (KeyboardInterrupt, _Stopped) as stop:
        tell("interrupted; no unfinished file was left")
        return 128 + (stop.args[0] if isinstance(stop, _Stopped) else signal.SIGINT)
    return 1


@contextmanager
def _signals_as_exceptions() -> Iterator[None]:
    def stop(number: int, frame: FrameType | None) -> None:
        raise _Stopped(number)

    # A signal that is ignored, as under nohup, stays so.
    numbers = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _discard_output() -> None:
    """Keep Python from failing again, noisily, when it flushes standard output at exit."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

"""Opening the files, or the pipe, that a path stands for, as shards of one table."""

import os
import shutil
import sys
import weakref
from itertools import pairwise
from pathlib import Path

from eigenlens.errors import InputError, listed
from eigenlens.io.damage import reading
from eigenlens.io.formats import READERS, open_shard
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import find_files
from eigenlens.io.shard import Shard


class Spool:
    """A copy of a pipe, or else of standard input, to read again. It goes with this object."""

    def __init__(self, pipe: Path | None) -> None:
        import tempfile

        if pipe is None and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError(
                "nothing is piped to standard input; give a file's name in place of '-'"
            )
        # In a folder, since Windows cannot open a temporary file a second time.
        folder = tempfile.mkdtemp(prefix="eigenlens-")
        weakref.finalize(self, shutil.rmtree, folder, True)
        self.path = Path(folder, "piped")
        with self.path.open("wb") as copy:
            if pipe is None:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            else:
                with pipe.open("rb") as handle:
                    shutil.copyfileobj(handle, copy)


def open_shards(
    path: str | os.PathLike[str], options: ReadOptions
) -> tuple[str, list[Shard], Spool | None]:
    """What messages call the files, those that have rows, and the copy of a pipe."""
    typed = os.fspath(path)
    title = "standard input" if typed == "-" else typed
    with reading(title, "a table"):
        files = [] if typed == "-" else find_files(typed, READERS)
        is_stored = files and (files[0].is_file() or files[0].is_dir())  # zarr keeps a folder.
        spool = None if is_stored else Spool(files[0] if files else None)
        if spool is None:
            shards = [open_shard(file.absolute(), str(file), options) for file in files]
        else:
            shards = [open_shard(spool.path, title, options)]
    # A text shard without rows may have no header either, and adds nothing whatever it has.
    shards = [shard for shard in shards if shard.n_rows != 0]
    if not shards:
        raise InputError(f"{title} has no rows of data; check that it was saved completely")
    for first, other in pairwise(shards):
        if difference := _difference(first, other):
            raise InputError(
                f"the shard {other.title} differs from {first.title}: it {difference}; "
                "fix it, or leave it out with a pattern such as 'part-*.csv'"
            )
    return title, shards, spool


def _difference(first: Shard, other: Shard) -> str | None:
    ours, theirs = dict.fromkeys(first.names or ()), dict.fromkeys(other.names or ())
    if other.kind != first.kind:
        return "is in another format"
    if lacking := [name for name in ours if name not in theirs]:
        return f"lacks {listed(lacking)}"
    if extra := [name for name in theirs if name not in ours]:
        return f"also has {listed(extra)}"
    return None if other.width == first.width else f"has {other.width} columns, not {first.width}"

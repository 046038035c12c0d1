"""Reading through gzip, bzip2 and xz, whatever a file is called."""

import lzma
import zlib
from importlib import import_module
from typing import IO

DAMAGE = (EOFError, zlib.error, lzma.LZMAError)
SUFFIXES = (".gz", ".bz2", ".xz")
_MODULES = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ\0": "lzma",
    **{b"BZh%d1AY" % level: "bz2" for level in range(1, 10)},
}


def unpacked(raw: IO[bytes]) -> IO[bytes]:
    """The content of a file that is open at its start: `raw` itself, unless it is compressed."""
    start = raw.read(8)
    raw.seek(0)
    modules = (name for signature, name in _MODULES.items() if start.startswith(signature))
    return raw if (name := next(modules, None)) is None else import_module(name).open(raw)

"""Which reader opens which file. A new format is a `Shard` class and a line in READERS."""

import importlib
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.files.paths import format_suffix
from eigenlens.files.shard import Hints, Shard

# By name, so that a reader's libraries are imported only when one of its files is opened.
_TEXT = ("text.reader", "TextFile")
READERS = {
    ".csv": _TEXT,
    ".tsv": _TEXT,
    ".txt": _TEXT,
    ".parquet": ("parquet", "ParquetFile"),
    ".pq": ("parquet", "ParquetFile"),
    ".npy": ("arrays", "NpyFile"),
    ".npz": ("arrays", "SparseFile"),
}
# A pipe has no name to go by, and files get misnamed.
_SIGNATURES = {b"PAR1\x15": ".parquet", b"\x93NUMPY": ".npy"}
_UNSUPPORTED = {".xlsx", ".xlsm", ".xls", ".ods", ".mtx", ".json", ".jsonl", ".zip", ".h5", ".pkl"}


def open_shard(path: Path, title: str, hints: Hints) -> Shard:
    """Open one file in the format that its first bytes or its name tell; by default as text."""
    with path.open("rb") as handle:
        start = handle.read(8)
    signed = (suffix for signature, suffix in _SIGNATURES.items() if start.startswith(signature))
    suffix = next(signed, format_suffix(path))
    if suffix not in READERS and suffix in _UNSUPPORTED:
        raise InputError(f"{title}: {suffix} files cannot be read; save it as CSV or Parquet")
    module, name = READERS.get(suffix, _TEXT)
    reader = getattr(importlib.import_module(f"eigenlens.files.{module}"), name)
    return reader(path, title, hints)

"""Which reader opens which file. A new format is a `Shard` and a line in READERS."""

import importlib
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import format_suffix
from eigenlens.io.shard import Shard

# By name, so that a reader's libraries are imported only when one of its files is opened.
_TEXT = ("text.transposing", "open_text")
_SHEET = ("sheets.reader", "open_sheet")
READERS = {
    ".csv": _TEXT,
    ".tsv": _TEXT,
    ".txt": _TEXT,
    ".parquet": ("parquet", "open_parquet"),
    ".pq": ("parquet", "open_parquet"),
    ".npy": ("arrays", "NpyFile"),
    ".npz": ("arrays", "NpzFile"),
    ".mtx": ("market", "MarketFile"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _SHEET),
}
# A pipe has no name to go by, and files get misnamed.
_SIGNATURES = {
    b"PAR1\x15": ".parquet",
    b"\x93NUMPY": ".npy",
    b"%%Matrix": ".mtx",
    b"\xd0\xcf\x11\xe0": ".xls",
}
_ZIP = b"PK\x03\x04"
_UNSUPPORTED = {".xlsb", ".numbers", ".json", ".jsonl", ".zip", ".h5", ".pkl"}


def open_shard(path: Path, title: str, hints: ReadOptions) -> Shard:
    """Open one file in the format that its first bytes or its name tell; by default as text."""
    with path.open("rb") as handle:
        start = handle.read(8)
    signed = (suffix for signature, suffix in _SIGNATURES.items() if start.startswith(signature))
    suffix = next(signed, format_suffix(path))
    if suffix in _UNSUPPORTED:
        raise InputError(f"{title}: {suffix} files cannot be read; save it as CSV or Parquet")
    module, name = opener = READERS.get(suffix, _TEXT)
    if start.startswith(_ZIP) and opener == _TEXT:
        module, name = opener = _SHEET
    elif suffix == ".xls" and not start.startswith((_ZIP, b"\xd0", b"<")):
        module, name = opener = _TEXT  # Instruments give that ending to tab-separated text.
    if hints.sheet is not None and opener != _SHEET:
        raise InputError(f"{title} is not a workbook and has no sheets; leave out --sheet")
    reader = getattr(importlib.import_module(f"eigenlens.io.{module}"), name)
    return reader(path, title, hints)

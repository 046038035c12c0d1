"""Which reader opens which file. A new format is a `Shard` and a line in `_FORMATS`."""

import importlib
import zipfile
from pathlib import Path
from typing import NamedTuple

from eigenlens.errors import InputError, Parameter
from eigenlens.io import compression
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import format_suffix
from eigenlens.io.shard import Shard


class Format(NamedTuple):
    """A reader, by name so that its libraries are imported only when one of its files is opened."""

    reader: str
    suffixes: str
    takes: str = ""  # Which of `sheet`, `key` and `skip_rows` apply to it.
    signature: bytes | None = None  # A pipe has no name to go by, and files get misnamed.


_TEXT = Format("text.reader:open_text", ".csv .tsv .txt", "skip_rows")
_SHEET = Format(
    "sheets.reader:open_sheet",
    ".xlsx .xlsm .xls .ods",
    "sheet skip_rows",
    b"\xd0\xcf\x11\xe0",
)
_ZARR = Format("keyed.zarr_store:ZarrArray", ".zarr", "key")
_FORMATS = (
    _TEXT,
    _SHEET,
    _ZARR,
    Format("columnar:open_parquet", ".parquet .pq", "key", b"PAR1\x15"),
    Format("columnar:open_arrow", ".arrow .feather", "key", b"ARROW1\0"),
    Format("arrays:NpyFile", ".npy", "", b"\x93NUMPY"),
    Format("market:MarketFile", ".mtx", "", b"%%Matrix"),
    Format("keyed.npz:open_npz", ".npz", "key"),
    Format("keyed.hdf5:Hdf5Array", ".h5 .hdf5 .hdf", "key", b"\x89HDF\r\n"),
    Format("keyed.tensors:Tensor", ".safetensors", "key"),
)
READERS = {suffix: format for format in _FORMATS for suffix in format.suffixes.split()}
_ZIP = b"PK\x03\x04"
# These would pass for text, or for a workbook.
_UNSUPPORTED = {".xlsb", ".numbers", ".json", ".jsonl", ".pkl", ".xpt", ".pdf", ".html", ".xml"}
_LACKING = {"sheet": "is not a workbook and has no sheets", "key": "holds no arrays by name"}


def open_shard(path: Path, title: str, options: ReadOptions) -> Shard:
    """Open one file in the format that its first bytes or its name tell; by default as text."""
    format = _ZARR if path.is_dir() else _format_of(path, title)

    for name in ("sheet", "key", "skip_rows"):
        if getattr(options, name) not in (None, ()) and name not in format.takes.split():
            lack = _LACKING.get(name, "has no lines to skip")
            raise InputError(f"{title} {lack}; leave out ", Parameter(name, of_read=True))
    module, name = format.reader.split(":")
    return getattr(importlib.import_module(f"eigenlens.io.{module}"), name)(path, title, options)


def _format_of(path: Path, title: str) -> Format:
    with path.open("rb") as handle:
        start = handle.read(8)
    suffix = format_suffix(path)
    named = READERS.get(suffix, _TEXT)
    # Several formats may share a container, and then the name tells them apart.
    for format in (named, *_FORMATS):
        if format.signature and start.startswith(format.signature):
            return format
    if suffix in _UNSUPPORTED:
        raise InputError(f"{title}: {suffix} files cannot be read; save it as CSV or Parquet")
    if path.suffix.lower() in compression.SUFFIXES and named != _TEXT and suffix != ".mtx":
        raise InputError(f"{title} is compressed; unpack it first")
    if start.startswith(_ZIP) and named == _TEXT:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                    raise InputError(f"{title} is a compressed zip archive; unpack it first")
        return _SHEET
    if suffix == ".xls" and not start.startswith((_ZIP, b"\xd0", b"<")):
        return _TEXT  # Instruments give that ending to tab-separated text.
    return named

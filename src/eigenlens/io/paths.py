"""From what the user typed to the files that it means."""

import glob
import os
import re
from collections.abc import Collection
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io import compression


def format_suffix(path: Path) -> str:
    """The ending that tells a file's format, in lower case and looking past its compression."""
    name = Path(path.name.lower())
    return (name.with_suffix("") if name.suffix in compression.SUFFIXES else name).suffix


def is_zarr(path: Path) -> bool:
    """Whether a folder is one zarr store, and not a set of shards."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def find_files(typed: str, suffixes: Collection[str]) -> list[Path]:
    """List the file, the folder's files with one of `suffixes`, or the matches of the pattern."""
    if not typed:  # As from an unset shell variable; Path would take it for this folder.
        raise InputError("the file's name is empty; check the path")
    path = Path(os.path.expanduser(typed))
    if path.is_dir() and not is_zarr(path):
        found = _in_folder(path, suffixes)
        if not found:
            raise InputError(
                f"the folder {typed} has no .csv, .parquet or other tables; name a file"
            )
    elif path.exists():
        return [path]
    else:
        found = [Path(m) for m in glob.glob(str(path), recursive=True) if os.path.isfile(m)]
        if not found:
            raise InputError(f"no file is found at {typed}; check the path")
    return sorted(found, key=_natural_order)


def _in_folder(folder: Path, suffixes: Collection[str]) -> list[Path]:
    found = []
    for path in folder.iterdir():
        # Spark and Dask leave _SUCCESS, _metadata and hidden checksums beside their shards,
        # and Excel a lock file beside an open workbook.
        if path.name.startswith((".", "_", "~$")) or path.stem.lower() == "readme":
            continue
        if path.is_dir():
            if "=" in path.name:  # A partition, such as year=2024.
                found += _in_folder(path, suffixes)
        elif format_suffix(path) in suffixes:
            found.append(path)
    return found


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """Sort part-2 before part-10."""
    pieces = re.split(r"([0-9]+)", str(path))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(path)

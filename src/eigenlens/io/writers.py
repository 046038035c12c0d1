"""Writing a table batch by batch, as CSV, TSV, Parquet, xlsx or .npy."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io import formulas
from eigenlens.io.atomic import Inputs, check_writable, write_atomically
from eigenlens.io.batches import Batch
from eigenlens.io.column_names import unused_name
from eigenlens.io.workbook import write_sheet

if TYPE_CHECKING:
    import polars as pl

FRAME_FORMATS = (".csv", ".tsv", ".parquet", ".xlsx")


def check_table_path(path: str | os.PathLike[str]) -> None:
    """Refuse a destination that `write_table` could not write."""
    check_writable(path)
    _require_format(path, [*FRAME_FORMATS, ".npy"])


def check_frame_path(path: str | os.PathLike[str]) -> None:
    """Refuse a destination that `write_frames` could not write."""
    check_writable(path)
    _require_format(path, FRAME_FORMATS)


def _require_format(path: str | os.PathLike[str], endings: Sequence[str]) -> None:
    if Path(path).suffix.lower() not in endings:
        raise InputError(f"cannot tell a format from {path}; end it in {', '.join(endings)}")


def write_table(
    path: str | os.PathLike[str],
    names: Sequence[str],
    batches: Iterable[Batch],
    *,
    spare: Inputs,
    header: bool = True,
    vectors: str | None = None,
) -> None:
    """Write batches whose values are arrays with the columns `names`, whole or not at all.

    Labels come before the values, except in .npy, which holds the values alone. Text and
    workbooks can go without the `header`. In Parquet, `vectors` names one column of fixed-size
    lists to hold the values.
    """
    check_table_path(path)
    if (ending := Path(path).suffix.lower()) != ".npy":
        vectors = vectors if ending == ".parquet" else None
        write_frames(
            path,
            (_as_frame(names, batch, vectors) for batch in batches),
            spare=spare,
            header=header,
        )
        return
    with write_atomically(path, spare=spare) as handle:
        _write_npy(handle, names, batches)


def write_frames(
    path: str | os.PathLike[str],
    frames: Iterable[pl.DataFrame],
    *,
    spare: Inputs,
    header: bool = True,
) -> None:
    """Write consecutive pieces of a table whose columns may have any type, whole or not at all."""
    check_frame_path(path)
    ending = Path(path).suffix.lower()
    with write_atomically(path, spare=spare) as handle:
        if ending == ".parquet":
            _write_parquet(handle, frames)
        elif ending == ".xlsx":
            write_sheet(handle, frames, header)
        else:
            _write_text(handle, frames, header, "\t" if ending == ".tsv" else ",")


def _as_frame(names: Sequence[str], batch: Batch, vectors: str | None) -> pl.DataFrame:
    import polars as pl

    if np.iscomplexobj(batch.values):
        raise InputError("tables cannot hold complex numbers; write to a .npy file")
    if vectors is None:
        frame = pl.from_numpy(batch.values, schema=list(names), orient="row")
    else:
        frame = pl.Series(vectors, np.ascontiguousarray(batch.values)).to_frame()
    if batch.labels is None:
        return frame
    taken, labels = set(frame.columns), []
    for label in batch.labels.get_columns():
        taken.add(name := unused_name(label.name, taken, "_input"))
        labels.append(label.alias(name))
    return pl.DataFrame(labels).hstack(frame)


def _write_text(
    handle: BinaryIO, frames: Iterable[pl.DataFrame], has_header: bool, separator: str
) -> None:
    import polars as pl

    for index, frame in enumerate(frames):
        if index == 0 and has_header:
            header = formulas.defuse(pl.Series(frame.columns)).to_frame().transpose()
            handle.write(header.write_csv(separator=separator, include_header=False).encode())
        safe = pl.DataFrame([_as_csv_column(column) for column in frame.get_columns()])
        # Through Python, so that a full disk is an ordinary OSError.
        handle.write(safe.write_csv(separator=separator, include_header=False).encode())


def _as_csv_column(column: pl.Series) -> pl.Series:
    import polars as pl

    if column.dtype == pl.Duration:
        return column.dt.to_string()
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return column
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        column = pl.Series(column.name, [str(value) for value in column.to_list()])
    return formulas.defuse(column.cast(pl.String))


def _write_parquet(handle: BinaryIO, frames: Iterable[pl.DataFrame]) -> None:
    import tempfile

    import polars as pl

    # polars cannot append to Parquet, but it can stream files into one. They go beside the
    # target because the system's temporary folder is often held in memory.
    with tempfile.TemporaryDirectory(prefix=".eigenlens-", dir=Path(handle.name).parent) as folder:
        pieces = []
        try:
            for index, frame in enumerate(frames):
                piece = Path(folder, f"{index}.parquet")
                frame.write_parquet(piece, compression="uncompressed")
                pieces.append(pl.scan_parquet(piece, glob=False, hive_partitioning=False))
            pl.concat(pieces, how="vertical_relaxed").sink_parquet(handle)
        except pl.exceptions.ComputeError as error:  # How polars reports a full disk.
            raise OSError(str(error).partition("\n")[0]) from error


def _write_npy(handle: BinaryIO, names: Sequence[str], batches: Iterable[Batch]) -> None:
    def write_header(dtype: np.dtype, n_rows: int) -> None:
        # NumPy pads the header so that the row count can grow in place.
        shape = (n_rows, len(names))
        handle.seek(0)
        np.lib.format.write_array_header_1_0(
            handle, {"descr": dtype.str, "fortran_order": False, "shape": shape}
        )

    dtype, n_rows = None, 0
    for values, _ in batches:
        if dtype is None:
            dtype = values.dtype
            write_header(dtype, 0)
        if not np.can_cast(values.dtype, dtype, "same_kind"):
            raise InputError("the shards mix real and complex numbers; save them with one type")
        handle.write(np.ascontiguousarray(values, dtype).data)
        n_rows += len(values)
    write_header(np.dtype(float) if dtype is None else dtype, n_rows)

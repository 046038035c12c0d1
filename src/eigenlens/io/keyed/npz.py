"""NumPy's .npz files: dense arrays by name, or one matrix from `scipy.sparse.save_npz`."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.errors import InputError
from eigenlens.io.arrays import BAD_ARRAY, SparseNpz, member_header
from eigenlens.io.damage import reading
from eigenlens.io.keyed.base import KeyedArray, Shapes
from eigenlens.io.options import ReadOptions


class DenseNpz(KeyedArray):
    """It can only be read whole, and is then held."""

    format = "a .npz file"
    damage = (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, TypeError, *BAD_ARRAY)
    _held: np.ndarray | None = None

    def shapes(self) -> Shapes:
        with zipfile.ZipFile(self._file) as archive:
            members = (m for m in archive.infolist() if m.filename.endswith(".npy"))
            headers = {m.filename[:-4]: member_header(archive, m) for m in members}
        return {key: shape for key, (shape, dtype) in headers.items() if dtype.kind in "biufc"}

    @contextmanager
    def array(self, key: str) -> Iterator[np.ndarray]:
        if self._held is None:
            with zipfile.ZipFile(self._file) as archive, archive.open(f"{key}.npy") as member:
                size = archive.getinfo(member.name).file_size
                memory.require(size, self.title, "save the matrix as .npy, which is streamed")
                self._held = np.lib.format.read_array(member, allow_pickle=False)
        yield self._held

    def split(self) -> list[Self]:
        return [self]


def open_npz(path: Path, title: str, options: ReadOptions) -> DenseNpz | SparseNpz:
    with reading(title, DenseNpz.format, *DenseNpz.damage), zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
    if {"format.npy", "version.npy"} <= names and options.key is None:
        raise InputError(f"{title} is a saved result, and no data; give the table in its place")
    is_sparse = {"format.npy", "shape.npy", "data.npy"} <= names and options.key is None
    return (SparseNpz if is_sparse else DenseNpz)(path, title, options)

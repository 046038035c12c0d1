"""HDF5 files, by h5py."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from eigenlens.io.extras import import_extra
from eigenlens.io.keyed.base import KeyedArray, Shapes


class Hdf5Array(KeyedArray):
    format = "an HDF5 file"

    def shapes(self) -> Shapes:
        found: Shapes = {}

        def note(name: str, item: Any) -> None:
            if getattr(item, "shape", None) is not None and item.dtype.kind in "biufc":
                found[name] = item.shape

        with self.array("/") as root:
            root.visititems(note)
        return found

    @contextmanager
    def array(self, key: str) -> Iterator[Any]:
        with import_extra("h5py", "hdf5", self.title).File(self._file, "r") as file:
            yield file[key]

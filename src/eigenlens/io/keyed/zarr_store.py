"""Zarr stores in a folder, by zarr."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from eigenlens.io.extras import import_extra
from eigenlens.io.keyed.base import KeyedArray, Shapes


class ZarrArray(KeyedArray):
    format = "a zarr store"

    def shapes(self) -> Shapes:
        with self.array("") as root:
            items = root.members(max_depth=None) if hasattr(root, "members") else [("", root)]
            arrays = ((name, item) for name, item in items if hasattr(item, "shape"))
            return {name: item.shape for name, item in sorted(arrays) if item.dtype.kind in "biufc"}

    @contextmanager
    def array(self, key: str) -> Iterator[Any]:
        root = import_extra("zarr", "zarr", self.title).open(self._file, mode="r")
        yield root[key] if key else root

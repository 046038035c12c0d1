"""One matrix among the named arrays of a file, read by slices."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.errors import InputError, Parameter, listed, quoted
from eigenlens.io import batches
from eigenlens.io.arrays import DenseFile
from eigenlens.io.batches import Batch
from eigenlens.io.damage import reading
from eigenlens.io.options import ReadOptions

Shapes = dict[str, tuple[int, ...]]
_KEY = Parameter("key", of_read=True)


class KeyedArray(DenseFile, ABC):
    """The array that `key` names, or else the file's only matrix."""

    format: str  # As in "is damaged or is not ...".
    damage: tuple[type[BaseException], ...] = (ValueError, KeyError, RuntimeError, TypeError)

    @abstractmethod
    def shapes(self) -> Shapes:
        """The shape of each array of numbers in the file."""

    @abstractmethod
    def array(self, key: str) -> AbstractContextManager[Any]:
        """An array that takes two slices, and may have `chunks`."""

    def __init__(self, path: Path, title: str, options: ReadOptions) -> None:
        super().__init__(path, title, options)
        with reading(title, self.format, *self.damage):
            shapes = self.shapes()
        self._key = _chosen(title, shapes, options.key)
        if options.key is None and len(shapes) > 1:
            self.notes.append(f"read the array {quoted(self._key)}, its only matrix")
        self._check(shapes[self._key], np.dtype(float))
        count, self.width = shapes[self._key][:: -1 if self._transpose else 1]
        self.n_rows, self._rows = count, range(count)
        with self._opened() as array:
            self._dtype = self._slice(array, self._rows[:1]).dtype
            self._chunk = (getattr(array, "chunks", None) or (1, 1))[self._transpose]

    def load(self, columns: Sequence[str]) -> np.ndarray:
        with self._opened() as array:
            return self._slice(array, self._rows)

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        with self._opened() as array:
            for rows, share in self._ranges(batches.BATCH_BYTES):
                yield Batch(self._slice(array, rows), None), share

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with reading(self.title, self.format, *self.damage), self.array(self._key) as array:
            yield array

    def _slice(self, array: Any, rows: range) -> np.ndarray:
        cut = slice(rows.start, rows.stop)
        values = np.asarray(array[:, cut]).T if self._transpose else np.asarray(array[cut, :])
        if values.dtype.kind not in "biufc" or values.dtype.type.__module__ == "ml_dtypes":
            return values.astype(np.float32)  # Which holds every bfloat16 exactly.
        return values.astype(values.dtype.newbyteorder("="), copy=False)


def _chosen(title: str, shapes: Shapes, key: str | None) -> str:
    matrices = [name for name, shape in shapes.items() if len(shape) == 2]
    if key is not None and (name := key if key in shapes else key.strip("/")) in shapes:
        return name
    if key is None and (len(matrices) == 1 or len(shapes) == 1):
        return (matrices or list(shapes))[0]
    if not matrices:
        raise InputError(f"{title} holds no matrix of numbers; save one with a row for each case")
    problem = "holds several matrices" if key is None else f"has no array {quoted(key)} of numbers"
    raise InputError(f"{title} {problem}; give ", _KEY, f" one of {listed(matrices, 8)}")

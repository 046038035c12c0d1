"""The .safetensors files of model weights and embeddings, by safetensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from eigenlens.io.damage import reading
from eigenlens.io.extras import import_extra
from eigenlens.io.keyed.base import KeyedArray, Shapes


class Tensor(KeyedArray):
    format = "a .safetensors file of numbers that NumPy can hold"
    damage = (*KeyedArray.damage, AttributeError)  # Which is how it fails on 8-bit floats.

    def shapes(self) -> Shapes:
        with self._open() as file:
            return {key: tuple(file.get_slice(key).get_shape()) for key in file.keys()}  # noqa: SIM118

    @contextmanager
    def array(self, key: str) -> Iterator[Any]:
        with self._open() as file:
            yield file.get_slice(key)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        library = import_extra("safetensors", "safetensors", self.title)
        import_extra("ml_dtypes", "safetensors", self.title)  # It teaches NumPy bfloat16.
        with (
            reading(self.title, self.format, library.SafetensorError),
            library.safe_open(self._file, "numpy") as file,
        ):
            yield file

"""What every saved result is: one NumPy .npz file without pickles, with a format and a version."""

import os
import sys
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.errors import EigenlensError, InputError
from eigenlens.io.atomic import Inputs, write_atomically
from eigenlens.io.damage import reading

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ValueError,
    EOFError,
    KeyError,
    MemoryError,
    RuntimeError,
    # NumPy parses an entry's header as Python, and lets these through.
    tokenize.TokenError,
    SyntaxError,
    TypeError,
    OverflowError,
)


class Archive:
    """An open file whose entries are checked as they are read."""

    def __init__(self, entries: Any, title: str) -> None:
        self._entries, self.title = entries, title
        self.format = str(entries["format"]) if "format" in entries else None

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def shape(self, name: str) -> tuple[int, ...]:
        return np.shape(self._entries[name])

    def entry(self, name: str, kinds: str, shape: tuple[int, ...] = ()) -> Any:
        """A finite array with one of these kinds of dtype, or a Python scalar without a shape."""
        value = np.asarray(self._entries[name])
        is_extended = value.dtype.char in "gG" and np.finfo(value.dtype).bits > 64
        if value.dtype.kind not in kinds or is_extended or value.shape != shape:
            raise ValueError(f"{name} has the wrong type or shape")
        if value.dtype.kind in "fc" and not np.isfinite(value).all():
            raise ValueError(f"{name} is not finite")
        if value.dtype.kind == "U":
            codes = np.frombuffer(value.tobytes(), f"{value.dtype.byteorder}u4")
            if codes.max(initial=0) > sys.maxunicode:
                raise ValueError(f"{name} is not text")
        return value if shape else value.item()

    def version(self, newest: int) -> int:
        if (version := self.entry("version", "i")) > newest:
            raise InputError(
                f"{self.title} has format version {version} and this eigenlens reads up to "
                f"{newest}; upgrade eigenlens"
            )
        return version


def not_ours(title: str) -> InputError:
    return InputError(f"{title} is not an eigenlens model; give a file that save wrote")


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Whether a file is a saved result, even a truncated one, and no sparse matrix or workbook."""
    if not os.path.isfile(path):
        return False
    with reading(os.fspath(path), "a file"), open(path, "rb") as handle:
        head = handle.read(40)
        if not head.startswith(b"PK"):
            return False
        try:
            with zipfile.ZipFile(handle) as whole:
                return {"format.npy", "version.npy"} <= set(whole.namelist())
        except _DAMAGE:  # The list of entries is at the end, but the first one names itself.
            return head.endswith(b"format.npy")


def write_archive(
    path: str | os.PathLike[str],
    format: str,
    version: int,
    entries: Mapping[str, Any],
    *,
    spare: Inputs,
) -> None:
    with write_atomically(path, spare=spare) as handle:
        np.savez(handle, format=format, version=version, **entries)


@contextmanager
def open_archive(path: str | os.PathLike[str]) -> Iterator[Archive]:
    """A ValueError or KeyError raised inside is reported as damage to the file."""
    title = os.fspath(path)
    try:
        with open(path, "rb") as handle:
            if handle.read(2) != b"PK":
                raise not_ours(title)
            handle.seek(0)
            with np.load(handle, allow_pickle=False) as entries:
                size = sum(member.file_size for member in entries.zip.infolist())
                memory.require(size, f"the model in {title}", "load it on a larger machine")
                yield Archive(entries, title)
    except EigenlensError:
        raise
    except OSError as error:
        raise InputError(
            f"cannot read {title}: {error.strerror or error}; check the path"
        ) from None
    except _DAMAGE as error:
        raise InputError(
            f"{title} is truncated or damaged ({error}); save or copy it again"
        ) from None

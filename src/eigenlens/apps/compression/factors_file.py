"""The saved factors: one NumPy .npz file without pickles. The manual describes it."""

import io
import math
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.apps.compression.factors import Factors
from eigenlens.apps.compression.pictures import PictureForm
from eigenlens.apps.compression.table_form import TableForm
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.io.archive import Archive, write_archive
from eigenlens.io.images import require_size

FORMAT = "eigenlens-factors"
VERSION = 1

_ACCURACY_ENTRIES = {"solver": "U", "passes": "i", "solver_error": "f"}


def _packed(content: bytes) -> np.ndarray:
    return np.frombuffer(content, np.uint8)


def _unpacked(archive: Archive, name: str) -> bytes:
    return archive.entry(name, "u", (math.prod(archive.shape(name)),)).tobytes()


def _entries(factors: Factors) -> dict[str, Any]:
    names = ("U", "s", "Vh", "energy", "error", "original_bytes")
    entries, form = {name: getattr(factors, name) for name in names}, factors.form
    entries |= zip(_ACCURACY_ENTRIES, vars(factors.accuracy).values(), strict=True)
    if isinstance(form, TableForm):
        if form.columns is not None:
            entries["columns"] = np.array(form.columns, str)
        if form.labels is not None:
            form.labels.write_parquet(buffer := io.BytesIO(), statistics=False)
            entries["labels"] = _packed(buffer.getvalue())
        return entries
    entries |= {name: entries[name].astype(form.stored_dtype) for name in ("U", "Vh")}
    entries |= {"channels": form.channels, "pixel_type": form.dtype.name}
    # Unlike the PSNR, this is finite for a perfect copy.
    entries["noise"] = -1.0 if factors.psnr is None else 10 ** (-factors.psnr / 20)
    if form.alpha is not None:
        entries["alpha"] = _packed(zlib.compress(form.alpha.tobytes()))
    if form.profile:
        entries["profile"] = _packed(form.profile)
    return entries


class _Tally(io.RawIOBase):
    """A file that keeps nothing but its position, which ends as its length."""

    position = 0

    def write(self, content: Any) -> int:
        self.position += len(content)
        return len(content)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (self.position if whence == os.SEEK_CUR else 0)
        return self.position


def size(factors: Factors) -> int:
    tally: Any = _Tally()
    np.savez(tally, format=FORMAT, version=VERSION, **_entries(factors))
    return tally.position


def write(factors: Factors, path: str | os.PathLike[str]) -> None:
    write_archive(path, FORMAT, VERSION, _entries(factors), spare=factors.paths)


def _table_form(archive: Archive, rows: int, width: int) -> TableForm:
    names = archive.entry("columns", "U", (width,)).tolist() if "columns" in archive else []
    if len(set(names)) < len(names):
        raise ValueError("its columns repeat")
    if "labels" not in archive:
        return TableForm(tuple(names) or None)
    import polars as pl

    try:
        labels = pl.read_parquet(_unpacked(archive, "labels"))
    except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
        raise ValueError("its labels cannot be read") from None
    if labels.height != rows:
        raise ValueError("its labels do not match its rows")
    return TableForm(tuple(names) or None, labels)


def _picture_form(archive: Archive, height: int, cells: int) -> PictureForm:
    channels, name = archive.entry("channels", "i"), archive.entry("pixel_type", "U")
    is_real = name in np.sctypeDict and np.dtype(name).kind in "iuf"
    if not (is_real and 1 <= channels <= 4 and cells % channels == 0):
        raise ValueError("its pixels are impossible")
    width, alpha = cells // channels, None
    require_size(height, width, archive.title)
    if "alpha" in archive:
        levels = zlib.decompressobj().decompress(_unpacked(archive, "alpha"), height * width)
        alpha = _packed(levels).reshape(height, width)
    profile = _unpacked(archive, "profile") if "profile" in archive else b""
    return PictureForm(channels, np.dtype(name), alpha, profile)


def read[Kind: Factors](archive: Archive, kind: type[Kind]) -> Kind:
    archive.version(VERSION)
    (rows, count), (_, width) = archive.shape("U"), archive.shape("Vh")
    if not 0 < count <= min(rows, width):
        raise ValueError("its sizes are impossible")
    is_picture = "channels" in archive
    kinds = "f" if is_picture else "fc"
    U, Vh = archive.entry("U", kinds, (rows, count)), archive.entry("Vh", kinds, (count, width))
    s, energy = (archive.entry(name, "f", (count,)) for name in ("s", "energy"))
    accuracy = Accuracy(*(archive.entry(*entry) for entry in _ACCURACY_ENTRIES.items()))
    error, size = archive.entry("error", "f"), archive.entry("original_bytes", "i")
    shares = np.concatenate([energy, [error, abs(U).max(), abs(Vh).max()]])
    is_wide = max(U.real.itemsize, s.itemsize, Vh.real.itemsize, energy.itemsize) > 8
    if is_wide or shares.min() < 0 or shares.max() > 2 or s.min() < 0:
        raise ValueError("its numbers are impossible")
    form = _picture_form(archive, rows, width) if is_picture else _table_form(archive, rows, width)
    if isinstance(form, PictureForm) and form.dtype.itemsize == 1 and s.max() > 1e12:
        raise ValueError("its pixels are impossible")
    psnr = None
    if is_picture and (noise := archive.entry("noise", "f")) >= 0:
        psnr = -20 * math.log10(noise) if noise else math.inf
    U, Vh = (each.astype(np.promote_types(each.dtype, "f4"), copy=False) for each in (U, Vh))
    paths = (Path(archive.title).absolute(),)
    return kind(U, s, Vh, energy, accuracy, error, size, form, psnr, paths=paths)

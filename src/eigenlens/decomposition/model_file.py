"""The saved model: one NumPy .npz file without pickles. docs/model-format.md describes it."""

import os
import zipfile
import zlib
from typing import Any

import numpy as np

from eigenlens.blocks.kinds import to_host
from eigenlens.decomposition.model import PCAModel, Recommendation
from eigenlens.errors import EigenlensError, InputError
from eigenlens.files.atomic import write_atomically
from eigenlens.machine import memory
from eigenlens.solvers.accuracy import Accuracy

FORMAT = "eigenlens-pca"
VERSION = 1

_WHITENINGS: dict[str, bool | str] = {"none": False, "pca": True, "zca": "zca"}
# Each entry's kinds of dtype and its axes: k components and d columns.
_ENTRIES = {
    "components": ("fc", "kd"),
    "singular_values": ("f", "k"),
    "variance_ratios": ("f", "k"),
    "is_null": ("b", "k"),
    "mean": ("fc", "d"),
    "mean_remainder": ("fc", "d"),
    "column_std": ("f", "d"),
    "scaled": ("b", ""),
    "n_rows": ("i", ""),
    "n_missing": ("i", ""),
    "divisor": ("f", ""),
}
_ACCURACY_ENTRIES = {"solver": "U", "passes": "i", "error": "f"}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ValueError,
    EOFError,
    KeyError,
    MemoryError,
    RuntimeError,
)


def write_model(model: PCAModel, path: str | os.PathLike[str]) -> None:
    entries: dict[str, Any] = {name: getattr(model, name) for name in _ENTRIES}
    entries |= {name: getattr(model.accuracy, name) for name in _ACCURACY_ENTRIES}
    entries |= {
        "components": to_host(model.components),
        "scale": np.ones(len(model.mean)) if model.scale is None else model.scale,
        "whiten": next(name for name, value in _WHITENINGS.items() if value == model.whiten),
        "columns": np.array(model.columns or (), dtype=str),
    }
    if (advice := model.recommendation) is not None:
        entries |= {"recommended_k": advice.k, "recommendation_reason": advice.reason}
    with write_atomically(path) as handle:
        np.savez(handle, format=FORMAT, version=VERSION, **entries)


def _entry(archive: Any, name: str, kinds: str, shape: tuple[int, ...] = ()) -> Any:
    value = np.asarray(archive[name])
    if value.dtype.kind not in kinds or value.shape != shape:
        raise ValueError(f"{name} has the wrong type or shape")
    if value.dtype.kind in "fc" and not np.isfinite(value).all():
        raise ValueError(f"{name} is not finite")
    return value if shape else value.item()


def _read(archive: Any, title: str) -> PCAModel:
    if "format" not in archive or str(archive["format"]) != FORMAT:
        raise InputError(
            f"{title} is not an eigenlens model; give a file written by save or --save"
        )
    if (version := _entry(archive, "version", "i")) > VERSION:
        raise InputError(
            f"{title} has format version {version} and this eigenlens reads up to {VERSION}; "
            "upgrade eigenlens"
        )
    sizes = {"k": archive["singular_values"].size, "d": archive["mean"].size}
    fields = {
        name: _entry(archive, name, kinds, tuple(sizes[axis] for axis in axes))
        for name, (kinds, axes) in _ENTRIES.items()
    }
    if not (0 < sizes["k"] <= sizes["d"] and fields["divisor"] > 0):
        raise ValueError("its sizes are impossible")
    names = _entry(archive, "columns", "U", (sizes["d"] if archive["columns"].size else 0,))
    if "recommended_k" in archive:
        advice = (
            _entry(archive, "recommended_k", "i"),
            _entry(archive, "recommendation_reason", "U"),
        )
        fields["recommendation"] = Recommendation(*advice)
    return PCAModel(
        **fields,
        whiten=_WHITENINGS[_entry(archive, "whiten", "U")],
        columns=tuple(names.tolist()) or None,
        accuracy=Accuracy(*(_entry(archive, *entry) for entry in _ACCURACY_ENTRIES.items())),
    )


def load(path: str | os.PathLike[str]) -> PCAModel:
    """Read a model that `PCAModel.save` or `eigenlens pca --save` wrote."""
    title = os.fspath(path)
    try:
        with open(path, "rb") as handle:
            if handle.read(2) != b"PK":
                raise InputError(
                    f"{title} is not an eigenlens model; give a file written by save or --save"
                )
            handle.seek(0)
            with np.load(handle, allow_pickle=False) as archive:
                size = sum(member.file_size for member in archive.zip.infolist())
                memory.require(size, f"the model in {title}", "load it on a larger machine")
                return _read(archive, title)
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

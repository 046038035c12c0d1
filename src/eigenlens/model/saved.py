"""The saved model: one NumPy .npz file. docs/methods/model-format.md describes it."""

import json
import os
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.decomposition.preprocessing import STEPS
from eigenlens.decomposition.principal import Recommendation
from eigenlens.decomposition.scaling import NAMED, ScaleRule
from eigenlens.io.archive import Archive, write_archive
from eigenlens.model.record import ModelRecord
from eigenlens.statistics.diagnostics.outliers import Limits
from eigenlens.statistics.missing.bounds import FAR, REACH, Bounds
from eigenlens.statistics.missing.factor_model import Factors
from eigenlens.statistics.missing.imputation import Gaps
from eigenlens.tables.fields import Field
from eigenlens.tables.names import decoded_labels, encoded_labels

FORMAT = "eigenlens-pca"
VERSION = 2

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
    "divisor": ("f", ""),
}
_FILLING_ENTRIES = ("mean", "spread", "loadings", "noise")
_ACCURACY_ENTRIES = {"solver": "U", "passes": "i", "error": "f"}


def model_entries(model: ModelRecord) -> dict[str, Any]:
    entries: dict[str, Any] = {name: getattr(model, name) for name in _ENTRIES}
    entries |= {name: getattr(model.accuracy, name) for name in _ACCURACY_ENTRIES}
    entries |= {
        "components": model.basis,
        "n_missing": model.n_missing,
        "scale": np.ones(len(model.mean)) if model.scale is None else model.scale,
        "whiten": next(name for name, value in _WHITENINGS.items() if value == model.whiten),
        "columns": np.array(model.columns or (), dtype=str),
    }
    if labels := encoded_labels(model.columns):
        entries["column_labels"] = json.dumps(labels)
    if model.field:
        entries["field"] = json.dumps(model.field.described())
    if model.scale_rule:
        entries["scale_rule"] = model.scale_rule.name
    if model.preprocess:
        entries["preprocess"] = np.array(model.preprocess)
    if (advice := model.recommendation) is not None:
        entries |= {"recommended_k": advice.k, "recommendation_reason": advice.reason}
    if (gaps := model.gaps) is not None:
        entries |= {f"filling_{name}": getattr(gaps.factors, name) for name in _FILLING_ENTRIES}
        entries |= {
            "gaps_by_column": gaps.by_column,
            "empty_columns": np.array(gaps.empty_columns, int),
            "n_empty_rows": gaps.n_empty_rows,
            "filling_cross_validated": gaps.cross_validated,
        }
        if not gaps.is_legacy:
            entries["conditional_covariance"] = True
        if (bounds := gaps.factors.bounds) and bounds.follows_shifts:
            entries["filling_bounds"] = np.array(bounds[:3])
        elif bounds:
            entries["filling_nonnegative"] = bounds.reach > 0
    if (limits := model.limits) is not None:
        entries |= limits.entries()
    return entries


def _gaps_from(archive: Archive, width: int, is_complex: bool) -> Gaps:
    parts, rank = (width * (1 + is_complex),), archive.shape("filling_loadings")[:1]
    factors = Factors(
        *(
            archive.entry(f"filling_{name}", "f", rank + parts if name == "loadings" else parts)
            for name in _FILLING_ENTRIES
        )
    )
    if not (factors.noise > 0).all():
        raise ValueError("its imputation has no noise")
    if "filling_bounds" in archive:
        low, high, reach = archive.entry("filling_bounds", "f", (3, *parts))
        factors = replace(factors, bounds=Bounds(low, high, reach))
    elif "filling_nonnegative" in archive:
        reach = REACH * factors.noise_deviations * archive.entry("filling_nonnegative", "b", parts)
        factors = replace(
            factors, bounds=Bounds(np.zeros(parts), np.full(parts, FAR), reach, False)
        )
    empty = archive.entry("empty_columns", "i", archive.shape("empty_columns")[:1]).tolist()
    if not all(0 <= column < width for column in empty):
        raise ValueError("its empty columns are impossible")
    return Gaps(
        archive.entry("gaps_by_column", "i", (width,)),
        tuple(empty),
        archive.entry("n_empty_rows", "i"),
        factors,
        is_legacy="conditional_covariance" not in archive,
        cross_validated=archive.entry("filling_cross_validated", "b"),
    )


def _scale_rule(archive: Archive, width: int) -> ScaleRule:
    name, divisors = archive.entry("scale_rule", "U"), archive.entry("scale", "f", (width,))
    if name not in (*NAMED, "given") or divisors.min() <= 0:
        raise ValueError("its scale is impossible")
    return ScaleRule(name, divisors)


def _steps(archive: Archive) -> tuple[str, ...]:
    steps = archive.entry("preprocess", "U", archive.shape("preprocess")[:1] or (1,)).tolist()
    if not STEPS.keys() >= set(steps):
        raise ValueError("it has an unknown step")
    return tuple(steps)


def _json(archive: Archive, name: str) -> Any:
    return json.loads(archive.entry(name, "U")) if name in archive else None


def model_from[Model: ModelRecord](archive: Archive, kind: type[Model]) -> Model:
    sizes = {"k": archive.shape("singular_values"), "d": archive.shape("mean")}
    fields = {
        name: archive.entry(name, kinds, sum((sizes[axis] for axis in axes), ()))
        for name, (kinds, axes) in _ENTRIES.items()
    }
    count, width = sizes.values()
    if not (len(count) == len(width) == 1 and (0,) < count <= width and fields["divisor"] > 0):
        raise ValueError("its sizes are impossible")
    names = archive.entry("columns", "U", (0,) if archive.shape("columns") == (0,) else width)
    if "field" in archive:
        fields["field"] = Field.from_description(_json(archive, "field"), width[0])
    if "scale_rule" in archive:
        fields["scale_rule"] = _scale_rule(archive, width[0])
    if "preprocess" in archive:
        fields["preprocess"] = _steps(archive)
    if "recommended_k" in archive:
        advice = archive.entry("recommended_k", "i"), archive.entry("recommendation_reason", "U")
        fields["recommendation"] = Recommendation(*advice)
    if "gaps_by_column" in archive:
        fields["gaps"] = _gaps_from(archive, width[0], fields["mean"].dtype.kind == "c")
    else:
        fields["n_imputed_when_read"] = archive.entry("n_missing", "i")
    if "n_trusted" in archive:
        parts, usable = 1 + (fields["mean"].dtype.kind == "c"), sum(fields["singular_values"] > 0)
        fields["limits"] = Limits.from_archive(archive, parts * width[0], int(usable))
    return kind(
        **fields,
        whiten=_WHITENINGS[archive.entry("whiten", "U")],
        columns=decoded_labels(names.tolist(), _json(archive, "column_labels")) or None,
        accuracy=Accuracy(*(archive.entry(*entry) for entry in _ACCURACY_ENTRIES.items())),
    )


def version_of(model: ModelRecord) -> int:
    """The oldest format that holds the model, so that older readers open all that they can."""
    if model.scale_rule or model.preprocess or (model.gaps and not model.gaps.is_legacy):
        return 2
    return model.limits.version if model.limits else 1


def write_model(model: ModelRecord, path: str | os.PathLike[str]) -> None:
    write_archive(path, FORMAT, version_of(model), model_entries(model), spare=model.paths)

"""The saved monitor: a saved model's entries and its limits. The docs' methods page lists them."""

import os

import numpy as np

from eigenlens.apps.monitoring.baseline import Reference
from eigenlens.apps.monitoring.limits import ControlLimit, ControlLimits
from eigenlens.apps.monitoring.scoring import Scorer
from eigenlens.io.archive import Archive, write_archive
from eigenlens.model.result import PCAModel
from eigenlens.model.saved import model_entries, model_from
from eigenlens.statistics.diagnostics.contributions import CombinedIndex, Index, MahalanobisIndex
from eigenlens.statistics.diagnostics.distances import Subspace
from eigenlens.statistics.diagnostics.tails import HotellingTail, Tail

FORMAT = "eigenlens-monitor"
VERSION = 2


def write(
    path: str | os.PathLike[str], scorer: Scorer, reference: Reference, n_left_out: int
) -> None:
    limits, index = scorer.limits, scorer.index
    t2, q, *_ = limits.alone
    entries = model_entries(reference.model) | {
        "t2_limit": t2.value,
        "q_limit": q.value,
        "alpha": limits.alpha,
        "residual_variances": scorer.noise,
        "n_normal": limits.n,
        "n_left_out": n_left_out,
    }
    if limits.memory is None:
        entries |= {"q_rate": q.rate, "q_tail": q.tail[:3]}
    else:
        entries["limits"] = [(*each[:2], *each.tail, *each[3:]) for each in limits.each]
        entries["mewma_factors"] = limits.memory_factors
        entries["reference"] = reference.title or ""
        if isinstance(index, MahalanobisIndex):
            entries |= {"whitening": index.matrix, "whitening_rank": index.rank}
        elif isinstance(index, CombinedIndex):
            entries["residual_weights"] = index.weights
    write_archive(path, FORMAT, VERSION if limits.memory else 1, entries, spare=reference.paths)


def _first_version(archive: Archive, model: PCAModel, n: int) -> tuple[list[ControlLimit], Index]:
    t2, q, alpha, q_rate = (
        archive.entry(n, "f") for n in ("t2_limit", "q_limit", "alpha", "q_rate")
    )
    tail = Tail(*archive.entry("q_tail", "f", (3,)).tolist())
    each = [
        ControlLimit(t2, alpha / 2, HotellingTail(len(model.singular_values)), n),
        ControlLimit(q, q_rate, tail, n),
    ]
    return each, CombinedIndex(Subspace.of(model.imputer), abs(t2 / (q or 1)) ** 0.5)


def _second_version(archive: Archive, model: PCAModel) -> tuple[list[ControlLimit], Index]:
    table, width = archive.entry("limits", "f", (4, 9)).tolist(), model.mean.shape
    each = [ControlLimit(value, rate, Tail(*rest[:4]), *rest[4:]) for value, rate, *rest in table]
    if "whitening" in archive:
        matrix = archive.entry("whitening", "f", width * 2)
        return each, MahalanobisIndex(matrix, archive.entry("whitening_rank", "i"))
    weights = archive.entry("residual_weights", "f", width)
    return each, CombinedIndex(Subspace.of(model.imputer), weights)


def read(archive: Archive) -> tuple[Scorer, Reference, int]:
    """The arguments of a `Monitor`."""
    is_first, model = archive.version(VERSION) == 1, model_from(archive, PCAModel)
    n, alpha = archive.entry("n_normal", "i"), archive.entry("alpha", "f")
    each, index = _first_version(archive, model, n) if is_first else _second_version(archive, model)
    is_valid = all(min(value, n, run) > 0 and 0 < rate < 1 for value, rate, _, n, run, _ in each)
    if not (is_valid and 0 < alpha < 1 and n > len(model.singular_values)) or np.iscomplexobj(
        model.mean
    ):
        raise ValueError("its limits are impossible")
    limits, title = ControlLimits(tuple(each[:3]), alpha, n), None
    if not is_first:
        size = len(model.mean) + len(model.singular_values)
        factors = archive.entry("mewma_factors", "f", (size,))
        limits = limits._replace(memory=each[3], memory_factors=factors)
        title = archive.entry("reference", "U") or None
    noise = archive.entry("residual_variances", "f", model.mean.shape)
    scorer = Scorer(model.imputer, noise, index, limits)
    return scorer, Reference(model, title, ()), archive.entry("n_left_out", "i")

"""What an analysis found, in plain sentences."""

from collections.abc import Iterator, Mapping

import numpy as np

from eigenlens.apps.analysis.association_findings import association_findings
from eigenlens.apps.analysis.cautions import cautions
from eigenlens.apps.analysis.missing_findings import imputation_findings
from eigenlens.apps.analysis.outlier_findings import robust_findings
from eigenlens.apps.analysis.phrases import p_value, subject, treatment
from eigenlens.apps.analysis.study import Study
from eigenlens.decomposition.principal import Recommendation
from eigenlens.statistics.selection.classic import BY_SHARE
from eigenlens.wording import counted, joined, percent, shortened

__all__ = [
    "advice",
    "agreement",
    "cautions",
    "components",
    "facts",
    "findings",
    "relations",
    "robust",
    "ties",
]

_DESCRIBED_COMPONENTS = 4
_NOTABLE = 0.5  # Of a component's largest loading: a quarter of the largest contribution.
_POOR_KMO = 0.5  # Kaiser (1974) calls less "unacceptable".


def facts(study: Study) -> list[str]:
    """The heading of a page."""
    model = study.model
    shape = [counted(model.n_rows, "row"), counted(len(study.variables), "measurement")]
    return [
        *([*shape, treatment(model)] if study.matrix == "data" else [subject(study)]),
        *([f"{counted(model.n_missing, 'missing value')}"] if model.n_missing else []),
        *(["weighted"] if study.data.is_weighted else []),
        *(["robust"] if model.limits else []),
        f"{counted(study.k, 'component')} kept",
    ]


def findings(study: Study) -> list[str]:
    """The most important first."""
    details = [*robust(study), *components(study), *ties(study), *relations(study)]
    details += imputation_findings(study.model)
    kept = f" The analysis keeps {study.k}." * (study.k != study.recommendation.k)
    count = f"{advice(study.recommendation, study.rules)}{kept}"
    if study.recommendation.k == 0:  # The details may then describe noise.
        return [count, _overview(study), *details]
    return [_overview(study), *details, count]


def relations(study: Study) -> list[str]:
    """What groups, supplementary columns and the rotation add."""
    return [*association_findings(study), *_rotation(study)]


def advice(recommended: Recommendation, rules: Mapping[str, int | None]) -> str:
    return f"{recommended.reason} {agreement(recommended.k, rules)}"


def agreement(k: int, rules: Mapping[str, int | None]) -> str:
    """How sure a recommendation of `k` is, by what the other rules keep."""
    counts = {rule: count for rule, count in rules.items() if count is not None}
    share = f" {BY_SHARE} takes {counts.pop(BY_SHARE)}." if BY_SHARE in counts else ""
    listed = ", ".join(f"{rule} {count}" for rule, count in counts.items())
    least, most = min([k, *counts.values()]), max([k, *counts.values()])
    if least < most:
        verdict = f"The number is uncertain, as the rules give from {least} to {most} ({listed})."
    elif len(counts) > 1:
        verdict = f"The number is well supported, as the other rules agree ({listed})."
    else:
        verdict = "The number is uncertain, as too few other rules apply to check it."
    return verdict + share


def ties(study: Study) -> list[str]:
    """A sentence on neighbours whose order and directions are left to chance."""
    # Rotated components depend only on which were kept.
    tied = study.ties[study.ties + 1 == study.k] if study.rotation_method else study.ties
    if not len(tied):
        return []
    first, *others = (f"PC{index + 1} and PC{index + 2}" for index in tied)
    if len(others) > _DESCRIBED_COMPONENTS:
        others[_DESCRIBED_COMPONENTS - 1 :] = [f"{len(tied) - _DESCRIBED_COMPONENTS} later pairs"]
    more = f", nor can {', or '.join(others)}" if others else ""
    return [
        f"{first} cannot be told apart with confidence{more}: their variances are so close that "
        "another sample could mix or swap them."
    ]


def _overview(study: Study) -> str:
    start = "One component holds" if study.k == 1 else f"The first {study.k} components hold"
    return f"{start} {percent(study.kept_share)} of the variance in {subject(study, named=True)}."


def robust(study: Study) -> list[str]:
    data = study.data
    if data.screening is None or study.outliers is None:
        return []
    ids = dict(enumerate(data.ids or ()))
    return robust_findings(data.screening, study.outliers, ids, data.categories)


def _meaning(study: Study, loadings: np.ndarray) -> str:
    """The variables with large positive loadings, and those with large negative ones."""
    sizes = np.abs(loadings)
    order = np.argsort(-np.round(sizes / sizes.max(), 6), kind="stable")
    order = order[sizes[order] >= _NOTABLE * sizes.max()]

    def phrase(indices: np.ndarray) -> str:
        names = [study.variables[index] for index in indices]
        is_region = study.spectral_axis is not None
        return f"the region around {shortened(names[0])}" if is_region else joined(names, 5)

    high, low = order[loadings[order] > 0], order[loadings[order] < 0]
    return f"rises with {phrase(high)}" + (f", and falls with {phrase(low)}" if len(low) else "")


def components(study: Study) -> list[str]:
    found = []
    for index in np.flatnonzero(~study.model.is_null)[:_DESCRIBED_COMPONENTS]:
        share = percent(study.model.variance_ratios[index])
        if study.settings.bootstrap and study.intervals:
            share += ", 95% interval " + " to ".join(map(percent, study.intervals.shares[index]))
        if study.has_variables:
            meaning = _meaning(study, study.loadings[:, index])
        else:
            ends = (
                shortened(study.row_names[row]) for row in study.scores[:, index].argsort()[[0, -1]]
            )
            meaning = "runs from " + " to ".join(
                ends if study.data.ids else (f"row {e}" for e in ends)
            )
        found.append(f"PC{index + 1} ({share}) {meaning}.")
    return found


def _rotation(study: Study) -> Iterator[str]:
    if (rotation := study.rotation) is None:
        return
    for index, share in enumerate(study.kept_share * rotation.shares):
        meaning = _meaning(study, rotation.loadings[:, index])
        yield f"After {rotation.method}, RC{index + 1} ({percent(share)}) {meaning}."
    if (found := study.adequacy) is None:
        return
    statistic, freedom, chance = found.bartlett
    test = f"Bartlett's test of sphericity gives χ² = {statistic:.2f} on {freedom} df"
    yield (
        f"The Kaiser-Meyer-Olkin measure (KMO) is {found.kmo:.3f}"
        + ", too low to expect common factors" * (round(found.kmo, 3) < _POOR_KMO)
        + ("." if study.sample_size is None else f". {test} ({p_value(chance)}).")
    )

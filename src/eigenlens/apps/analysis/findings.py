"""What an analysis found, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from eigenlens.apps.analysis.missing_findings import filling, gap_cautions
from eigenlens.apps.analysis.outlier_findings import robust_findings, steering_cautions
from eigenlens.apps.analysis.spectra import spectral_axis
from eigenlens.apps.analysis.study import Study
from eigenlens.io.text.footer import SUSPICION
from eigenlens.report.wording import counted, gist, joined, percent, shortened, signed
from eigenlens.statistics.dominance import swamping_columns

_DESCRIBED_COMPONENTS, _DESCRIBED_COLUMNS = 4, 4
_NOTABLE = 0.5  # Of a component's largest loading.
_FAIR_CORRELATION = 0.3
_SIGNIFICANCE = 0.05


def findings(study: Study) -> list[str]:
    """The most important first."""
    details = [*robust_findings(study), *_components(study), *relations(study)]
    details += filling(study.model)
    if study.recommendation.k == 0:  # The details then describe noise.
        return [_advice(study), _overview(study), *details]
    return [_overview(study), *details, _advice(study)]


def relations(study: Study) -> list[str]:
    """What groups, supplementary columns and the rotation add."""
    return [*_categories(study), *_numbers(study), *_rotation(study)]


def cautions(study: Study) -> list[str]:
    """What could mislead a reader of the findings."""
    columns, share = swamping_columns(study.column_deviations)
    doubts = [f"In the file, {note}." for note in study.data.notes if note.endswith(SUSPICION)]
    doubts += gap_cautions(study.model, study.variables)
    if not columns:
        return doubts + data_cautions(study)
    return [
        *doubts,
        f"{joined([study.variables[index] for index in columns])} alone "
        f"{'holds' if len(columns) == 1 else 'hold'} {percent(share)} of the variance. "
        "If the columns' units differ, analyse them with scaling.",
        *data_cautions(study),
    ]


def data_cautions(study: Study) -> list[str]:
    """What is odd about the rows, the columns and the labels."""
    model, names, found = study.model, study.variables, steering_cautions(study)
    still, empty = (
        np.flatnonzero(model.column_std == 0),
        model.gaps.empty_columns if model.gaps else (),
    )
    if constant := [names[index] for index in still if index not in empty]:
        verb = "is constant and plays" if len(constant) == 1 else "are constant and play"
        found.append(f"{joined(constant)} {verb} no part.")
    rank = study.rank
    if rank < min(len(study.spectrum.is_null), len(names) - len(still)):
        found.append(
            f"The data has only {counted(rank, 'dimension')}: some columns are exact combinations "
            "of others, or rows repeat. Later components are rounding noise and score 0."
        )
    group = study.data.group
    if group is not None and (unlabelled := int(np.sum(group.codes < 0))):
        found.append(f"No {shortened(group.name)} is given for {counted(unlabelled, 'row')}.")
    if group is not None and (alike := _spelled_alike(group.levels)):
        found.append(
            f"{shortened(group.name)} has {joined(alike)} as separate groups. "
            "If they are one, spell them alike."
        )
    if repeats := len(study.data.ids or ()) - len(set(study.data.ids or ())):
        found.append(
            f"An earlier row's id is repeated in {counted(repeats, 'row')}; all were kept."
        )
    return found


def _spelled_alike(levels: tuple[str, ...]) -> list[str]:
    """The first labels that differ only in how they were typed."""
    spellings: dict[str, list[str]] = {}
    for level in levels:
        spellings.setdefault(gist(level), []).append(f"“{level}”")
    return next((alike for alike in spellings.values() if len(alike) > 1), [])


def _overview(study: Study) -> str:
    limits = study.model.limits
    rows = (
        counted(limits.n_trusted, "trusted row")
        if limits
        else counted(study.model.n_present, "row")
    )
    subject = "One component holds" if study.k == 1 else f"The first {study.k} components hold"
    return (
        f"{subject} {percent(study.kept_share)} of the variance in "
        f"{counted(len(study.variables), 'measurement')} on {rows}."
    )


def _advice(study: Study) -> str:
    advice = study.recommendation
    return advice.reason + ("" if study.k == advice.k else f" The analysis keeps {study.k}.")


def _notable(study: Study, loadings: np.ndarray) -> tuple[str, str]:
    """The variables with large positive loadings, and those with large negative ones."""
    sizes = np.abs(loadings)
    order = np.argsort(-np.round(sizes / sizes.max(), 6), kind="stable")
    order = order[sizes[order] >= _NOTABLE * sizes.max()]
    is_spectrum = spectral_axis(study) is not None

    def phrase(indices: np.ndarray) -> str:
        names = [study.variables[index] for index in indices]
        if not names:
            return ""
        return f"the region around {shortened(names[0])}" if is_spectrum else joined(names, 3)

    return phrase(order[loadings[order] > 0]), phrase(order[loadings[order] < 0])


def _meaning(study: Study, loadings: np.ndarray) -> str:
    high, low = _notable(study, loadings)
    return f"rises with {high}, and falls with {low}" if low else f"rises with {high}"


def _components(study: Study) -> Iterator[str]:
    for index in np.flatnonzero(~study.model.is_null)[:_DESCRIBED_COMPONENTS]:
        share = percent(study.model.variance_ratios[index])
        yield f"PC{index + 1} ({share}) {_meaning(study, study.loadings[:, index])}."


def _categories(study: Study) -> Iterator[str]:
    from scipy.special import betainc

    for fit in study.category_fits[:_DESCRIBED_COLUMNS]:
        column, best = fit.column, int(fit.eta2.argmax())
        used = column.codes[(column.codes >= 0) & (study.weights > 0)]
        rows, levels, name = len(used), len(np.unique(used)), shortened(column.name)
        if not 1 < levels < rows:
            continue
        # One-way analysis of variance. The best of k components was picked, so it has k chances.
        chance = betainc((rows - levels) / 2, (levels - 1) / 2, max(1 - fit.eta2[best], 0))
        if chance * study.k > _SIGNIFICANCE:
            yield f"Differences by {name} are no more than chance would give on these components."
            continue
        low, high = (shortened(column.levels[i]) for i in fit.scores[:, best].argsort()[[0, -1]])
        yield (
            f"Differences by {name} make up {percent(fit.eta2[best])} of the variance along "
            f"PC{best + 1}, where {low} lies lowest and {high} highest."
        )


def _numbers(study: Study) -> Iterator[str]:
    names, correlations = list(study.data.numbers), study.supplementary_correlations
    for index in np.argsort(-np.abs(correlations).max(axis=1), kind="stable")[:_DESCRIBED_COLUMNS]:
        best = int(np.abs(correlations[index]).argmax())
        name, value = f"{shortened(names[index])} (supplementary)", correlations[index, best]
        if abs(value) < _FAIR_CORRELATION:
            yield f"{name} has little to do with these components (|r| at most {abs(value):.2f})."
        else:
            how = "rises" if value > 0 else "falls"
            yield f"{name} {how} with PC{best + 1} (r = {signed(value)})."


def _rotation(study: Study) -> Iterator[str]:
    if study.rotation is not None:
        for index, loadings in enumerate(study.rotation.loadings.T[:_DESCRIBED_COMPONENTS], 1):
            yield f"After {study.rotation.method}, RC{index} {_meaning(study, loadings)}."

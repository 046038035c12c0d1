"""What is said of groups and supplementary columns, the strongest effect first."""

from eigenlens.apps.analysis.phrases import p_value
from eigenlens.apps.analysis.study import Study
from eigenlens.statistics.associations import Association
from eigenlens.wording import counted, joined, percent, shortened, signed

_DESCRIBED_COLUMNS, _FURTHER_COMPONENTS = 8, 2
_LARGE = 0.14  # The share of the variance that Cohen (1988) calls a large effect.


def association_findings(study: Study) -> list[str]:
    clear = [each for each in study.associations if len(each.significant)]
    found = [_effect(study, each) for each in clear[:_DESCRIBED_COLUMNS]]
    if rest := [each.name for each in clear[_DESCRIBED_COLUMNS:]]:
        found.append(f"There are weaker links with {joined(rest)}.")
    found += _beyond(study.recommendation.k, clear)
    count = len(study.associations[0].shares) if study.associations else 0
    where = "PC1" if count == 1 else f"PC1 {'and' if count == 2 else 'to'} PC{count}"
    for start, is_group in (("Differences by", True), ("Correlations with", False)):
        names = [
            each.name
            for each in study.associations
            if bool(each.levels) == is_group and not len(each.significant)
        ]
        if names:
            found.append(
                f"{start} {joined(names, _DESCRIBED_COLUMNS)} are no more than chance could give "
                f"on {where}, allowing for the number of tests."
            )
    return found


def _beyond(recommended: int, associations: list[Association]) -> list[str]:
    """The rules see only the measurements, and so can miss a component that parts two groups."""
    links = {
        index: each.name
        for each in reversed(associations)
        for index in each.significant.tolist()
        if index >= recommended and each.strength[index] >= _LARGE
    }
    if not links:
        return []
    which, columns = [f"PC{index + 1}" for index in sorted(links)], [*dict.fromkeys(links.values())]
    return [
        f"More than the recommended {counted(recommended, 'component')} may matter, given how "
        f"{joined(which)} {'goes' if len(which) == 1 else 'go'} with {joined(columns)}."
    ]


def _effect(study: Study, found: Association) -> str:
    best, *others = found.significant[: 1 + _FURTHER_COMPONENTS].tolist()
    name, effects = shortened(found.name), found.effects[:, best]
    where, chance = f"PC{best + 1}", f"adjusted {p_value(found.p_values[best])}"
    if not found.levels:
        how = "rises" if effects[0] > 0 else "falls"
        sentence = f"{name} (supplementary) {how} with {where} (r = {signed(effects[0])}, {chance})"
        more = [f"PC{each + 1} (r = {signed(found.effects[0, each])})" for each in others]
        sentence += f", and also goes with {joined(more)}" if more else ""
    else:
        low, high = (shortened(found.levels[i]) for i in effects.argsort()[[0, -1]])
        sentence = (
            f"Differences by {name} make up {percent(found.shares[best])} of the variance along "
            f"{where} ({chance}), where {low} lies lowest and {high} highest"
        )
        more = [f"{percent(found.shares[each])} along PC{each + 1}" for each in others]
        sentence += f"; also {joined(more)}" if more else ""
    if best < study.k:
        return f"{sentence}."
    share = percent(study.spectrum.variance_ratios[best])
    return f"{sentence}. {where} holds {share} of all the variance, and was not kept."

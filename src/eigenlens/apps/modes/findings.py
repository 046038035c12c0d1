"""What the modes show, in sentences."""

from typing import Any

import numpy as np

from eigenlens.apps.modes.fit import ModeFit
from eigenlens.apps.modes.folding import WEEKDAYS, Folds, clock, folds
from eigenlens.apps.modes.weighting import weighted
from eigenlens.errors import Message, Parameter
from eigenlens.report.units import swamping_cautions
from eigenlens.statistics.dominance import swamping_columns
from eigenlens.wording import counted, joined, percent, shortened, signed

_DESCRIBED = 3
_CLEAR = 0.1  # The share of a profile's variance that makes a rhythm worth a mention.
_LEADING = 0.2  # Three places that hold nine tenths of the energy give one of them more.
_THIN = 0.25  # Of the times: a place with fewer readings is mostly guessed.


def amount(value: float) -> str:
    return signed(value, ",.0f" if 1000 <= abs(value) < 1e12 else ".3g")


def facts(fit: ModeFit) -> list[str]:
    times, places = fit.filled.shape
    step, zone = fit.grid.timeline.step, fit.grid.timeline.zone
    return [
        counted(times, "time") + (f", {step} apart" if step else ""),
        *([f"on the clock of {zone}"] if zone else []),
        counted(places, "place"),
        "not centred" if fit.mean is None else "centred",
        *["scaled"] * fit.is_scaled,
        *["weighted by area"] * fit.by_area,
        *["varimax"] * fit.is_rotated,
        *([] if fit.incidents is None else ["robust"]),
        f"{counted(fit.k, 'mode')} kept",
    ]


def findings(fit: ModeFit) -> list[str]:
    folded = folds(fit)
    described = [mode for mode in range(min(fit.k, _DESCRIBED)) if fit.energy[mode] > 1e-20]
    return [
        _headline(fit),
        *(_about_mode(fit, mode, folded) for mode in described),
        *_about_missing_values(fit),
        *_about_incidents(fit),
    ]


def cautions(fit: ModeFit) -> list[str]:
    said = _about_units(fit)
    if fit.recommended == 0:
        said.append("No mode stands out from noise, so the first means little.")
    if close := [str(mode + 1) for mode in np.flatnonzero(fit.close)]:
        subject = f"Modes {joined(close, 8)} are" if close[1:] else f"Mode {close[0]} is"
        ending = ": read such modes together, since other data could mix them differently."
        if fit.close_to_next[-1]:
            ending = f"; for mode {fit.k}, that is the first one left out."
        said.append(f"{subject} too close in strength to a neighbour to tell apart{ending}")
    shares = 1 - fit.grid.missing_shares()
    if thin := [fit.grid.places.labels[place] for place in np.flatnonzero(shares < _THIN)]:
        said.append(
            f"{joined(thin)} {'has' if len(thin) == 1 else 'have'} readings at under a quarter of "
            "the times, so most values there are estimates."
        )
    return said


def _about_units(fit: ModeFit) -> list[str]:
    """Whether a few places swamp the rest, by their variance or by their level."""
    # None can unless it leads a mode, which spares a large field this pass.
    if fit.is_scaled or np.abs(fit.place_profiles).max() ** 2 < _LEADING:
        return []
    cells, labels = weighted(fit.regular, fit.mean, fit.scale), fit.grid.places.labels
    cells = cells / (fit.strengths[0] or 1)  # Their squares cannot overflow.
    spread, level = np.asarray(cells.std(axis=0)), np.asarray(cells.mean(axis=0))
    if said := swamping_cautions(spread, labels, "places"):
        return list(said)
    places, share = swamping_columns(np.hypot(spread, level))
    if not places or fit.mean is not None:
        return []
    held = f"{joined([labels[place] for place in places])} alone hold{'s' * (len(places) == 1)}"
    remedy = Parameter("center", True), " and ", Parameter("scale", True), "."
    return [Message(f"{held} {percent(share)} of the energy. If units differ, use ", *remedy)]


def _headline(fit: ModeFit) -> str:
    if not fit.energy.any():
        return "The readings never change, so there are no modes to find."
    whole = "the energy" if fit.mean is None else "the variance"
    held = (
        f"{counted(fit.k, 'mode')} hold{'s' * (fit.k == 1)} {percent(fit.energy.sum())} of {whole}"
    )
    return f"{held}." if fit.k == 1 else f"{held}, and the first alone {percent(fit.energy[0])}."


def _about_mode(fit: ModeFit, mode: int, folded: Folds | None) -> str:
    profile, labels = fit.place_profiles[:, mode], fit.grid.places.labels
    order = np.argsort(-profile, kind="stable")
    top = [labels[place] for place in order[:2] if profile[place] > 0.5 * profile.max()]
    bottom = [labels[place] for place in order[::-1][:2] if profile[place] < 0.5 * profile.min()]
    if np.sum(profile[profile < 0] ** 2) > 0.05:
        where = f"sets {joined(top)} against {joined(bottom)}"
    elif profile.max() ** 2 > 0.7:
        where = f"is mostly {joined(top[:1])}"
    else:
        where = f"moves {'all ' * bool(profile.min() > 0)}places together, {joined(top)} the most"
    return f"Mode {mode + 1} ({percent(fit.energy[mode])}) {where}. {_when(fit, mode, folded)}"


def _when(fit: ModeFit, mode: int, folded: Folds | None) -> str:
    peaks = []
    if folded and folded.by_day and folded.regularity(mode, folded.slot) > _CLEAR:
        means = folded.means(mode, folded.slot, len(folded.hours))
        peaks.append(f"peaks at about {clock(folded.hours[np.nanargmax(means)])}")
    if folded and folded.by_week and folded.regularity(mode, folded.weekday) > _CLEAR / 2:
        peaks.append(_over_the_week(folded.means(mode, folded.weekday, len(WEEKDAYS))))
    if folded is None or not peaks:
        (peak,) = fit.when([int(fit.time_profiles[:, mode].argmax())])
        return f"It is highest at {shortened(peak)}."
    weeks = folded.by_week * len(folded.slot) / len(np.unique(folded.slot_of_week))
    groups, cycle = (folded.slot_of_week, "week") if weeks > 1.5 else (folded.slot, "day")
    share = folded.regularity(mode, groups)
    repeats = f"; {min(share, 0.99):.0%} of its variation repeats each {cycle}" * (share > _CLEAR)
    return f"It {', and '.join(peaks)}{repeats}."


def _over_the_week(means: np.ndarray) -> str:
    workdays, weekend = means[:5], means[5:]
    if (step := weekend.mean() - workdays.mean()) > np.ptp(workdays) + np.ptp(weekend):
        return "is higher at weekends"
    if -step > np.ptp(workdays) + np.ptp(weekend):
        return "is lower at weekends"
    high, low = WEEKDAYS[np.nanargmax(means)], WEEKDAYS[np.nanargmin(means)]
    return f"is highest on {high}s and lowest on {low}s"


def _about_missing_values(fit: ModeFit) -> list[str]:
    if not fit.n_missing:
        return []
    empty = np.count_nonzero(fit.grid.empty_times)
    among = f", among them {counted(int(empty), 'time')} with no reading anywhere" if empty else ""
    share = percent(fit.n_missing / fit.filled.size)
    return [f"Imputed {counted(fit.n_missing, 'missing value')} ({share} of the cells){among}."]


def _about_incidents(fit: ModeFit) -> list[str]:
    if fit.incidents is None:
        return []
    if not len(fit.incidents.place):
        return ["No incident stands out from the regular pattern."]
    first, count = incident_records(fit, 1)[0], len(fit.incidents.place)
    return [
        f"Set {counted(count, 'incident')} apart from the regular pattern. The strongest is at "
        f"{shortened(first['place'])} at {shortened(first['time'])}: {amount(first['value'])} "
        f"where {amount(first['expected'])} was expected."
    ]


def incident_records(fit: ModeFit, most: int | None = None) -> list[dict[str, Any]]:
    """The strongest incidents, with times and places as text."""
    if (found := fit.incidents) is None:
        return []
    kept = slice(most)
    columns = {
        "time": fit.when(found.peak[kept]),
        "place": [fit.grid.places.labels[place] for place in found.place[kept]],
        "start": fit.when(found.start[kept]),
        "end": fit.when(found.end[kept]),
        **{name: numbers[kept].tolist() for name, numbers in found.numbers.items()},
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def methods(fit: ModeFit) -> list[str]:
    """How the result was found, for a reader who must judge or repeat it."""
    steps = [
        *["subtracting each place's mean"] * (fit.mean is not None),
        *["dividing each place by the standard deviation of its readings"] * fit.is_scaled,
        *["weighting each place by the root of the cosine of its latitude"] * fit.by_area,
    ]
    prepared = f"after {' and '.join(steps)}" if steps else "neither centred nor scaled"
    chosen = " Their number is that of the modes that stand out from noise." * bool(fit.recommended)
    said = [
        "The modes (empirical orthogonal functions, or proper orthogonal decomposition) are the "
        f"singular value decomposition of the table of times by places, {prepared}. Each is a "
        f"strength times a time profile times a place profile, both of unit length.{chosen}"
    ]
    if fit.is_rotated:
        said.append("They were then rotated by varimax, with Kaiser's normalisation.")
    if fit.imputation_rank is not None:
        said.append(
            f"Missing values were imputed by a factor model of rank {fit.imputation_rank} across "
            "the places and, where the data shows any, by seasonal means and autoregressive "
            "models of each factor and each place."
        )
    if fit.incidents is not None:
        said.append(
            "An incident is a run of readings at one place that lie far from what the other places "
            "and the seasonal means give, judged by the size and the skew of its noise. The modes "
            "were fitted with those readings treated as missing."
        )
    if fit.grid.closed is not None:
        said.append("Where a place is closed, the modes have estimates; the filled table has none.")
    return said

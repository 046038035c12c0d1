"""New readings, projected on the place profiles of a fit."""

import numpy as np

from eigenlens.apps.modes.fit import ModeFit
from eigenlens.apps.modes.grid import Grid
from eigenlens.apps.modes.weighting import weighted
from eigenlens.errors import InputError, listed


def projected(fit: ModeFit, new: Grid) -> np.ndarray:
    """Times x modes, by least squares on the readings that each time has: gappy POD."""
    ours = _positions(fit.grid, new)
    if not (is_used := ours >= 0).any():
        raise InputError(f"{new.title} has no reading at any place that the modes have")
    ours, values = ours[is_used], new.values if is_used.all() else new.values[:, is_used]
    mean, units = (None if each is None else each[ours] for each in (fit.mean, fit.scale))
    analysed, patterns = weighted(values, mean, units), fit.place_profiles[ours]
    scores = np.asarray(analysed @ np.linalg.pinv(patterns).T)
    for row in np.flatnonzero(np.isnan(scores[:, 0])):
        if (seen := ~np.isnan(analysed[row])).any():
            scores[row] = np.linalg.lstsq(patterns[seen], analysed[row, seen])[0]
    return scores / np.where(fit.strengths > 0, fit.strengths, np.inf)


def _positions(old: Grid, new: Grid) -> np.ndarray:
    """Where each place that has new readings is among the fitted ones, or -1 if it was empty."""
    known, given = old.all_places.labels, new.all_places.labels
    if old.is_labelled and new.is_labelled:
        if unknown := sorted(set(given) - set(known)):
            raise InputError(
                f"{new.title} has places that the modes lack: {listed(unknown)}; "
                "give it the places or the grid of the fit"
            )
        if absent := sorted(set(old.places.labels) - set(given)):
            raise InputError(
                f"{new.title} lacks places that the modes have: {listed(absent)}; "
                "add them, with missing values if they have no readings"
            )
        labels = new.places.labels
    else:
        shapes = [[*grid.field.sizes.values()] for grid in (new, old) if grid.field]
        if len(given) != len(known) or (len(shapes) == 2 and shapes[0] != shapes[1]):
            theirs, ours = shapes if len(shapes) == 2 else ([len(given)], [len(known)])
            raise InputError(
                f"{new.title} has {' x '.join(map(str, theirs))} places and the modes have "
                f"{' x '.join(map(str, ours))}; without labels on both sides they go by position"
            )
        labels = tuple(map(dict(zip(given, known, strict=True)).__getitem__, new.places.labels))
    position = {label: index for index, label in enumerate(old.places.labels)}
    return np.array([position.get(label, -1) for label in labels])

"""Telling spectra, whose columns are points along an axis, from ordinary variables."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_FEWEST_POINTS = 25  # Among fewer, neighbours can be alike by chance or by topic.
_NUMBER = re.compile(r"(\D*?)([0-9]+(?:[.,][0-9]+)?)(\D*(?:-1)?)")
_ITEM = re.compile(r"(q|question|item|frage)[\W_]?\d", re.IGNORECASE)  # Of a questionnaire.
# The lag-one autocorrelation of a spectrum's loadings is above this. It is about 0 for columns in
# no particular order.
_SMOOTH = 0.8
_NUMBERED = 0.9  # Of the names, since a spectrum may have a few reference values beside it.


class Axis(NamedTuple):
    """Where each column lies, and what the positions are."""

    positions: np.ndarray
    label: str


def find_axis(values: np.ndarray, names: Sequence[str] | None) -> Axis | None:
    """The columns' positions, if their loadings or spreads make a smooth curve."""
    if len(values) < _FEWEST_POINTS or not values.any() or (names and _ITEM.match(names[-1])):
        return None
    centred = values / np.abs(values).max()
    centred -= centred.mean()
    alike, whole = np.vdot(centred[1:], centred[:-1]).real, np.vdot(centred, centred).real
    # Names that give positions are evidence too, so a rougher curve will do.
    if alike <= _SMOOTH / 2 * whole:
        return None
    named = _named_axis(names) if names else None
    if named is None and alike > _SMOOTH * whole and (not names or _are_numbered(names)):
        return Axis(np.arange(1.0, len(values) + 1), "Column number")
    return named


def _are_numbered(names: Sequence[str]) -> bool:
    """As V1, V2, ... are. Items named by topic are alike in runs too, but make no curve."""
    forms = Counter(re.sub(r"[0-9]+(?:[.,][0-9]+)?", "#", name) for name in names)
    return max(forms.values()) >= _NUMBERED * len(names)


def _named_axis(names: Sequence[str]) -> Axis | None:
    """From names such as 1100, 1102, ... or "nm1100" or "1100 nm", if they run one way."""
    matches = [match for name in names if (match := _NUMBER.fullmatch(name))]
    if len(matches) < len(names) or len({(match[1], match[3]) for match in matches}) > 1:
        return None
    positions = np.array([float(match[2].replace(",", ".")) for match in matches])
    steps = np.diff(positions)
    if not ((steps > 0).all() or (steps < 0).all()) or (positions[0] <= 1 and (steps == 1).all()):
        return None
    unit = matches[0][3].strip(" _") or matches[0][1].strip(" _")
    return Axis(positions, f"Position ({unit})" if len(unit) > 1 else "Position")

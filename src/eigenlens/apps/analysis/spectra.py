"""Telling spectra, whose columns are points along an axis, from ordinary variables."""

import re
from typing import NamedTuple

import numpy as np

from eigenlens.apps.analysis.study import Study

_FEWEST_POINTS = 25
_NUMBER = re.compile(r"(\D*?)([0-9]+(?:[.,][0-9]+)?)(\D*(?:-1)?)")
# How alike neighbouring loadings must be. It is about 0 for columns in no particular order.
_SMOOTH = 0.8


class Axis(NamedTuple):
    """Where each column lies, and what the positions are."""

    positions: np.ndarray
    label: str


def _named_axis(names: list[str]) -> Axis | None:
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


def spectral_axis(study: Study) -> Axis | None:
    """The columns' positions if the loadings are better read as curves, or else None."""
    first = study.loadings[:, 0] - study.loadings[:, 0].mean()
    if len(first) < _FEWEST_POINTS:
        return None
    named = _named_axis(study.variables)
    # Names that give positions are evidence too, so a rougher curve will do.
    if first[1:] @ first[:-1] <= (_SMOOTH / 2 if named else _SMOOTH) * (first @ first):
        return None
    return named or Axis(np.arange(1.0, len(first) + 1), "Column number")

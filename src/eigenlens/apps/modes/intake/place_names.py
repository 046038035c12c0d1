"""From the levels of the place columns to the columns of the grid, and where they lie."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from eigenlens.apps.modes.grid import Places
from eigenlens.apps.modes.intake.column_parts import is_geographic
from eigenlens.errors import InputError, Parameter, listed
from eigenlens.io.column_names import column_name
from eigenlens.statistics.supplementary import Categories
from eigenlens.tables.labels import as_text
from eigenlens.wording import gist

_UNSEEN = re.compile("[\0\u200b\ufeff]")


def name_places(levels: pl.DataFrame) -> tuple[Places, np.ndarray]:
    """The places in natural order, and the place of each level. Stray spaces do not count."""
    parts = [Categories.of(column.name, _labels(column)) for column in levels]
    ranks = [
        column.rank("dense").fill_null(0).to_numpy() if column.dtype.is_numeric() else part.codes
        for column, part in zip(levels, parts, strict=True)
    ]
    _, first, of_level = np.unique(ranks, axis=1, return_index=True, return_inverse=True)
    texts = [np.array(part.labels, object)[first] for part in parts]
    typed = {
        column.name: column.to_numpy()[first] if column.dtype.is_numeric() else text
        for column, text in zip(levels, texts, strict=True)
    }
    return Places(tuple(map(" / ".join, zip(*texts, strict=True))), typed), of_level.ravel()


def _labels(column: pl.Series) -> list[str]:
    spaced = (" ".join(_UNSEEN.sub("", label).split()) for label in as_text(column.to_list()))
    return [unicodedata.normalize("NFC", label) for label in spaced]


def twin_notes(places: Places) -> list[str]:
    """Point out two names that may be one place, typed in two ways."""
    seen: dict[str, str] = {}
    for label in places.labels:
        if (twin := seen.setdefault(gist(label), label)) != label:
            return [f"took {listed([twin, label])} for two places; if they are one, spell it alike"]
    return []


def located(
    places: Places, of_row: np.ndarray, points: pl.DataFrame, is_named: bool
) -> tuple[Places, list[str]]:
    """Give each place the middle of its rows' points. Those that we only took for such may go."""
    low, high = np.full((2, 2, len(places.labels)), np.nan)
    for axis, column in enumerate(points):
        values = column.cast(pl.Float64).to_numpy()
        np.fmin.at(low[axis], of_row, values)
        np.fmax.at(high[axis], of_row, values)
    names: Sequence[str] = points.columns
    on_globe = is_geographic(names) and not (np.abs([low[1], high[1]]) > 90).any()
    middle = (low / 2 + high / 2).T
    if np.isinf([low, high]).any() or np.isnan(middle).any(axis=1).all():
        if is_named:
            raise InputError(
                f"{listed(names)} locate no place, or are infinite; check the option ",
                Parameter("coordinates"),
            )
        return places, []
    moving = [places.labels[place] for place in np.flatnonzero((low < high).any(axis=0))]
    if 2 * len(moving) > len(places.labels) and not (is_named or on_globe):
        return places, [f"did not take {listed(names)} for coordinates, as they change"]
    notes = [f"the coordinates of {listed(moving)} change; took their middle"] if moving else []
    found = replace(
        places,
        coordinates=middle,
        coordinate_names=tuple(names),
        is_geographic=on_globe,
        latitudes=middle[:, 1] if on_globe else None,
    )
    return found, notes


def of_headers(names: Sequence[str], labels: Any) -> Places:
    """The places of a wide table. Those of a pandas table keep their `labels`, types and levels."""
    if not hasattr(labels, "nlevels"):
        return Places(tuple(names), {"place": np.array(names, object)})
    position = {column_name(label): index for index, label in enumerate(labels)}
    if not position.keys() >= set(names):
        return of_headers(names, None)
    chosen = labels[[position[name] for name in names]]
    titles = [name or f"place{f'_{at + 1}' * bool(at)}" for at, name in enumerate(chosen.names)]
    parts = {str(name): chosen.get_level_values(at).to_numpy() for at, name in enumerate(titles)}
    return Places(tuple(names), parts)

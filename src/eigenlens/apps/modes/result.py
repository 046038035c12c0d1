"""The public `modes`, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from eigenlens import progress
from eigenlens.apps.modes import findings, outputs
from eigenlens.apps.modes.fit import ModeFit, fit_modes
from eigenlens.apps.modes.grid import Grid
from eigenlens.apps.modes.incidents import NO_INCIDENTS
from eigenlens.apps.modes.reading import read_grid
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.decomposition.options import checked_flag
from eigenlens.errors import InputError
from eigenlens.io.column_names import unused_name
from eigenlens.io.paths import spare_inputs
from eigenlens.report import destinations
from eigenlens.report.destinations import Destination
from eigenlens.wording import counted, numbered, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Columns = str | Sequence[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class Modes:
    """Readings as a sum of modes: each a strength times a time profile times a place profile.

    Tables come in the input's library, or as arrays that print with their labels.
    """

    fit: ModeFit

    @classmethod
    def of(cls, grid: Grid, k: Any = "auto", center: bool = False, robust: bool = False) -> "Modes":
        return cls(fit_modes(grid, k, center, robust))

    @property
    def grid(self) -> Grid:
        return self.fit.grid

    @property
    def k(self) -> int:
        return self.fit.k

    @property
    def strengths(self) -> np.ndarray:
        """The singular values, in the data's units."""
        return self.fit.strengths.copy()

    @property
    def energy(self) -> np.ndarray:
        """Each mode's share of the sum of squares."""
        return self.fit.energy.copy()

    @property
    def close(self) -> np.ndarray:
        """Whether each mode is too close in strength to a neighbour to be told from it."""
        return self.fit.close

    @property
    def mean(self) -> np.ndarray | None:
        """What `center` subtracted at each place."""
        return None if self.fit.mean is None else self.fit.mean.copy()

    @property
    def n_missing(self) -> int:
        return self.fit.n_missing

    @property
    def accuracy(self) -> Accuracy:
        """Of the decomposition of the filled table."""
        return self.fit.accuracy

    @cached_property
    def times(self) -> Any:
        return outputs.times_of(self.grid)

    @cached_property
    def places(self) -> Any:
        return outputs.places_of(self.grid)

    @cached_property
    def time_profiles(self) -> Any:
        """Times x modes, with columns of unit length."""
        return outputs.by_time(self.grid, self.fit.time_profiles, self._names)

    @cached_property
    def place_profiles(self) -> Any:
        """Places x modes, with columns of unit length."""
        return outputs.by_place(self.grid, self.fit.place_profiles, self._names)

    @cached_property
    def filled(self) -> Any:
        """Times x places: the readings as they were, incidents too, and estimates in the gaps.

        A place that is closed while others are open has NaN.
        """
        return outputs.by_time(self.grid, self.fit.filled, self.grid.places.labels)

    @cached_property
    def anomalies(self) -> Any:
        """A row for each incident, the strongest first. Only `robust=True` looks for any."""
        return outputs.as_table(self.grid, self._incidents())

    def reconstruct(self, k: int | float | None = None) -> Any:
        """Times x places from the first `k` modes: a count, a share of the energy, or all."""
        return outputs.by_time(self.grid, self.fit.reconstruct(k), self.grid.places.labels)

    def plot(self, name: str = "layers", modes: int | Sequence[int] | None = None) -> "Figure":
        """A matplotlib figure.

        Args:
            name: "layers", "rhythm", "times", "places", "map", "energy", "gaps", "anomalies" or
                "incidents".
            modes: Which to show, counted from 1. By default, the first four.
        """
        from eigenlens.apps.modes import figures

        return figures.draw(self.fit, name, modes)

    def report(self, path: Destination) -> Path:
        """Write the findings, figures and tables as one HTML page."""
        target = destinations.of_report(self._spared(path))
        from eigenlens.apps.modes.figures.page import full_page
        from eigenlens.report.page import write_page

        progress.report("drawing the report", None)
        return write_page(full_page(self.fit), target)

    def write_filled(self, path: Destination) -> None:
        """Write a long table of every time and place, with the filled cells marked."""
        outputs.write_filled(self._spared(path), self.grid, self.fit.filled)

    def write_time_profiles(self, path: Destination) -> None:
        outputs.write_by_time(self._spared(path), self.grid, self.fit.time_profiles, self._names)

    def write_place_profiles(self, path: Destination) -> None:
        outputs.write_by_place(self._spared(path), self.grid, self.fit.place_profiles, self._names)

    def write_anomalies(self, path: Destination) -> None:
        if self.fit.incidents is None:
            raise InputError("no anomalies were looked for; fit the modes with robust=True")
        outputs.write_frame(self._spared(path), self.grid, self._incidents())

    @property
    def _names(self) -> list[str]:
        return numbered("mode", self.k)

    def _spared(self, path: Destination) -> Destination:
        spare_inputs(path, self.grid.paths)
        return path

    def _incidents(self) -> pl.DataFrame:
        found, times = self.fit.incidents or NO_INCIDENTS, outputs.time_column(self.grid)
        parts = outputs.place_columns(self.grid)[found.place]
        places = {"place": parts.to_series()} if parts.width == 1 else parts.to_dict()
        others = {"start": times[found.start], "end": times[found.end], **found.numbers}
        taken = {"time", *others}
        places = {unused_name(name, taken): part for name, part in places.items()}
        return pl.DataFrame({"time": times[found.peak], **places, **others})

    def __repr__(self) -> str:
        times, places = self.fit.filled.shape
        found = "" if self.fit.incidents is None else f", anomalies={len(self.fit.incidents.place)}"
        return (
            f"Modes({counted(times, 'time')} x {counted(places, 'place')}, k={self.k}, "
            f"energy={percent(self.fit.energy.sum())}, n_missing={self.n_missing}{found})"
        )

    def __str__(self) -> str:
        said = *findings.findings(self.fit), *findings.cautions(self.fit)
        return "\n".join([", ".join(findings.facts(self.fit)), *said])

    def _repr_html_(self) -> str:
        from eigenlens.apps.modes.figures.page import short_page
        from eigenlens.report.page import render_for_notebook

        return render_for_notebook(short_page(self.fit))


def modes(
    table: Any,
    k: int | float | Literal["auto"] | None = "auto",
    *,
    time: Columns = None,
    place: Columns = None,
    value: Columns = None,
    center: bool = False,
    robust: bool = False,
    every: str | float | timedelta | None = None,
    aggregate: str = "mean",
    absent: Literal["gap", "zero"] | None = None,
    date_order: str | None = None,
    time_zone: str | None = None,
    coordinates: Sequence[str] | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Modes:
    """The few patterns in time and place that add up to a table of readings. Gaps are filled.

    Args:
        table: A long table (time, place, value), a wide table or a times-by-places matrix, in
            memory or in a file.
        k: A count, a share of the energy, None for all, or "auto" for the modes that stand out
            from noise.
        time: The column of times, or those of the date and the hour.
        place: The column or columns that name the place.
        value: The column of readings, or those of a wide table.
        center: Subtract each place's mean first.
        robust: Keep incidents out of the modes, and list them in `anomalies`.
        every: Round the times to this step, such as "30min".
        aggregate: How to merge readings of one time and place: "mean", "sum", "median", "min",
            "max", "first" or "last".
        absent: What a cell without a reading is. By default a gap, except in counts of events.
        date_order: "dmy", "mdy" or "ymd", where the dates do not show it.
        time_zone: Whose clock to use, such as "Europe/London".
        coordinates: The two columns that put the places on a map.
        sheet: A workbook's sheet, by name or by number from 1.
        decimal: A text file's decimal mark, where that is ambiguous.
        header: Whether a file's first row holds names, where that is ambiguous.

    >>> modes([[1, 2], [2, 4], [4, 8]], k=1)
    Modes(3 times x 2 places, k=1, energy=100.0%, n_missing=0)
    """
    center, robust = checked_flag("center", center), checked_flag("robust", robust)
    grid = read_grid(
        table,
        time=time,
        place=place,
        value=value,
        every=every,
        aggregate=aggregate,
        absent=absent,
        date_order=date_order,
        time_zone=time_zone,
        coordinates=coordinates,
        sheet=sheet,
        decimal=decimal,
        header=header,
    )
    return Modes.of(grid, k, center, robust)

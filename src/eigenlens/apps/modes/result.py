"""What `modes` returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from eigenlens import progress
from eigenlens.apps.modes import findings, outputs
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.apps.modes.grid import Grid
from eigenlens.apps.modes.incidents import NO_INCIDENTS
from eigenlens.apps.modes.new_times import projected
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.errors import InputError, Parameter
from eigenlens.io.atomic import check_writable
from eigenlens.io.column_names import unused_name
from eigenlens.report import destinations
from eigenlens.report.destinations import Destination
from eigenlens.wording import counted, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Modes:
    """Readings as a sum of modes: each a strength times a time profile times a place profile.

    Tables come in the input's library, or as arrays that print with their labels. Those of a field
    have its dimensions and coordinates, and a last dimension `mode` that counts from 1. A place
    without any reading, such as land in an ocean field, plays no part and is NaN throughout.
    """

    fit: ModeFit
    _read: Callable[..., Grid]

    @property
    def grid(self) -> Grid:
        """The readings as they were arranged."""
        return self.fit.grid

    @property
    def notes(self) -> tuple[str, ...]:
        """What was merged, rounded, left out or assumed in reading."""
        return self.grid.notes

    @property
    def k(self) -> int:
        """The number of modes."""
        return self.fit.k

    @property
    def strengths(self) -> np.ndarray:
        """The singular values: in the data's units, unless the places were scaled."""
        return self.fit.strengths.copy()

    @property
    def energy(self) -> np.ndarray:
        """Each mode's share of the sum of squares."""
        return self.fit.energy.copy()

    @property
    def sampling_errors(self) -> np.ndarray:
        """The standard error of each `energy`, by the rule of North et al. (1982).

        It takes the times for independent, and so is too small where they are not. After `varimax`
        it is NaN.
        """
        return self.fit.sampling_errors

    @property
    def close(self) -> np.ndarray:
        """Whether each mode is too close in strength to a neighbour to be told from it."""
        return self.fit.close

    @property
    def mean(self) -> Any:
        """What `center` subtracted at each place, or None."""
        return outputs.of_places(self.grid, self.fit.mean)

    @property
    def scale(self) -> Any:
        """What `scale` and `coslat` divided each place by, or None."""
        return outputs.of_places(self.grid, self.fit.scale)

    @property
    def n_missing(self) -> int:
        """The number of values that were imputed."""
        return self.fit.n_missing

    @property
    def accuracy(self) -> Accuracy:
        """Of the decomposition of the imputed table. It is not the error of the imputation."""
        return self.fit.accuracy

    @cached_property
    def times(self) -> Any:
        """The rows of the grid."""
        return outputs.times_of(self.grid)

    @cached_property
    def places(self) -> Any:
        """The columns of the grid."""
        return outputs.places_of(self.grid)

    @cached_property
    def time_profiles(self) -> Any:
        """Times x modes, with columns of unit length: the principal component time series."""
        return outputs.by_time(self.grid, self.fit.time_profiles)

    @cached_property
    def place_profiles(self) -> Any:
        """Places x modes, with columns of unit length: the EOFs, or spatial patterns."""
        return outputs.by_place(self.grid, self.fit.place_profiles)

    @cached_property
    def filled(self) -> Any:
        """Times x places: the readings as they were, incidents too, and the imputed values.

        A place that is closed while others are open has NaN.
        """
        return outputs.cells(self.grid, self.fit.filled)

    @cached_property
    def anomalies(self) -> Any:
        """A row for each incident, the strongest first. Only `robust=True` looks for any."""
        return self.grid.framing.frame(self._incidents())

    def reconstruct(self, k: int | float | None = None) -> Any:
        """Times x places in the data's units, from the first modes.

        Args:
            k: A count, a share of the energy, or None for all the modes that were kept.

        Raises:
            InputError: Fewer modes were kept.
        """
        return outputs.cells(self.grid, self.fit.reconstruct(k))

    def varimax(self) -> Modes:
        """Rotate the modes so that each lies on few places (Kaiser, 1958; Richman, 1986).

        Returns:
            Modes with the same sum, the strongest first. The time profiles stay orthogonal, and
            the place profiles do not.

        Raises:
            InputError: A mode has no strength.
        """
        return replace(self, fit=self.fit.varimax())

    def transform(self, table: Any) -> Any:
        """The time profiles of new readings, on the scale of `time_profiles`.

        Args:
            table: Data like that of the fit. Its places are matched by name or by coordinate, in
                any order. A time with missing values is fitted to the readings that it has.

        Raises:
            InputError: Its places are not those of the fit.
        """
        grid = self._read(table, like=self.grid.field)
        return outputs.by_time(grid, projected(self.fit, grid))

    def plot(self, name: str = "layers", modes: int | Sequence[int] | None = None) -> Figure:
        """A matplotlib figure.

        Args:
            name: "layers", "rhythm", "times", "places", "map", "energy", "gaps", "anomalies" or
                "incidents".
            modes: Which to show, counted from 1. By default, the first four.

        Raises:
            InputError: These modes have no such figure.
        """
        from eigenlens.apps.modes import figures

        return figures.draw(self.fit, name, modes)

    def report(self, path: Destination) -> Path:
        """Write the findings, figures and tables as one HTML page.

        Raises:
            InputError: The path does not end in .html, or is the file that was read.
        """
        check_writable(target := destinations.of_report(path), spare=self.grid.paths)
        from eigenlens.apps.modes.figures.page import full_page
        from eigenlens.report.page import write_page

        progress.report("drawing the report", None)
        return write_page(full_page(self.fit), target, spare=self.grid.paths)

    def write_filled(self, path: Destination) -> None:
        """Write a long table of every time and place, with the imputed values marked.

        Args:
            path: It ends in .csv, .tsv, .xlsx or .parquet, or for a labelled field in .nc.

        Raises:
            InputError: It has another ending, or is the file that was read.
        """
        outputs.write_filled(path, self.grid, self.fit.filled)

    def write_time_profiles(self, path: Destination) -> None:
        """Write `time_profiles`, to a path as for `write_filled`."""
        outputs.write_by_time(path, self.grid, self.fit.time_profiles)

    def write_place_profiles(self, path: Destination) -> None:
        """Write `place_profiles` with any coordinates, to a path as for `write_filled`."""
        outputs.write_by_place(path, self.grid, self.fit.place_profiles)

    def write_anomalies(self, path: Destination) -> None:
        """Write `anomalies` as .csv, .tsv, .xlsx or .parquet.

        Raises:
            InputError: The modes were not fitted with `robust=True`.
        """
        if self.fit.incidents is None:
            raise InputError("no anomalies were looked for; pass ", Parameter("robust", True))
        outputs.write_frame(path, self.grid, self._incidents())

    def _incidents(self) -> pl.DataFrame:
        found, times = self.fit.incidents or NO_INCIDENTS, outputs.time_column(self.grid.timeline)
        parts = outputs.place_columns(self.grid.places)[found.place]
        places = {"place": parts.to_series()} if parts.width == 1 else parts.to_dict()
        others = {"start": times[found.start], "end": times[found.end], **found.numbers}
        taken = {"time", *others}
        places = {unused_name(name, taken): part for name, part in places.items()}
        return pl.DataFrame({"time": times[found.peak], **places, **others})

    def __repr__(self) -> str:
        times, places = len(self.fit.filled), len(self.grid.all_places.labels)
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

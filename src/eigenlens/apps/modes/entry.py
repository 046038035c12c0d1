"""The public `modes`."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import Any

from eigenlens.apps.modes.fit import K, fit_modes
from eigenlens.apps.modes.reading import read_grid
from eigenlens.apps.modes.result import Modes
from eigenlens.decomposition.options import checked_flag
from eigenlens.tables.reading import Names


def modes(
    table: Any,
    k: K = "auto",
    *,
    time: Names | None = None,
    place: Names | None = None,
    value: Names | None = None,
    center: bool = False,
    scale: bool = False,
    robust: bool = False,
    coslat: bool = False,
    every: str | float | timedelta | None = None,
    aggregate: str = "mean",
    absent: str | None = None,
    date_order: str | None = None,
    time_zone: str | None = None,
    coordinates: Names | None = None,
    key: str | None = None,
    na: str | float | Iterable[str | float] | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Modes:
    """The few patterns in time and place that add up to the readings, with missing ones imputed.

    This is empirical orthogonal function (EOF) analysis, or proper orthogonal decomposition (POD):
    see Hannachi, Jolliffe and Stephenson (2007), International Journal of Climatology 27.

    Args:
        table: A long table (time, place, value), a wide table or a times-by-places matrix; a field,
            as a DataArray or a (time, ...) array; a path to any of them; or what `read` gave.
        k: A count, a share of the energy, None for all, or "auto" for the modes that stand out
            from noise.
        time: The column of times, or those of the date and the hour; or a field's dimension.
        place: The column or columns that name the place.
        value: The column of readings, or those of a wide table.
        center: Subtract each place's mean first, as an EOF analysis does.
        scale: Divide each place by the standard deviation of its readings.
        robust: Keep incidents out of the modes, and list them in `anomalies`.
        coslat: Weight each place by the root of the cosine of its latitude, so that its variance
            counts by its area.
        every: Round the times to this step, such as "30min".
        aggregate: How to merge readings of one time and place: "mean", "sum", "median", "min",
            "max", "first" or "last".
        absent: What a cell without a reading is: "gap" (missing) or "zero". By default it is
            missing, except in counts of events.
        date_order: "dmy", "mdy" or "ymd", where the dates do not show it.
        time_zone: Whose clock to use, such as "Europe/London".
        coordinates: The two columns that put the places on a map.
        key: The variable of a NetCDF file or an xarray Dataset.
        na: Further markers of a missing value, as for `read`.
        sheet: A workbook's sheet, by name or by number from 1.
        decimal: A text file's decimal mark, where that is ambiguous.
        header: Whether a file's first row holds names, where that is ambiguous.

    Returns:
        The modes, the imputed readings and any incidents.

    Raises:
        InputError: The data leaves a doubt that an option must settle, holds what may be a code for
            a missing value, or cannot be arranged as times by places.
        TooLargeError: The grid would not fit in memory.

    >>> modes([[1, 2], [2, 4], [4, 8]], k=1)
    Modes(3 times x 2 places, k=1, energy=100.0%, n_missing=0)
    """
    flags = {"center": center, "scale": scale, "robust": robust, "coslat": coslat}
    flags = {name: checked_flag(name, flag) for name, flag in flags.items()}
    arrange = partial(
        read_grid,
        time=time,
        place=place,
        value=value,
        every=every,
        aggregate=aggregate,
        absent=absent,
        date_order=date_order,
        time_zone=time_zone,
        coordinates=coordinates,
    )
    grid = arrange(table, key=key, na=na, sheet=sheet, decimal=decimal, header=header)
    return Modes(fit_modes(grid, k, **flags), arrange)

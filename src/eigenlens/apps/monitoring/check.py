"""What a monitor found in some rows."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.apps.monitoring.gauge import Gauge, Readings
from eigenlens.apps.monitoring.inputs import Rows
from eigenlens.apps.monitoring.limits import Limits
from eigenlens.errors import InputError
from eigenlens.io.paths import spare_inputs
from eigenlens.io.shard import Batch, placeholder, row_slices, unused_name
from eigenlens.tables.labels import labelled_spans

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WRITTEN_ROWS = 1 << 18


def changed_rows(wanted: str) -> InputError:
    return InputError(f"the rows have changed since they were read; ask for {wanted} before that")


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """Two statistics for each row, and the rows in which either is past its limit."""

    gauge: Gauge
    rows: Rows
    readings: Readings

    @property
    def limits(self) -> Limits:
        assert self.gauge.limits is not None
        return self.gauge.limits

    @property
    def t2(self) -> np.ndarray:
        """Hotelling's T²: how far out each row is along the usual patterns."""
        return self.readings.t2

    @cached_property
    def q(self) -> np.ndarray:
        """The squared residual: how far each row is from the usual patterns."""
        return np.fmax(self.readings.q, 0)

    @property
    def t2_limit(self) -> float:
        return self.limits.t2

    @property
    def q_limit(self) -> float:
        return self.limits.q

    @cached_property
    def flagged(self) -> np.ndarray:
        """Whether each row is past a limit, as a share alpha of normal rows are."""
        return (self.t2 > self.t2_limit) | (self.q > self.q_limit)

    @property
    def n_missing(self) -> int:
        return int(self.readings.gaps.sum())

    @cached_property
    def has_too_many(self) -> bool:
        """Whether more rows are flagged than chance explains."""
        count = int(self.flagged.sum())
        return count > 0 and self.limits.chance_of(count, len(self.flagged)) < self.limits.alpha

    @cached_property
    def alarm(self) -> bool:
        """Whether it has too many flagged rows, or one is further out than chance explains."""
        if not self.flagged.any():
            return False
        t2, q = self.limits.far(len(self.flagged))
        return bool(self.t2.max() > t2 or self.q.max() > q) or self.has_too_many

    @cached_property
    def columns(self) -> tuple[str, ...]:
        named = self.rows.source.columns or self.gauge.model.columns
        return named or tuple(map(placeholder, range(self.rows.source.width)))

    @property
    def suspect_names(self) -> tuple[str, ...]:
        return (*self.columns, "(no single column)")

    @cached_property
    def suspects(self) -> np.ndarray:
        """The name of the column most to blame in each flagged row, and "" in the others."""
        names = np.full(len(self.flagged), "", object)
        names[self.flagged] = np.array(self.suspect_names, object)[self.readings.suspects]
        return names

    @cached_property
    def contributions(self) -> Any:
        """Each row's Q, shared among its cells by how far correcting one would bring it back."""
        source = self.rows.source
        if not source.replayable:
            raise InputError("this stream cannot be read again; check each of its blocks in turn")
        parts = self.gauge.contributions(source)
        totals = np.einsum("ij->i", parts)
        if len(totals) != len(self.q) or not np.allclose(totals, self.q, 1e-6, 1e-6 * self.q_limit):
            raise changed_rows("their contributions")
        return source.labelled(parts, lambda: self.columns)

    def plot(self, name: str = "control", row: int | None = None) -> Figure:
        """Draw "control", "t2", "q" or "contributions": of one `row`, or all flagged."""
        from eigenlens.apps.monitoring.figures import charts

        return charts.draw(self, name, row)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML page that works offline."""
        from eigenlens.apps.monitoring.figures.page import full_page
        from eigenlens.report import destinations, page

        target = destinations.of_report(path)
        return page.write_page(full_page(self), target)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write each row's labels, verdict and statistics as .csv, .tsv, .parquet or .npy."""
        from eigenlens.io.writers import write_table

        spare_inputs(path, self.rows.dataset.paths if self.rows.dataset else ())
        write_table(path, ["t2", "t2_limit", "q", "q_limit"], self._batches())

    def _batches(self) -> Iterator[Batch]:
        import polars as pl

        dataset, pieces = self.rows.dataset, row_slices(len(self.q), 1, _WRITTEN_ROWS)
        plain = ((span, None) for span in pieces)
        for span, labels in labelled_spans(dataset) if dataset and dataset.set_aside else plain:
            suspects = pl.Series(self.suspects[span].tolist(), dtype=pl.String).replace("", None)
            verdicts = pl.DataFrame({"flagged": self.flagged[span], "suspect": suspects})
            if labels is None:
                labels = pl.DataFrame({"row": np.arange(span.start, span.stop) + 1})
            clashes = {
                name: unused_name(name, labels.columns, "_input") for name in verdicts.columns
            }
            values = np.broadcast_arrays(self.t2[span], self.t2_limit, self.q[span], self.q_limit)
            yield Batch(
                np.column_stack(values), labels.rename(clashes, strict=False).hstack(verdicts)
            )

    def __repr__(self) -> str:
        return (
            f"Check({self.flagged.sum()} of {len(self.flagged)} rows flagged, alarm={self.alarm}, "
            f"t2_limit={self.t2_limit:.4g}, q_limit={self.q_limit:.4g})"
        )

"""A monitor's findings, with the ways to draw and write them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.apps.monitoring.assessment import Assessment
from eigenlens.io.batches import Batch, row_slices
from eigenlens.io.column_names import unused_name
from eigenlens.tables.labels import labelled_spans

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WRITTEN_ROWS = 1 << 18


class Check(Assessment):
    """What a monitor found in some rows: their statistics, flags, episodes and the alarm."""

    def plot(self, name: str = "control", row: int | None = None) -> Figure:
        """Draw the control charts, or the columns to blame.

        Args:
            name: "control" for all charts, "t2", "q", "mahalanobis" or "mewma" for one, or
                "contributions".
            row: The position of the row whose contributions to draw. By default, all flagged.

        Returns:
            A matplotlib figure.

        Raises:
            InputError: There is no such figure or row.
        """
        from eigenlens.apps.monitoring.figures import charts

        return charts.draw(self, name, row)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML page that works offline.

        Args:
            path: Where, ending in .html.

        Returns:
            The file's path.

        Raises:
            InputError: The path cannot be written, or is a file that was read.
        """
        from eigenlens.apps.monitoring.figures.page import full_page
        from eigenlens.report import destinations, page

        target = destinations.of_report(path)
        return page.write_page(full_page(self), target, spare=self.paths)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write a table of each row's labels, flag, suspect, statistics and limits.

        Args:
            path: Where, ending in .csv, .tsv, .xlsx, .parquet or .npy.

        Raises:
            InputError: The path cannot be written, or is a file that was read.
        """
        from eigenlens.io.writers import write_table

        names = [each.name + end for each in self.statistics for end in ("", "_limit")]
        write_table(path, names, self._batches(), spare=self.paths)

    def _batches(self) -> Iterator[Batch]:
        import polars as pl

        dataset = self.dataset
        plain = ((span, None) for span in row_slices(len(self.q), 1, _WRITTEN_ROWS))
        for span, labels in labelled_spans(dataset) if dataset.set_aside else plain:
            suspects = pl.Series(self.suspects[span].tolist(), dtype=pl.String).replace("", None)
            verdicts = pl.DataFrame({"flagged": self.flagged[span], "suspect": suspects})
            if labels is None:
                labels = pl.DataFrame({"row": np.arange(span.start, span.stop) + 1})
            clashes = {
                name: unused_name(name, labels.columns, "_input") for name in verdicts.columns
            }
            values = [part for each in self.statistics for part in (each.values[span], each.limit)]
            labels = labels.rename(clashes, strict=False).hstack(verdicts)
            yield Batch(np.column_stack(np.broadcast_arrays(*values)), labels)

    def __repr__(self) -> str:
        return (
            f"Check({self.flagged.sum()} of {len(self.flagged)} rows flagged, alarm={self.alarm}, "
            f"episodes={len(self._spans)}, t2_limit={self.t2_limit:.4g}, "
            f"q_limit={self.q_limit:.4g})"
        )

"""What a monitor found in some rows: the numbers and names that sentences and figures show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigenlens.apps.monitoring.baseline import Baseline
from eigenlens.apps.monitoring.episodes import (
    Episode,
    bridged,
    find_spans,
    lasting_shifts,
    leading_suspects,
)
from eigenlens.apps.monitoring.inputs import Rows
from eigenlens.apps.monitoring.scoring import Readings
from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError
from eigenlens.io.column_names import placeholder
from eigenlens.tables.dataset import Dataset

_STATISTICS = (
    ("t2", "T²", "far out along the usual patterns"),
    ("q", "Q", "columns disagree with each other"),
    ("mahalanobis", "Mahalanobis D²", "a relation is broken, however tight"),
    ("mewma", "MEWMA", "a small shift has lasted"),
)


class Statistic(NamedTuple):
    """One control chart: a value for each row, and the limit past which a row is flagged."""

    name: str
    label: str
    meaning: str
    values: np.ndarray
    limit: float


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Baseline):
    """Each row's statistics, the rows that are flagged, and whether chance explains them."""

    _rows: Rows
    _source: Source  # The rows as the model takes them, after any preprocessing.
    _readings: Readings
    _memory: np.ndarray | None  # The MEWMA and its suspect, for the rows that pass on their own.
    left_out: np.ndarray | None = None  # Of the normal rows of a robust fit: whether each was.

    @cached_property
    def _held_memory(self) -> np.ndarray:
        """For every row. One that is flagged on its own leaves the average as it was."""
        assert self._memory is not None
        if len(self._memory) == len(alone := self._readings.alone):
            return self._memory
        return np.vstack([(0, 0), self._memory]).take(np.cumsum(~alone), axis=0)

    @cached_property
    def statistics(self) -> tuple[Statistic, ...]:
        """T², Q, the Mahalanobis distance and the MEWMA. A file of version 1 has the first two."""
        t2, q, *others = self._readings.values.T
        if self._memory is not None:
            others.append(self._held_memory[:, 0])
        charts = zip(_STATISTICS, (t2, np.fmax(q, 0), *others), self.limits.each, strict=False)
        return tuple(Statistic(*names, values, limit.value) for names, values, limit in charts)

    @property
    def t2(self) -> np.ndarray:
        """Hotelling's T²: how far out each row is along the usual patterns."""
        return self.statistics[0].values

    @property
    def q(self) -> np.ndarray:
        """The squared residual, or SPE: how far each row is from the usual patterns."""
        return self.statistics[1].values

    @cached_property
    def severity(self) -> np.ndarray:
        """The largest statistic of each row, in multiples of its limit."""
        with np.errstate(over="ignore"):
            return np.max([each.values / each.limit for each in self.statistics], axis=0)

    @cached_property
    def _past(self) -> np.ndarray:
        past = self._readings.alone
        if self._memory is None or not self.limits.memory:
            return past
        past = past.copy()
        past[~past] = lasting_shifts(self._memory[:, 0], self.limits)
        return past

    @cached_property
    def _spans(self) -> list[np.ndarray]:
        values = [each.values for each in self.statistics]
        return list(find_spans(values, self._readings.alone, self._past, self.limits))

    @cached_property
    def flagged(self) -> np.ndarray:
        """Whether each row is past a limit, as a share alpha of normal rows are.

        Where normal rows resemble their neighbours, so is a row of an episode between close flags.
        """
        flagged = self._past.copy()
        for span in self._spans if round(self.limits.run) > 1 else ():
            flagged[bridged(span, self.limits)] = True
        return flagged

    @cached_property
    def has_too_many(self) -> bool:
        """Whether more rows are flagged on their own than chance explains."""
        count, rows = len(self._readings.suspects), len(self._past)
        return count > 0 and self.limits.chance_of(count, rows) < self.alpha

    @property
    def alarm(self) -> bool:
        """Whether there is an episode, or more rows are flagged than chance explains."""
        return bool(self._spans) or self.has_too_many

    @cached_property
    def episodes(self) -> tuple[Episode, ...]:
        """The stretches of rows that chance does not explain, in order."""
        ends = [(span.item(0), span.item(-1)) for span in self._spans]
        times = self._rows.labels([row for pair in ends for row in pair])
        places = np.flatnonzero(self._past).searchsorted(ends)
        return tuple(
            Episode(
                start,
                end,
                times.get(start),
                times.get(end),
                tuple(self.columns[j] for j in leading_suspects(self._suspects[first : last + 1])),
                int(np.count_nonzero(self.flagged[start : end + 1])),
                float(self.severity[start : end + 1].max()),
            )
            for (start, end), (first, last) in zip(ends, places, strict=True)
        )

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the monitored columns."""
        named = self._source.columns or self.model.columns
        return named or tuple(map(placeholder, range(self._source.width)))

    @property
    def suspect_names(self) -> tuple[str, ...]:
        """`columns`, and a name for no column."""
        return (*self.columns, "(no single column)")

    @cached_property
    def _suspects(self) -> np.ndarray:
        """Several for each row that is past a limit."""
        alone, own = self._readings.alone[self._past], self._readings.suspects
        found = np.full((len(alone), own.shape[1]), -1)
        found[alone] = own
        if not alone.all():
            found[~alone, 0] = self._held_memory[self._past, 1][~alone]
        return found

    @cached_property
    def suspect_indices(self) -> np.ndarray:
        """For each flagged row, the position in `suspect_names` of what is most to blame."""
        latest = np.cumsum(self._past[self.flagged]) - 1
        return self._suspects[latest, 0] % len(self.suspect_names)

    @cached_property
    def suspects(self) -> np.ndarray:
        """The name of the column most to blame in each flagged row, and "" in the others."""
        names = np.full(len(self.flagged), "", object)
        names[self.flagged] = np.array(self.suspect_names, object)[self.suspect_indices]
        return names

    @cached_property
    def blame(self) -> np.ndarray:
        """Each column's share of the blame, summed over the rows that are past a limit."""
        lasting = self._suspects[~self._readings.alone[self._past], 0]
        return self._readings.blame + np.bincount(lasting, minlength=len(self.columns))

    @cached_property
    def contributions(self) -> Any:
        """Each row's Q, shared among its cells by how far correcting one would bring it back.

        It is rows x columns, and a table for a table.
        """
        parts = self._scorer.contributions(self._again())
        self._require_same(np.einsum("ij->i", parts), self.q)
        return self._rows.source.labelled(parts, lambda: self.columns)

    def contributions_of(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """The same for some rows, without holding the others.

        Args:
            rows: Their positions, from 0.

        Returns:
            An array of rows x columns.

        Raises:
            InputError: The rows came from a stream that cannot be read again, or have changed.
        """
        numbers, places = np.unique(np.arange(len(self.q))[list(rows)], return_inverse=True)
        source = self._again()
        parts, q = self._scorer.shares(source.take(numbers, self.model.mean), source.epsilon)
        self._require_same(q, self.q[numbers])
        return (parts * q[:, None])[places]

    def _again(self) -> Source:
        if not self._source.replayable:
            raise InputError("this stream cannot be read again; check each of its blocks in turn")
        return self._source

    def _require_same(self, q: np.ndarray, before: np.ndarray) -> None:
        if len(q) != len(before) or not np.allclose(q, before, 1e-6, 1e-6 * self.q_limit):
            raise InputError(
                "the rows have changed since they were read; ask for contributions before that"
            )

    @property
    def incomplete(self) -> np.ndarray:
        """Whether each row has a missing value."""
        return self._readings.incomplete

    @property
    def missing_by_column(self) -> np.ndarray:
        """How many values each column lacks."""
        return self._readings.missing.astype(int)

    @property
    def n_missing(self) -> int:
        """How many values are missing."""
        return int(self._readings.missing.sum())

    @property
    def n_without_q(self) -> int:
        """How many rows have too few values for a residual. Their Q is given as 0."""
        return int(np.count_nonzero(np.isnan(self._readings.values[:, 1])))

    @property
    def dataset(self) -> Dataset:
        """The checked rows, as they were read."""
        return self._rows.dataset

    @property
    def title(self) -> str:
        """What the checked rows are called."""
        return self.dataset.title

    @property
    def label(self) -> str | None:
        """The column of times or ids that names the rows, if there is one."""
        return self._rows.label

    @property
    def set_aside(self) -> dict[str, str]:
        """What each column that is not monitored was taken for."""
        return self.dataset.set_aside

    @property
    def notes(self) -> list[str]:
        """What was skipped or set aside in reading the rows."""
        return self.dataset.notes

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files that were read, which no output may replace."""
        return (*self._reference.paths, *self._rows.source.paths)

    def row_names(self, rows: Sequence[int]) -> dict[int, str]:
        """The labels of the rows at these positions, or else their numbers from 1."""
        labels = self._rows.labels(rows)
        return {row: self.row_name(row, labels.get(row)) for row in rows}

    def row_name(self, row: int, label: str | None) -> str:
        """A bare number is given with its column's name."""
        if not label:
            return f"row {row + 1:,}"
        return f"{self.label} {label}" if label.replace(".", "").isdigit() else label

"""Steps that change each row by itself before it is decomposed, and their inverses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.cells import BadCellError, require_finite
from eigenlens.core.blocks.kinds import Block, SparseRows
from eigenlens.core.blocks.missing import on_host
from eigenlens.core.machine.devices import beside, to_host
from eigenlens.core.sources.base import Source
from eigenlens.decomposition.converted import converted, float_dtype
from eigenlens.errors import InputError, Message, Parameter, listed

Steps = tuple[str, ...]
Rows = Callable[[np.ndarray], np.ndarray]


def _mean(rows: np.ndarray) -> np.ndarray:
    """Of each row's observed values."""
    if not np.isnan(means := rows.mean(axis=1, keepdims=True)).any():
        return means
    return np.nansum(rows, axis=1, keepdims=True) / (rows == rows).sum(axis=1, keepdims=True)


def _clr(rows: np.ndarray, impute: Rows | None = None) -> tuple[np.ndarray, Rows]:
    """Without `impute`, a row is centred on its observed parts alone."""
    centre = _mean(logs := np.log(rows))
    if impute and len(incomplete := np.flatnonzero(np.isnan(logs).any(axis=1))):
        centre[incomplete] = _mean(impute(logs[incomplete]))
    return logs - centre, lambda values: np.exp(values + centre)


def _hellinger(rows: np.ndarray) -> tuple[np.ndarray, Rows]:
    totals = _mean(rows) * rows.shape[1]
    totals[totals == 0] = 1  # A row of zeros stays one, as in R's vegan.
    return np.sqrt(rows / totals), lambda values: _squares(values) * totals


def _snv(rows: np.ndarray) -> tuple[np.ndarray, Rows]:
    centred = rows - (centre := _mean(rows))
    counts = (rows == rows).sum(axis=1, keepdims=True)
    # In units of a row's reach, squares neither overflow nor vanish.
    reach = np.fmax.reduce(np.abs(centred), axis=1, keepdims=True, initial=1e-300)
    spread = reach * np.sqrt(_mean((centred / reach) ** 2) * counts / np.maximum(counts - 1, 1))
    is_flat = np.fmin.reduce(rows, axis=1) == np.fmax.reduce(rows, axis=1)
    spread[is_flat] = np.inf
    return centred / spread, lambda values: values * np.nan_to_num(spread, posinf=0) + centre


def _squares(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0) ** 2


def _proportions(logs: np.ndarray) -> np.ndarray:
    parts = np.exp(logs - np.fmax.reduce(logs, axis=1, keepdims=True))
    return parts / np.nansum(parts, axis=1, keepdims=True)


class _Step(NamedTuple):
    apply: Callable[[np.ndarray], tuple[np.ndarray, Rows | None]]  # With these rows' own inverse.
    inverse: Rows | None = None  # For rows of which nothing else is known.
    takes: Rows | None = None
    domain: str = ""
    loses_total: bool = False


_ABOVE_ZERO = (lambda rows: rows > 0), "above 0"
STEPS = {
    "log": _Step(lambda rows: (np.log(rows), np.exp), np.exp, *_ABOVE_ZERO),
    "log1p": _Step(
        lambda rows: (np.log1p(rows), np.expm1), np.expm1, lambda rows: rows > -1, "above -1"
    ),
    "clr": _Step(_clr, _proportions, *_ABOVE_ZERO, loses_total=True),
    "hellinger": _Step(_hellinger, _squares, lambda rows: rows >= 0, "of 0 or more", True),
    "snv": _Step(_snv),
    "derivative": _Step(lambda rows: (np.gradient(rows, axis=1), None)),
}
_KEEP_ZEROS = {"log1p", "hellinger"}
_ACROSS_COLUMNS = {"clr", "snv", "derivative"}


def checked_steps(preprocess: Any) -> Steps:
    if preprocess is None:
        return ()
    steps = tuple(preprocess) if isinstance(preprocess, list | tuple) else (preprocess,)
    if not all(isinstance(step, str) and step.lower() in STEPS for step in steps):
        known = ", ".join(map(repr, STEPS))
        raise InputError(Parameter("preprocess"), f" takes {known}; got {preprocess!r}")
    return tuple(step.lower() for step in steps)


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """The steps, for the blocks of one source."""

    steps: Steps
    columns: tuple[str, ...] | None
    dtype: np.dtype
    impute_logs: Rows | None = None  # For a last "clr", whose centre needs all parts of a row.

    def __call__(self, block: Block, first_row: int) -> Block:
        host = on_host(block)
        if isinstance(host, SparseRows) and _KEEP_ZEROS.issuperset(self.steps):
            return self._of_sparse(host, first_row)
        rows, _ = self.applied(to_host(host), first_row)
        return beside(rows.astype(self.dtype, copy=False), block)

    @np.errstate(all="ignore")
    def applied(self, rows: np.ndarray, first_row: int) -> tuple[np.ndarray, list[Rows | None]]:
        """The rows after all steps, and each step's inverse for these very rows."""
        rows, inverses = rows.astype(float, copy=False), []
        if np.isinf(rows).any():
            require_finite(rows, first_row, allow_nan=True)
        for at, name in enumerate(self.steps):
            step = STEPS[name]
            if step.takes and (bad := ~step.takes(rows) & (rows == rows)).any():
                row, column = divmod(int(bad.argmax()), rows.shape[1])
                raise self._refusal(at, first_row + row, column, rows[row, column])
            is_last_clr = self.steps[at:] == ("clr",)
            rows, inverse = _clr(rows, self.impute_logs) if is_last_clr else step.apply(rows)
            inverses.append(inverse)
        return rows, inverses

    @np.errstate(all="ignore")
    def _of_sparse(self, block: SparseRows, first_row: int) -> SparseRows:
        require_finite(block, first_row, allow_nan=True)
        matrix = block.to_scipy()
        values = matrix.data.astype(float)
        rows = np.repeat(np.arange(block.shape[0]), np.diff(matrix.indptr))
        for at, name in enumerate(self.steps):
            if (bad := values <= -1 if name == "log1p" else values < 0).any():
                cell = int(bad.argmax())
                row, column = int(rows[cell]), int(matrix.indices[cell])
                raise self._refusal(at, first_row + row, column, values[cell])
            if name == "log1p":
                values = np.log1p(values)
                continue
            seen = 1 - np.bincount(rows, np.isnan(values)) / block.width
            totals = np.bincount(rows, np.nan_to_num(values)) / seen
            values = np.sqrt(values / np.where(totals > 0, totals, 1)[rows])
        return SparseRows(values.astype(self.dtype), matrix.indices, matrix.indptr, block.width)

    def _refusal(self, at: int, row: int, column: int, value: float) -> InputError:
        name, place = self.steps[at], self.columns[column] if self.columns else column
        after = f" after {listed(list(self.steps[:at]))}" if at else ""
        counts = "for counts use 'log1p' or 'hellinger'"
        remedy = counts if value == 0 else "correct it or leave it empty"
        problem = Message(
            f"is {value:g}{after}, and ",
            Parameter("preprocess", name),
            f" takes only values {STEPS[name].domain}; {remedy}",
        )
        return BadCellError(row, place, infinite=True, problem=problem)  # It is not to be imputed.

    @np.errstate(all="ignore")
    def imputed(self, block: Block, first_row: int, fill: Rows) -> Block:
        """Raw rows, with values imputed after the steps and taken back through them."""
        raw = to_host(on_host(block))
        rows, inverses = self.applied(raw, first_row)
        rows = fill(rows)
        for inverse in reversed(inverses):
            if inverse is None:
                raise InputError("values cannot be imputed through a derivative; use transform")
            rows = inverse(rows)
        return beside(np.where(np.isnan(raw), rows, raw).astype(self.dtype, copy=False), block)


def preprocessor(source: Source, steps: Steps, impute_logs: Rows | None = None) -> Preprocessor:
    if source.dtype.kind == "c":
        raise InputError(Parameter("preprocess"), " takes real values, and these are complex")
    if source.width < 2 and (across := _ACROSS_COLUMNS.intersection(steps)):
        raise InputError(Parameter("preprocess", min(across)), " needs at least two columns")
    return Preprocessor(steps, source.columns, float_dtype(source), impute_logs)


def preprocessed(source: Source, steps: Steps, impute_logs: Rows | None = None) -> Source:
    if not steps:
        return source
    return converted(
        source, preprocessor(source, steps, impute_logs), _KEEP_ZEROS.issuperset(steps)
    )


def inverse_of(steps: Steps) -> Rows | None:
    """What undoes the last steps, as far back as that is possible. None where nothing does."""
    inverses = []
    for name in reversed(steps):
        if (inverse := STEPS[name].inverse) is not None:
            inverses.append(inverse)
        if inverse is None or STEPS[name].loses_total:
            break
    return partial(_in_turn, inverses) if inverses else None


def _in_turn(functions: list[Rows], rows: np.ndarray) -> np.ndarray:
    for function in functions:
        rows = function(rows)
    return rows

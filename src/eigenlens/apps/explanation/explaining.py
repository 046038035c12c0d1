"""The public `explain`: read the matrix or the data, and work out its numbers."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens import linalg
from eigenlens.apps.explanation import matrix_text, svd_steps
from eigenlens.apps.explanation.classification import LinearMap, kind_of
from eigenlens.apps.explanation.explanation import Explanation
from eigenlens.apps.explanation.facts import WhitenedSample
from eigenlens.decomposition.options import checked_flag
from eigenlens.decomposition.singular import svd
from eigenlens.errors import InputError
from eigenlens.linalg.eigen import eigenpairs
from eigenlens.linalg.inverses import RankDecision
from eigenlens.linalg.operands import Matrices, open_matrices
from eigenlens.linalg.rank_rule import RankRule
from eigenlens.model.fitting import pca
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.reading import read

MOST_SIDE, MOST_CELLS = 3000, 50_000_000
_LEAST_DATA_ROWS = 6
_LARGEST_BASIS = 1000
_LARGEST_EXACT = 64
_DRAWN_ROWS, _DRAWN_OUTLIERS = 1500, 30
_ORIENTATIONS = {1: "preserved", -1: "reversed"}


def _require_size(rows: int, columns: int) -> None:
    if min(rows, columns) > MOST_SIDE or rows * columns > MOST_CELLS:
        raise InputError(
            f"explain takes up to {MOST_SIDE:,} x {MOST_SIDE:,}, or {MOST_CELLS:,} cells if the "
            "matrix is long; use svd or pca with k"
        )


def _open(A: Any) -> tuple[Matrices, tuple[str, ...] | None]:
    names = getattr(A, "column_names", getattr(A, "columns", None))
    if isinstance(A, Dataset):
        A.require_measurements()
        _require_size(A.n_rows or A.nbytes // (8 * A.n_columns), A.n_columns)
        A, names = A.source if A.source.in_memory else A.load(), names if A.has_header else None
    if len(shape := getattr(A, "shape", ())) == 2:
        _require_size(*shape)
    matrices = open_matrices(A)
    if matrices.stack:
        raise InputError("explain takes one matrix, not a stack; pick one, as in A[0]")
    _require_size(*matrices.given.shape[1:])
    return matrices._replace(origin=None), None if names is None else tuple(map(str, names))


def _determinant(given: np.ndarray, rank: int) -> tuple[Any, float, int]:
    """With its logarithm and its sign, which is 0 unless it is real."""
    if rank < len(given):
        return 0, -math.inf, 0
    phase, log = linalg.slogdet(given)
    value = None
    if abs(log) < 708:
        value = linalg.det(given) if len(given) <= _LARGEST_EXACT else phase * math.exp(log)
    return value, log, 0 if isinstance(phase, complex) else int(phase)


@np.errstate(all="ignore")
def _of_matrix(matrices: Matrices) -> Explanation:
    if np.iscomplexobj(matrices.given) and not matrices.given.imag.any():
        matrices = matrices._replace(given=matrices.given.real)
    given, cells = matrices.given[0], np.array(matrices.floats()[0])
    decision = RankDecision(matrices, RankRule.make(matrices))
    (rows, columns), rank = cells.shape, int(decision.ranks()[0])
    is_small = svd_steps.is_drawable(cells)
    U, s, Vh = svd(cells, full=is_small)
    if rank == len(s) and s[-1] < 1e-8 * s[0]:  # The inverse has the digits that the SVD lacks.
        s[-1] = 1 / np.linalg.norm(np.nan_to_num(decision.pseudoinverses()[0]), 2)
    s[:rank], s[rank:] = np.maximum(s[:rank], s[rank - 1] or math.ulp(0)), 0
    determinant, log, sign = _determinant(given, rank) if rows == columns else (None, None, 0)
    if is_small and sign and sign * np.linalg.det(U @ Vh) < 0:
        U[:, -1] *= -1  # Its value is too small for the SVD to tell which way it points.
    noise = max(1e-14, 2 * matrices.epsilon) * (2 + len(s))
    inverse = None
    if rank == rows == columns <= _LARGEST_BASIS:
        with suppress(InputError):  # It overflows.
            inverse = matrices.finished(decision.inverses(), "the inverse")
    return Explanation(
        cells,
        *kind_of(LinearMap(cells, U, s, Vh, sign, noise)),
        determinant,
        log,
        "collapsed" if rank < columns else _ORIENTATIONS.get(sign),
        rank,
        s,
        decision.null_spaces() if columns <= _LARGEST_BASIS else None,
        inverse,
        eigenpairs(matrices) if rows == columns else None,
        tuple(
            svd_steps.motions(U, s, Vh, sign, noise)
            if is_small
            else svd_steps.factors(U, s, Vh, sign)
        ),
    )


def _of_data(rows: np.ndarray, names: tuple[str, ...] | None) -> Explanation:
    if rows.shape[1] != 2 or len(rows) < 3 or rows.dtype.kind == "c":
        raise InputError(
            "the picture of PCA needs two real columns and at least three rows, and this is "
            f"{rows.shape[0]:,} x {rows.shape[1]:,}; choose two columns, or use pca"
        )
    model = pca(rows, whiten=True)
    x, y = model.components[0].astype(float) * (-1 if model.components[0, 0] < 0 else 1)
    turn = np.array([[x, -y], [y, x]]) / math.hypot(x, y) + 0
    spreads = np.where(model.is_null, 0, model.singular_values.astype(float)) / model.divisor**0.5
    white = model.transform(rows) * np.sign((model.components * turn.T).sum(axis=1))
    drawn = np.linspace(0, len(rows) - 1, min(len(rows), _DRAWN_ROWS)).round().astype(int)
    if len(rows) > _DRAWN_ROWS:
        farthest = np.einsum("ij,ij->i", white, white).argpartition(-_DRAWN_OUTLIERS)
        drawn = np.union1d(drawn, farthest[-_DRAWN_OUTLIERS:])
    return replace(
        _of_matrix(open_matrices(turn * spreads)),
        kind="data",
        description="White data, stretched along the axes and then rotated, gives this sample.",
        steps=(svd_steps.stretch(spreads, 2, 2), svd_steps.rotation(turn)),
        sample=WhitenedSample(replace(model, whiten=False, columns=names), white[drawn]),
    )


def explain(A: Any, *, data: bool | None = None) -> Explanation:
    """What a matrix does, in plain words and numbers; or how PCA sees two columns of data.

    Args:
        A: A matrix in any form, a path, the result of `read`, or text such as "2 1; 0 1".
        data: Whether the rows are observations. By default they are if there are two real columns
            and at least six rows.

    Returns:
        The explanation, which prints as plain words and can `plot` itself.

    Raises:
        InputError: The text is no matrix, a cell is missing, or both sides are over 3,000.

    Examples:
        >>> explain("0 -1; 1 0").description
        'A rotation by 90° anticlockwise. Lengths and angles stay the same.'
    """
    if isinstance(A, str) and not matrix_text.names_a_file(A):
        A = matrix_text.parse_matrix(A)
    elif isinstance(A, str | os.PathLike):
        A = read(A)
    matrices, names = _open(A)
    given = matrices.given[0]
    if data is None:
        data = given.shape[1] == 2 and len(given) >= _LEAST_DATA_ROWS and given.dtype.kind != "c"
    result = _of_data(given, names) if checked_flag("data", data) else _of_matrix(matrices)
    if isinstance(A, Dataset):
        return replace(result, notes=tuple(A.source.notes), paths=tuple(A.paths))
    return result

"""Eigenvalues and eigenvectors, and whether they describe the whole matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.results import EPSILON, squared
from eigenlens.core.machine.devices import to_host
from eigenlens.core.solvers import signs
from eigenlens.decomposition import stacks
from eigenlens.linalg.balancing import balance, unbalance
from eigenlens.linalg.full_rank import by_lu
from eigenlens.linalg.norms import column_sizes, column_squares, times_power_of_two
from eigenlens.linalg.operands import Matrices
from eigenlens.linalg.rank_rule import RankRule
from eigenlens.linalg.repeated import merge_repeated, times

# By how much W·Λ·W⁻¹ may magnify the rounding of float64 and of float32, and still be said to hold.
_MOST_GROWTH = (1e7, 1e4)
# LAPACK balances for itself, so doing it first pays only for a large ratio of a row to its column.
# Telling repeated values apart needs a fair norm, and so a small one.
_UNBALANCED, _SLIGHTLY_UNBALANCED = 1e3, 10
_LARGEST_EXPONENT = 300  # Of two. Sums of products of three such cells stay in range.


@dataclass(frozen=True, eq=False, repr=False)
class Eigenpairs:
    """A·W = W·diag(values). Unpacks as `values, vectors`. A stack's axes come first in each field.

    Attributes:
        values: By falling real part, then by falling imaginary part. Real if all of them are.
        vectors: W: unit columns, each with its largest entry real and positive.
        multiplicities: How many times each value occurs.
        directions: How many independent eigenvectors each value has. Where that is fewer than its
            multiplicity, its columns of W repeat.
        defective: Whether eigenvectors are missing, or so nearly parallel that W·Λ·W⁻¹ is not A.
        condition: The most that an eigenvalue moves for a unit change in A. It is 1 where W is
            orthonormal, and infinite where eigenvectors are missing.
        hermitian: Whether A is symmetric or Hermitian to within rounding.
    """

    values: Any
    vectors: Any
    multiplicities: np.ndarray
    directions: np.ndarray
    defective: Any
    condition: Any
    hermitian: Any

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.values, self.vectors))

    def __getitem__(self, index: int) -> Any:
        return (self.values, self.vectors)[index]

    @property
    def independent(self) -> Any:
        """How many independent eigenvectors there are in all."""
        counts = np.rint((self.directions / self.multiplicities).sum(axis=-1)).astype(int)
        return counts if counts.ndim else int(counts)

    def __repr__(self) -> str:
        *stack, order = self.values.shape
        if stack:
            count = np.count_nonzero(self.defective)
            return f"Eigenpairs(stack {tuple(stack)} of {order} x {order}, {count:,} defective)"
        values = np.array2string(to_host(self.values), precision=4, threshold=6, edgeitems=3)
        verdict = "orthonormal" if self.hermitian else f"condition={self.condition:.3g}"
        if self.defective:
            verdict = f"nearly defective, {verdict}"
            if self.independent < order:
                verdict = f"defective, independent eigenvectors: {self.independent}"
        return f"Eigenpairs({order} x {order}, values={values}, {verdict})"


class _Pairs(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    multiplicities: np.ndarray
    directions: np.ndarray
    defective: np.ndarray
    condition: np.ndarray


def _is_hermitian(cells: np.ndarray, noise: float) -> tuple[np.ndarray]:
    """To within rounding beside the two rows that a pair of cells lies in."""
    mirrored = stacks.adjoint(cells)
    # A long stack's own axis runs innermost.
    if np.equal(cells, mirrored, order="F" if len(cells) > cells[0].size else "K").all():
        return (np.ones(len(cells), bool),)
    roots = np.sqrt(column_sizes(cells) * (noise * cells.shape[1] ** 0.5))
    return ((abs(cells - mirrored) <= roots[:, :, None] * roots[:, None]).all(axis=(1, 2)),)


def _signed(vectors: np.ndarray, single: bool) -> np.ndarray:
    return vectors * signs.stack_phases(vectors.mT, single).conj()[:, None] + 0


def _count_copies(values: np.ndarray, noise: float, out: np.ndarray) -> None:
    """Of sorted real values: the length of the run of equal ones that each is in."""
    across = np.ascontiguousarray(values.T)
    apart = across[:-1] - across[1:] > noise * np.maximum(across[0], -across[-1])
    out[:] = 1
    if not apart.all():
        runs = np.cumsum(np.column_stack([out[:, 0], apart.T]))
        out[:] = np.bincount(runs)[runs].reshape(out.shape)


def _of_hermitian(given: np.ndarray, noise: float, single: bool) -> _Pairs:
    count, order, _ = given.shape
    cells = stacks.as_floats(given, working_dtype(given.dtype, single))
    values, vectors = np.empty((count, order)), np.empty(cells.shape, cells.dtype)
    copies, compiled = np.empty((count, order), int), stacks.suits_jacobi(cells)
    if compiled:
        from eigenlens.core.kernels import tiny

    def decompose(part: slice) -> None:
        if compiled:
            tiny.eigh(cells[part], signs.near(single), values[part], vectors[part])
        else:
            rising, basis = np.linalg.eigh(
                cells[part].astype(working_dtype(cells.dtype), copy=False)
            )
            values[part], vectors[part] = rising[:, ::-1], _signed(basis[:, :, ::-1], single)
        _count_copies(values[part], noise, copies[part])

    stacks.in_parts(decompose, cells)
    return _Pairs(values, vectors, copies, copies, np.zeros(count, bool), np.ones(count))


def _sensitivities(values: np.ndarray, vectors: np.ndarray, real: bool) -> np.ndarray:
    """The lengths of the rows of W⁻¹. LAPACK's conjugate pairs allow real arithmetic."""
    if not real or vectors.dtype.kind == "f":
        return np.sqrt(column_squares(by_lu(vectors).mT))
    turn = np.sign(values.imag)
    squares = column_squares(by_lu(np.where(turn[:, None] < 0, vectors.imag, vectors.real)).mT)
    partners = np.take_along_axis(squares, np.arange(turn.shape[1]) + turn.astype(int), axis=1)
    return np.sqrt((squares + partners) / np.where(turn, 4, 2))


def _look_closely(
    matrix: np.ndarray, pairs: _Pairs, at: int, noise: float, single: bool, whole: bool
) -> None:
    values, vectors = pairs.values[at], pairs.vectors[at]
    duals = by_lu(vectors[None])[0]
    copies, directions = merge_repeated(matrix, values, vectors, duals, noise, whole)
    pairs.multiplicities[at], pairs.directions[at] = copies, directions
    if (directions < copies).any():
        pairs.defective[at], pairs.condition[at] = True, np.inf
        return
    if copies.max() > 1:
        duals = by_lu(vectors[None])[0]
    lengths = np.nan_to_num(np.linalg.norm(duals, axis=1), nan=np.inf, posinf=np.inf)
    pairs.condition[at] = lengths.max()
    if lengths.max() > _MOST_GROWTH[single]:  # Units alone can do that, and they do no harm.
        epsilon = np.finfo(working_dtype(values.dtype, single)).eps
        error = np.linalg.norm((times(matrix, vectors) - vectors * values) @ duals) / epsilon
        growth = (error + np.linalg.norm(values * lengths)) / np.linalg.norm(matrix)
        pairs.defective[at] = not growth <= _MOST_GROWTH[single]


def _of_general(given: np.ndarray, noise: float, single: bool) -> _Pairs:
    (count, order, _), cells, sizes = given.shape, given, abs(given)
    peaks, shifts, exponents = sizes.max(axis=(1, 2)), None, np.zeros((count, order), int)
    # A row and its column share their diagonal cell, so only a small one lets them differ.
    if peaks.max() > _UNBALANCED * sizes.diagonal(0, 1, 2).min():
        cells, exponents = balance(given, _UNBALANCED)
        peaks = peaks if cells is given else abs(cells).max(axis=(1, 2))
    if peaks.min() < 2.0**-_LARGEST_EXPONENT or peaks.max() > 2.0**_LARGEST_EXPONENT:
        # No further down than need be, which would lose the smallest cells.
        shifts = np.frexp(peaks)[1]
        shifts = np.where(shifts < 0, shifts, np.maximum(shifts - _LARGEST_EXPONENT, 0))
        cells, peaks = times_power_of_two(cells, -shifts[:, None, None]), np.ldexp(peaks, -shifts)
    values, vectors = np.linalg.eig(cells)
    condition = _sensitivities(values, vectors, cells.dtype.kind == "f").max(axis=1)
    ones = np.ones((count, order), int)
    pairs = _Pairs(values, vectors, ones, ones.copy(), np.zeros(count, bool), condition)
    # No radius that `merge_repeated` draws round a value is larger than this.
    reach = (10 * (noise + 8 * order * EPSILON) * peaks * condition)[:, None, None] ** 2
    alone = np.count_nonzero(squared(values[:, None] - values[:, :, None]) > reach, axis=(1, 2))
    for at in np.flatnonzero((alone < order * (order - 1)) | (condition > _MOST_GROWTH[single])):
        (matrix,), more = balance(cells[at, None], _SLIGHTLY_UNBALANCED)
        if more.any():
            vectors[at], exponents[at] = (
                unbalance(vectors[at, None], -more)[0],
                exponents[at] + more,
            )
        whole = bool((given[at] == given[at].round()).all())
        _look_closely(matrix, pairs, int(at), noise, single, whole)
    if np.count_nonzero(exponents):
        moved = exponents.any(axis=1)
        vectors[moved], worst = unbalance(vectors[moved], exponents[moved])
        condition[moved] = np.where(np.isinf(condition[moved]), np.inf, worst)
    each, falling = np.arange(count)[:, None], np.argsort(-values, axis=1, kind="stable")
    return pairs._replace(
        values=(values if shifts is None else times_power_of_two(values, shifts[:, None]))[
            each, falling
        ],
        vectors=_signed(vectors.mT[each, falling].mT, single),
        multiplicities=pairs.multiplicities[each, falling],
        directions=pairs.directions[each, falling],
    )


@np.errstate(all="ignore")
def eigenpairs(matrices: Matrices) -> Eigenpairs:
    given = matrices.floats() if matrices.integer else matrices.given
    noise, single = RankRule.make(matrices).noise, matrices.single
    (hermitian,) = stacks.mapped(partial(_is_hermitian, noise=noise), given)
    general = partial(_of_general, noise=noise, single=single)
    if hermitian.all():
        pairs = _of_hermitian(given, noise, single)
    elif not hermitian.any():
        pairs = _Pairs(*stacks.mapped(general, matrices.floats()))
    else:
        first = _of_hermitian(given[hermitian], noise, single)
        others = stacks.mapped(general, matrices.floats()[~hermitian])
        places = np.argsort(np.argsort(~hermitian, kind="stable"))
        pairs = _Pairs(*(np.concatenate(both)[places] for both in zip(first, others, strict=True)))
    values, vectors, *facts = pairs
    if values.dtype.kind == "c" and given.dtype.kind != "c" and not values.imag.any():
        values, vectors = values.real.copy(), vectors.real.copy()
    return Eigenpairs(
        matrices.finished(values, "the eigenvalues"),
        matrices.labelled(
            matrices.native(vectors.astype(matrices.result_dtype(vectors), copy=False))
        ),
        *map(matrices.shaped, (*facts, hermitian)),
    )

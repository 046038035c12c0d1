"""Routes without an SVD. Each says where its answer is clearly safe, and is ignored elsewhere."""

import functools
from typing import Any

import numpy as np

from eigenlens.decomposition.stacks import adjoint
from eigenlens.linalg import batched
from eigenlens.linalg.norms import column_lengths, column_squares, spread, units
from eigenlens.linalg.rank_rule import RankRule

_HARMLESS_ORDER = 8  # Up to here, pivots cannot grow by more than 128.
_LEAST_POWERED_ORDER = 200
# Counts of normal draws, and a factor by which their root mean square falls short with a chance
# under 5e-9. A coarse rank rule leaves no room for a wide margin, so it takes more draws.
_FEW_PROBES, _MANY_PROBES = (4, 150), (16, 5)
# On the condition number of a Gram matrix: to use its inverse as it is, and to refine a solution.
_PLAIN_CONDITION, _REFINED_CONDITION = 1e3, 1e8


@functools.lru_cache(8)
def _probes(order: int, count: int) -> np.ndarray:
    return np.random.default_rng(0x5EED_E16E).standard_normal((order, count)) / count**0.5


def by_lu(cells: np.ndarray, sides: np.ndarray | None = None) -> np.ndarray:
    """A⁻¹·B or A⁻¹, and NaN for a matrix with a zero pivot, for which NumPy refuses the stack."""
    try:
        return np.linalg.inv(cells) if sides is None else np.linalg.solve(cells, sides)
    except np.linalg.LinAlgError:
        result = np.full_like(cells if sides is None else sides, np.nan)
        if len(cells) > 1:
            kept = np.abs(np.linalg.slogdet(cells).sign) > 0
            if not kept.all():
                result[kept] = by_lu(cells[kept], None if sides is None else sides[kept])
        return result


def _weights(cells: np.ndarray, rule: RankRule) -> np.ndarray:
    """Squared units of the columns, in which the matrix's squared norm is its order."""
    squares = column_squares(cells)
    means = squares @ np.full(squares.shape[1], 1 / squares.shape[1])
    alike = ~(spread(squares) > rule.alike**2)
    return np.where(alike[:, None], means[:, None], squares)


def _condition(weights: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """In the Frobenius norm, which is never below the ratio of the extreme singular values."""
    return np.sqrt(weights.shape[1] * np.einsum("ki,ki->k", weights, column_squares(inverse.mT)))


def _is_full(
    cells: np.ndarray, weights: np.ndarray, condition: np.ndarray, rule: RankRule
) -> np.ndarray:
    """`condition` takes the largest singular value for √n. Where that decides, powers lower it."""
    full, order, (draws, margin) = rule.clearly_full(condition), cells.shape[1], _MANY_PROBES
    if order < _LEAST_POWERED_ORDER:
        return full
    for at in np.flatnonzero(~full & rule.clearly_full(condition / order**0.5)):
        roots = np.sqrt(weights[at])
        block = _probes(order, draws).T
        for power in range(1, 12):
            block = block / roots @ cells[at].T if power % 2 else block @ cells[at].conj() / roots
            largest = (margin * np.linalg.norm(block)) ** (1 / power)
            if rule.clearly_full(condition[at] * largest / order**0.5):
                full[at] = True
                break
    return full


def _is_stable(
    weights: np.ndarray, x: np.ndarray, residuals: np.ndarray, rule: RankRule
) -> np.ndarray:
    """Whether x solves a system within rounding of the one given, as it does unless pivots grew."""
    sizes = weights.shape[1] * column_squares(x * np.sqrt(weights)[:, :, None])
    return (column_squares(residuals) / rule.tolerance.floor**2 <= sizes / 16).all(axis=1)


def invert(cells: np.ndarray, rule: RankRule) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The inverses of square matrices, where they are safe, and where elimination was stable."""
    weights, inverse, order = _weights(cells, rule), by_lu(cells), cells.shape[1]
    condition = _condition(weights, inverse)
    stable = np.isfinite(condition)
    if order > _HARMLESS_ORDER:
        probe = _probes(order, 1)
        x = inverse @ probe
        stable &= _is_stable(weights, x, cells @ x - probe, rule)
    return inverse, stable & _is_full(cells, weights, condition, rule), stable


@np.errstate(all="ignore")
def residual_lengths(cells: np.ndarray, sides: np.ndarray, x: np.ndarray) -> np.ndarray:
    return column_lengths(sides - cells @ x)


def _solve_square(
    cells: np.ndarray, sides: np.ndarray, rule: RankRule, deferred: bool = False
) -> tuple[Any, ...]:
    """Further right-hand sides measure the inverse: exactly if it is small, or else at random."""
    count, order, wanted = sides.shape
    draws, margin = _FEW_PROBES if rule.noise < 1e-10 else _MANY_PROBES
    probes, margin = (np.eye(order), 1) if order <= draws else (_probes(order, draws), margin)
    joined = np.empty((count, order, wanted + probes.shape[1]), np.result_type(cells, sides))
    joined[:, :, :wanted], joined[:, :, wanted:] = sides, probes
    weights, solved = _weights(cells, rule), by_lu(cells, joined)
    safe = _is_full(cells, weights, margin * _condition(weights, solved[:, :, wanted:]), rule)
    # The residuals of many right-hand sides cost half as much again, and a probe shows growth too.
    x = solved[:, :, :wanted]
    checked = np.s_[:, :, wanted * deferred : wanted + (order > _HARMLESS_ORDER)]
    residuals = cells @ solved[checked] - joined[checked]
    if order > _HARMLESS_ORDER:
        safe &= _is_stable(weights, solved[checked], residuals, rule)
    if deferred and safe.all():
        return x, safe, functools.partial(residual_lengths, cells.copy(), joined[:, :, :wanted], x)
    return x, safe, np.empty((1, wanted)) if deferred else column_lengths(residuals[:, :, :wanted])


def _gram_inverse(cells: np.ndarray, rule: RankRule) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The inverse of the shorter side's Gram matrix, where it is safe, and its condition."""
    wide = cells.shape[1] < cells.shape[2]
    gram = cells @ adjoint(cells) if wide else adjoint(cells) @ cells
    lengths = np.sqrt(gram.diagonal(0, 1, 2).real)
    outer = lengths[:, :, None] * lengths[:, None]
    gram /= outer
    inverse = by_lu(gram)
    condition = np.abs(gram).sum(axis=1).max(axis=1) * np.abs(inverse).sum(axis=1).max(axis=1)
    # Units that the rule does not take out, or that it puts in, can worsen the condition.
    bound = np.sqrt(condition) * (spread(lengths) if wide or not rule.scaled else 1)
    if wide and rule.scaled:
        bound *= spread(units(cells))
    safe = (condition < _REFINED_CONDITION) & rule.clearly_full(bound)
    safe &= (lengths.min(axis=1) > 1e-100) & (lengths.max(axis=1) < 1e100)
    return inverse / outer, safe, condition


def _pseudoinvert_oblong(cells: np.ndarray, rule: RankRule) -> tuple[np.ndarray, np.ndarray]:
    inverse, safe, condition = _gram_inverse(cells, rule)
    wide, short = cells.shape[1] < cells.shape[2], min(cells.shape[1:])
    # Rounding unbalances A·A⁺ in proportion to this condition, whose bound loosens with the size.
    safe &= condition < _PLAIN_CONDITION * short
    if not safe.any():
        return np.empty_like(cells.mT), safe
    x = adjoint(cells) @ inverse if wide else inverse @ adjoint(cells)
    if condition[safe].max() > _PLAIN_CONDITION:  # One step of Newton's iteration.
        x += x @ (np.eye(short) - cells @ x) if wide else (np.eye(short) - x @ cells) @ x
    return x, safe


def _solve_oblong(cells: np.ndarray, sides: np.ndarray, rule: RankRule) -> tuple[np.ndarray, ...]:
    inverse, safe, _ = _gram_inverse(cells, rule)
    wide, back = cells.shape[1] < cells.shape[2], adjoint(cells)

    def step(residuals: np.ndarray) -> np.ndarray:
        return back @ (inverse @ residuals) if wide else inverse @ (back @ residuals)

    x = step(sides)
    for _ in range(2):  # Each step gains about eight digits or more.
        x += step(sides - cells @ x)
    return x, safe & np.isfinite(x).all(axis=(1, 2)), residual_lengths(cells, sides, x)


def has_full_rank(cells: np.ndarray, rule: RankRule) -> np.ndarray:
    if rule.scaled and batched.suit(cells):
        return rule.clearly_full(rule.alike * batched.eliminate(cells, cells[:, :, :0]).condition)
    if cells.shape[1] == cells.shape[2]:
        return batched.mapped(lambda part: _solve_square(part, part[:, :, :0], rule)[1:2], cells)[0]
    return batched.mapped(lambda part: _gram_inverse(part, rule)[1:2], cells)[0]


def pseudoinvert(cells: np.ndarray, rule: RankRule) -> tuple[np.ndarray, np.ndarray]:
    """The pseudoinverses, and where they are safe."""
    if rule.scaled and batched.suit(cells):
        result = batched.eliminate(cells, None)
        return result.x, rule.clearly_full(rule.alike * result.condition)
    route = invert if cells.shape[1] == cells.shape[2] else _pseudoinvert_oblong
    return batched.mapped(lambda part: route(part, rule)[:2], cells)


def solve(cells: np.ndarray, sides: np.ndarray, rule: RankRule) -> tuple[Any, ...]:
    """The shortest least-squares solutions, where they are safe, and their residuals.

    For one safe square matrix with many right-hand sides, the last is a function that finds them.
    """
    if rule.scaled and batched.suit(cells):
        result = batched.eliminate(cells, sides)
        return result.x, rule.clearly_full(rule.alike * result.condition), result.residuals
    if rule.scaled and batched.suit_lanes(sides) and cells.shape[1] == cells.shape[2]:
        x, condition, residuals = batched.solve_in_lanes(cells, sides)
        # Pivoting is the more accurate where rows differ in size, which shows in this bound.
        safe = (condition < _PLAIN_CONDITION) & rule.clearly_full(rule.alike * condition)
        if not safe.all():
            rest = ~safe
            x[rest], safe[rest], residuals[rest] = _solve_square(cells[rest], sides[rest], rule)
        return x, safe, residuals
    if len(cells) == 1 and cells.shape[1] == cells.shape[2]:
        return _solve_square(cells, sides, rule, sides.shape[2] > max(16, cells.shape[1] // 16))
    route = _solve_square if cells.shape[1] == cells.shape[2] else _solve_oblong
    return batched.mapped(functools.partial(route, rule=rule), cells, sides)
